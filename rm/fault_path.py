"""A short path from faults to reward, beside the Transformer.

With a few thousand labels, a Transformer alone learns which motions it was shown. This path can only say that
more error, jitter or sliding is worse, so it needs few labels; the Transformer adds what it cannot express.
"""

import torch
from torch import Tensor, nn

POWERS = (1.0, 1.0, 1.0, 2.0, 4.0, 8.0)
"""One channel each. Power 1 averages a fault over the window, and power 8 minds mostly its worst moment."""
_UNNOTICED = 0.1
"""As a share of a fault's typical size: below this, less of it stops being better. Each channel moves it."""


class FaultPath(nn.Module):
    """Each member's channels blend the faults, take a power mean over time, and charge its logarithm."""

    fault: Tensor
    typical: Tensor
    powers: Tensor

    def __init__(self, members: int, columns: int) -> None:
        super().__init__()
        self.register_buffer("fault", torch.zeros(columns, dtype=torch.bool))
        self.register_buffer("typical", torch.ones(columns))
        self.register_buffer("powers", torch.tensor(POWERS).repeat(members), persistent=False)
        self.blend = nn.Parameter(0.5 * torch.randn(columns, members * len(POWERS)))
        self.log_price = nn.Parameter(torch.zeros(members, len(POWERS)))
        self.log_unnoticed = nn.Parameter(torch.zeros(members * len(POWERS)))
        self.level = nn.Parameter(torch.zeros(members))

    def forward(self, tokens: Tensor, weights: Tensor, hidden: Tensor | None) -> Tensor:
        """Windows x members, from unscaled tokens and their weights. Hidden faults count as typical."""
        sizes = ((tokens * self.fault).exp() - 1) / self.typical
        if hidden is not None:
            sizes = sizes.masked_fill(hidden, 1)
        shares = self.blend.masked_fill(~self.fault[:, None], -torch.inf).softmax(dim=0)
        return self.charged(sizes @ shares, weights)

    def charged(self, blends: Tensor, weights: Tensor) -> Tensor:
        """Windows x members, from windows x tokens x each member's channels."""
        logs = (blends + _UNNOTICED * self.log_unnoticed.exp()).log()
        pooled = (self.powers * logs + weights.log()[..., None]).logsumexp(dim=1) / self.powers
        return self.level - (pooled.unflatten(1, self.log_price.shape) * self.log_price.exp()).sum(dim=2)
