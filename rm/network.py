"""The reward network: an ensemble of masked temporal Transformers."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

from .fault_path import FaultPath
from .features.frames import WINDOW
from .guard import Guard

if TYPE_CHECKING:
    from rm.settings import Settings

_LARGEST_INPUT = 8.0
"""In units of a standardised column's spread. It keeps one wild column from deciding a score."""


class RewardNetwork(nn.Module):
    """Gives a window one reward from each member. `centre`, `spread` and `odd` describe its input columns."""

    centre: Tensor
    spread: Tensor
    odd: Tensor
    positions: Tensor

    def __init__(self, settings: "Settings", columns: int) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("spread", torch.ones(columns))
        self.register_buffer("odd", torch.zeros(columns, dtype=torch.bool))
        self.register_buffer("positions", _sinusoids(settings.width), persistent=False)
        self.members = nn.ModuleList(_Member(settings, columns) for _ in range(settings.members))
        self.fault_path = FaultPath(settings.members, columns) if settings.fault_path else None
        self.guard = Guard(settings.members, columns) if settings.spoiled_pairs else None

    def forward(self, tokens: Tensor, frames: Tensor, hidden: Tensor | None = None) -> Tensor:
        """Windows x members, from windows x tokens x columns and each window's number of real frames.

        Whatever lies past those frames is ignored. Columns marked in `hidden` are zeroed after scaling.
        """
        weights, first = self.token_weights(frames, tokens.shape[1]), tokens[:, 0]
        tokens = tokens.masked_fill((weights == 0)[..., None], 0)
        direct = 0 if self.fault_path is None else self.fault_path(tokens, weights, hidden)
        if self.settings.standardise:
            tokens = ((tokens - self.centre) / self.spread).clamp(-_LARGEST_INPUT, _LARGEST_INPUT)
        if hidden is not None:
            tokens = tokens.masked_fill(hidden, 0)
        inputs = (tokens, self.odd, self.positions[: tokens.shape[1]], weights)
        rewards = direct + torch.cat([member(*inputs) for member in self.members], 1)
        return rewards if self.guard is None else self.guard(rewards, first, hidden)

    def token_weights(self, frames: Tensor, tokens: int) -> Tensor:
        """Windows x tokens: each token's share of its window's real frames."""
        step = self.settings.token_frames
        starts = torch.arange(tokens, device=frames.device) * step
        return (frames[:, None] - starts).clamp(0, step).float() / frames[:, None]


class _Member(nn.Module):
    def __init__(self, settings: "Settings", columns: int) -> None:
        super().__init__()
        width, dropout = settings.width, settings.dropout
        self.symmetric = settings.inputs == "fast"
        self.peak = settings.pooling == "mean+max"
        self.embed = nn.Linear(columns, width)
        self.embed_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width,
                settings.heads,
                settings.feedforward,
                dropout,
                "gelu",
                batch_first=True,
                norm_first=True,
            )
            for _ in range(settings.layers)
        )
        self.norm = nn.LayerNorm(width)
        self.head = nn.Sequential(
            *(nn.Linear(width * (1 + self.peak), width // 2), nn.GELU(), nn.Dropout(dropout)),
            *(nn.Linear(width // 2, width // 4), nn.GELU(), nn.Dropout(dropout)),
            nn.Linear(width // 4, 1),
        )
        if settings.fault_path:
            nn.init.zeros_(self.get_parameter("head.6.weight"))

    def forward(self, tokens: Tensor, odd: Tensor, positions: Tensor, weights: Tensor) -> Tensor:
        states = even_part = linear(tokens, self.embed.weight * ~odd, self.embed.bias)
        if self.symmetric:
            # A mirror negates the odd columns, which only swaps the two terms of this sum.
            odd_part = linear(tokens, self.embed.weight * odd)
            states = gelu(even_part + odd_part) + gelu(even_part - odd_part)
        states, padding = self.dropout(self.embed_norm(states) + positions), weights == 0
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=padding)
        states = self.norm(states)
        pooled = (weights[:, None] @ states)[:, 0]
        if self.peak:
            pooled = torch.cat(
                [pooled, states.masked_fill(padding[..., None], -torch.inf).amax(dim=1)], dim=1
            )
        return self.head(pooled)


def _sinusoids(width: int) -> Tensor:
    angles = torch.arange(WINDOW)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


def network_with(settings: "Settings", tensors: dict[str, Tensor]) -> RewardNetwork:
    """A network that holds these saved tensors. Raises ValueError or RuntimeError when they do not fit."""
    columns, width = len(tensors["centre"]), settings.width
    needed = settings.members * width * (columns + settings.layers * (4 * width + 2 * settings.feedforward))
    if needed > sum(tensor.untyped_storage().nbytes() for tensor in tensors.values()):
        raise ValueError("its settings ask for more weights than it holds")
    with torch.random.fork_rng(devices=[]):
        network = RewardNetwork(settings, columns)
    network.load_state_dict(tensors)
    if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
        raise ValueError("some of its weights are not finite")
    return network.eval()
