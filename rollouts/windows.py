"""Consecutive windows of a rollout, and which of them show only a fallen robot."""

import numpy as np

from rollouts.g1 import WINDOW
from rollouts.robots.rotations import Array, up_in_root
from rollouts.rollout import Rollout

FALLEN_DROP = 0.25
FALLEN_TILT = 1.0


def windows(frames: int, length: int = WINDOW) -> list[tuple[int, int]]:
    """Start and end of each window. A shorter last one is kept."""
    return [(start, min(start + length, frames)) for start in range(0, frames, length)]


def held_frames(reference: Array) -> int:
    """How many frames at the end only repeat the last pose."""
    return max(int((reference[::-1] != reference[-1]).any(axis=1).argmax()) - 1, 0)


def fallen(rollout: Rollout) -> Array:
    """For each reference frame: the root is too low, tilted 1 rad from the reference, or missing."""
    reference = rollout.ref_qpos[: rollout.recorded]
    low = reference[:, 2] - rollout.qpos[:, 2] > FALLEN_DROP * rollout.robot.scale
    tilted = (up_in_root(rollout.qpos) * up_in_root(reference)).sum(axis=1) < np.cos(FALLEN_TILT)
    return np.concatenate([low | tilted, np.ones(rollout.frames - rollout.recorded, dtype=bool)])


def fallen_windows(rollout: Rollout) -> list[int]:
    """The start of each window in which the robot lies fallen throughout."""
    down = fallen(rollout)
    return [start for start, end in windows(rollout.frames) if down[start:end].all()]
