"""From batches of poses to the tokens of the `fast` preset, for training, scoring and the reward alike."""

from collections.abc import Collection
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .alarms import alarm_blocks
from .fast import Block, Body, fast_blocks
from .finer import finer_blocks
from .frames import FEWEST_FRAMES, Frames
from .kinematics import Skeleton
from .tolls import toll_blocks


class Layout(NamedTuple):
    """For each column: the signals that it belongs to, whether a mirror negates it, and its block's role."""

    signals: list[frozenset[str]]
    odd: list[bool]
    roles: list[str]

    def having(self, role: str) -> list[bool]:
        """Which columns have this role."""
        return [own == role for own in self.roles]


class Encoder(nn.Module):
    """Averages each block over tokens and scales it. Two sides become their mean and half their gap."""

    parts: Tensor
    left: Tensor
    right: Tensor
    per_unit: Tensor
    is_difference: Tensor

    def __init__(self, skeleton: Skeleton, signals: Collection[str], token_frames: int, version: int) -> None:
        super().__init__()
        self.skeleton, self.signals, self.token_frames = skeleton, frozenset(signals), token_frames
        self.version, self.width = version, 7 + len(skeleton.joints)
        parts = [[(j in part) / max(len(part), 1) for j in range(self.width - 7)] for part in skeleton.parts]
        self.register_buffer("parts", torch.tensor(parts, dtype=torch.float32), persistent=False)
        self.layout, columns, start = Layout([], [], []), [], 0
        poses, frames = torch.ones(1, FEWEST_FRAMES, self.width), Frames(torch.tensor([1]), FEWEST_FRAMES)
        for block in self._blocks(poses, poses, frames, poses[..., :2]):
            count, sided = block.values.shape[-3], block.values.ndim == 4
            for difference in (False, True)[: 1 + sided]:
                self.layout.signals.extend([frozenset(block.signal.split())] * count)
                self.layout.odd.extend([block.odd or difference] * count)
                self.layout.roles.extend(["" if difference and block.role == "fault" else block.role] * count)
                per_unit = 1 / block.unit if block.unit else 0.0
                columns += [(i, i + count * sided, per_unit, difference) for i in range(start, start + count)]
            start += count * (1 + sided)
        names = ("left", "right", "per_unit", "is_difference")
        for name, values in zip(names, zip(*columns, strict=True), strict=True):
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def forward(
        self,
        qpos: Tensor,
        ref_qpos: Tensor,
        lengths: Tensor,
        force: Tensor | None = None,
        strict: bool = False,
    ) -> Tensor:
        """Windows x tokens x columns, from windows x frames x pose, and x 2 for each foot's force in N.

        The frames number `padded_count`, and each window holds its last values past its length.
        With `strict`, a window under a second raises alarms as readily as a longer one.
        """
        frames = Frames(lengths, qpos.shape[1])
        blocks = self._blocks(qpos, ref_qpos, frames, force, strict)
        values = [block.values.flatten(0, -3).expand(-1, -1, frames.count) for block in blocks]
        means = frames.token_means(torch.cat(values), self.token_frames).permute(2, 0, 1).contiguous()
        left, right = means.index_select(0, self.left), means.index_select(0, self.right)
        difference = (self._scaled(left) - self._scaled(right)) / 2
        tokens = torch.where(self.is_difference[:, None, None], difference, self._scaled((left + right) / 2))
        return tokens.permute(1, 2, 0).contiguous()

    def _blocks(
        self, qpos: Tensor, ref_qpos: Tensor, frames: Frames, force: Tensor | None, strict: bool = False
    ) -> list[Block]:
        robot, reference = (Body(poses, self.skeleton, self.parts, frames) for poses in (qpos, ref_qpos))
        if force is not None:
            force = force.permute(2, 0, 1).float().abs()
        guarded = list(alarm_blocks(robot, reference, strict)) if self.version >= 2 else []
        if self.version >= 3:  # Hovering then shows in the guard's columns alone.
            guarded += toll_blocks(robot, reference)
            robot, reference = robot.grounded(), reference.grounded()
        blocks = list(fast_blocks(robot, reference, force, self.signals))
        if self.version >= 2:
            blocks += finer_blocks(robot, reference)
        return [block for block in blocks + guarded if self.signals.issuperset(block.signal.split())]

    def _scaled(self, values: Tensor) -> Tensor:
        per_unit = self.per_unit[:, None, None]
        return torch.addcmul((values * per_unit).log1p(), values, (per_unit == 0).float())
