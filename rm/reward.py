"""HumanScore as a torch module: from batches of poses to scores, on any device, with gradients.

This file and those that it imports need torch alone, as `export-model` copies them into a trainer. For the
same reason they raise ValueError. They never read a tensor's values, which would copy them to the host.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from .features.encoder import Encoder
from .features.frames import WINDOW, padded_count
from .features.kinematics import TINY
from .network import RewardNetwork
from .threads import map_on_threads

_CPU_FRAMES_A_PASS = 48 * WINDOW
_DEVICE_FRAMES_A_PASS = 1024 * WINDOW
_LARGEST_POSE = 1e7
"""A frame whose numbers add up to more counts as not finite, since its derivatives could overflow."""
_SMALLEST_QUATERNION = 1e-3
FRAMES_TO_JUDGE = 10
"""A shorter row shows little jitter or drift, and would earn a bonus for every reset."""


class Scale(NamedTuple):
    """The model's `Calibration`. `lowest` is a broken row's reward, and `floor` the least of any other."""

    median: float
    scale: float | None
    lowest: float
    floor: float


class Reward(nn.Module):
    """Scores rows of poses at 50 Hz: root position, wxyz quaternion, and then the angles of `joints`."""

    def __init__(self, encoder: Encoder, network: RewardNetwork, scale: Scale) -> None:
        super().__init__()
        self.encoder, self.network, self.scale = encoder, network, scale
        self.robot, self.joints = encoder.skeleton.robot, tuple(encoder.skeleton.joints)
        self.reads_forces = "foot_force" in encoder.signals
        self.requires_grad_(False).float().eval()

    def train(self, mode: bool = True) -> "Reward":
        """Stay in evaluation mode, also as part of a module that is being trained."""
        return super().train(False)

    def forward(
        self,
        qpos: Tensor,
        ref_qpos: Tensor,
        lengths: Tensor | Sequence[int] | None = None,
        *,
        raw: bool = False,
        caution: float = 0.0,
        strict: bool = False,
        foot_force: Tensor | None = None,
    ) -> Tensor:
        """A HumanScore from 0 to 100 for each of batch x frames x pose, or with `raw` the reward behind it.

        Frames past a row's length are ignored. A row that has no frame, or one that is not finite, gets the
        lowest reward. `caution` takes that many standard deviations of the ensemble off the reward.
        With `strict` it does not pay to be short: the guard is not lenient with a row under a second, and the
        result rises from the lowest over a row's first 0.2 s.
        `foot_force` is batch x frames x 2 in N, for a model that reads it.
        """
        arrays = self._checked(qpos, ref_qpos, foot_force)
        rows, frames = qpos.shape[:2]
        lengths = torch.full((rows,), frames, device=qpos.device) if lengths is None else lengths
        lengths = torch.as_tensor(lengths, device=qpos.device).long().clamp(max=frames)
        if lengths.shape != (rows,):
            raise ValueError(f"lengths needs one number for each of the {rows} rows.")
        if not rows:
            return lengths.float()
        budget = _CPU_FRAMES_A_PASS if qpos.device.type == "cpu" else _DEVICE_FRAMES_A_PASS
        step, longest = max(1, budget // frames), min(frames, WINDOW)
        learning = torch.is_grad_enabled() and any(array.requires_grad for array in arrays)
        windows: Callable[..., Any] = self.windows
        if learning and rows * frames > budget:  # Work a pass out again for its gradient, to bound memory.
            windows = partial(checkpoint, windows, use_reentrant=False)

        def score_rows(first: int) -> Tensor:
            chosen, spans = slice(first, first + step), []
            for start in range(0, frames, budget):
                part = [array[chosen, start : start + budget] for array in arrays]
                spans.append(windows(part, lengths[chosen] - start, longest, strict))
            rewards, weights, broken = (torch.cat(each, dim=1) for each in zip(*spans, strict=True))
            judged = self.pooled(rewards, weights, broken, raw, caution)
            if not strict:
                return judged
            least = self.scale.lowest if raw else 0
            return least + (judged - least) * (lengths[chosen] / FRAMES_TO_JUDGE).clamp(0, 1)

        passes = range(0, rows, step)
        if learning or qpos.device.type != "cpu":
            return torch.cat([score_rows(first) for first in passes])
        return torch.cat(map_on_threads(torch.no_grad()(score_rows), passes))

    @torch.autocast("cpu", enabled=False)
    @torch.autocast("cuda", enabled=False)  # Jerk overflows in half precision.
    def windows(
        self, arrays: list[Tensor], lengths: Tensor, longest: int, strict: bool = False
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For rows x consecutive windows: each member's reward, the real frames, and whether it is broken."""
        (rows, frames), device = arrays[0].shape[:2], lengths.device
        starts = torch.arange(0, frames, WINDOW, device=device)
        weights = (lengths[:, None] - starts).clamp(0, WINDOW)
        real = weights.flatten().clamp(min=1).long()
        first = (torch.arange(rows, device=device)[:, None] * frames + starts).flatten()
        count = padded_count(longest, self.encoder.token_frames)
        held = (
            first[:, None] + torch.minimum(torch.arange(count, device=device), real[:, None] - 1)
        ).flatten()
        arrays = [
            array.flatten(0, 1).index_select(0, held).view(-1, count, array.shape[2]) for array in arrays
        ]
        checks = [array.detach().abs().sum(dim=2) < _LARGEST_POSE for array in arrays]
        checks += [poses.detach()[..., 3:7].abs().sum(dim=2) > _SMALLEST_QUATERNION for poses in arrays[:2]]
        sound = torch.cat(checks, dim=1).all(dim=1)
        qpos, ref_qpos, *force = (torch.where(sound[:, None, None], array, 1.0) for array in arrays)
        rewards = self.network(self.encoder(qpos, ref_qpos, real, *force, strict=strict), real)
        return rewards.view(rows, -1, rewards.shape[1]), weights, ~sound.view(rows, -1) & (weights > 0)

    def pooled(self, rewards: Tensor, weights: Tensor, broken: Tensor, raw: bool, caution: float) -> Tensor:
        """Each row's score or reward, from its `windows`."""
        median, scale, lowest, floor = self.scale
        reward = rewards.mean(dim=2)
        if caution and rewards.shape[2] > 1:
            reward = reward - caution * (rewards.var(dim=2) + TINY).sqrt()
        total = weights.sum(dim=1, keepdim=True)
        shares, failed = weights / total.clamp(min=1), broken.any(dim=1) | (total[:, 0] == 0)
        reward = reward.clamp(min=floor)
        if scale is None and not raw:
            worst = torch.full_like(shares[:, 0], lowest).sigmoid()
            return 100 * torch.where(failed, worst, (reward.sigmoid() * shares).sum(dim=1))
        reward = (reward * shares).sum(dim=1).masked_fill(failed, lowest)
        return reward if raw or scale is None else 100 * ((reward - median) / scale).sigmoid()

    def _checked(self, qpos: Tensor, ref_qpos: Tensor, foot_force: Tensor | None) -> list[Tensor]:
        if not (isinstance(qpos, Tensor) and isinstance(ref_qpos, Tensor)):
            raise ValueError("qpos and ref_qpos must be tensors. Convert arrays with torch.as_tensor.")
        if qpos.ndim != 3 or qpos.shape[2] != self.encoder.width or not qpos.shape[1]:
            raise ValueError(
                f"qpos must be batch x frames x {self.encoder.width} for the robot {self.robot}, with at "
                f"least one frame, and is {tuple(qpos.shape)}."
            )
        if ref_qpos.shape != qpos.shape:
            raise ValueError(
                f"ref_qpos must be {tuple(qpos.shape)} like qpos, and is {tuple(ref_qpos.shape)}."
            )
        if qpos.device != self.network.centre.device:
            raise ValueError(f'The poses are on {qpos.device}. Move the reward there: .to("{qpos.device}").')
        if self.network.centre.dtype != torch.float32:
            raise ValueError("The reward takes poses of any precision, but must itself stay .float().")
        if not self.reads_forces:
            return [qpos, ref_qpos]
        if foot_force is None or foot_force.shape != (*qpos.shape[:2], 2):
            raise ValueError("This model reads foot_force: give each foot's in N, as batch x frames x 2.")
        return [qpos, ref_qpos, foot_force]
