"""The guard against cheats, which acts on the reward that the labels taught.

Honest rollouts never show a cheat, and a taste for smoothness even favours a statue or a floating replay. No
fixed charge outweighs every taste, so an alarm takes away whatever a window has above the worst upright one.
An optimiser stays just short of every alarm, so a toll has no limit. It takes a share of whatever a window
has above the median one, which leaves the order of most honest windows alone.
"""

import torch
from torch import Tensor, nn

_STEEPNESS = 4.0
_GRACE = 0.5
"""An alarm starts gently, since honest trackers now and then pass a limit by a little."""
_OUT_OF_REACH = 1e6
"""With this floor and median, and no slope, a new guard has no effect."""


class Guard(nn.Module):
    """Each `alarm` column has a limit and a price. `floor`, `median` and `slope` are in rewards."""

    alarm: Tensor
    toll: Tensor
    floor: Tensor
    median: Tensor
    slope: Tensor

    def __init__(self, members: int, columns: int) -> None:
        super().__init__()
        self.register_buffer("alarm", torch.zeros(columns, dtype=torch.bool))
        self.register_buffer("toll", torch.zeros(columns, dtype=torch.bool))
        self.register_buffer("floor", torch.full((members,), _OUT_OF_REACH))
        self.register_buffer("median", torch.full((members,), _OUT_OF_REACH))
        self.register_buffer("slope", torch.zeros(members))
        self.log_limit = nn.Parameter(torch.zeros(columns))
        self.log_price = nn.Parameter(torch.zeros(columns))

    def forward(self, rewards: Tensor, token: Tensor, hidden: Tensor | None = None) -> Tensor:
        """Windows x members, from the same and each window's first token."""
        token = token if hidden is None else token * ~hidden
        toll = (token * self.toll).sum(dim=1, keepdim=True)
        rewards = rewards - (1 - (-toll).exp()) * (rewards - self.median).relu()
        excess = self.excess(token)
        excess = excess * excess / (excess + _GRACE)
        alarm = _STEEPNESS * (excess * self.log_price.exp()).sum(dim=1, keepdim=True)
        return rewards - (1 - (-alarm).exp()) * (rewards - self.floor).relu() - self.slope * (1 + alarm).log()

    def excess(self, token: Tensor) -> Tensor:
        """Windows x columns: how far each alarm is past its limit."""
        return ((token * self.alarm).exp() - 1 - self.log_limit.exp()).relu()
