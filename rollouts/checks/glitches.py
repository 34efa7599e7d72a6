"""Jumps between frames that no robot can make."""

from dataclasses import dataclass

import numpy as np

from rollouts.robots import Robot
from rollouts.robots.rotations import Array

# For the root's position, its rotation and the joints. The G1's fastest joint reaches 37 rad/s.
_IMPOSSIBLE_SPEED = np.array([12.0, 26.0, 40.0])
_CALM_ROOT = 3.0  # While none of its seven numbers changes faster, a root stays under half of those.
_FASTEST_RATE = 60  # Above this rate, the step allowed stops shrinking, so that noise is not a jump.
_END = 0.2  # Seconds that count as a motion's start or end.
_ABRUPT = 3  # Retargeters start from a rest pose: at an end, half the speed is a jump if it stands out so.


@dataclass(frozen=True)
class Jump:
    """An impossible step from `frame` to the next."""

    frame: int
    what: str


def find_jumps(qpos: Array, fps: float, robot: Robot) -> list[Jump]:
    """Every jump in finite poses, in order."""
    if len(qpos) < 2:
        return []
    change = qpos[1:] - qpos[:-1]
    fastest = np.maximum(change.max(axis=0), -change.min(axis=0)) * min(fps, _FASTEST_RATE)
    if fastest[:7].max() < _CALM_ROOT and fastest[7:].max() < _IMPOSSIBLE_SPEED[2] / 2:
        return []
    quat = qpos[:, 3:7] / np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    turn = 2 * np.arccos(np.minimum(np.abs(np.einsum("ij,ij->i", quat[1:], quat[:-1])), 1))
    steps = np.stack([np.linalg.norm(change[:, :3], axis=1), turn, np.abs(change[:, 7:]).max(axis=1)], axis=1)
    size = steps * min(fps, _FASTEST_RATE) / _IMPOSSIBLE_SPEED
    jumped, reach = size > 1, _reach(fps)
    for end, near in ((slice(reach), slice(2 * reach)), (slice(-reach, None), slice(-2 * reach, None))):
        if size[end].max() > 0.5:
            jumped[end] |= size[end] > np.maximum(0.5, _ABRUPT * np.median(size[near], axis=0))
    return [
        Jump(
            int(frame),
            _describe(steps[frame], jumped[frame], robot.joints[np.abs(change[frame, 7:]).argmax()]),
        )
        for frame in np.flatnonzero(jumped.any(axis=1))
    ]


def clean_span(jumps: list[Jump], frames: int, fps: float) -> tuple[int, int]:
    """The start and end of what is left without the frames that jumps cut off at either end."""
    start, end, reach = 0, frames, min(_reach(fps), frames // 4)
    for jump in jumps:
        if jump.frame < min(start + reach, frames // 4):
            start = jump.frame + 1
    for jump in reversed(jumps):
        if jump.frame + 1 >= max(end - reach, frames - frames // 4):
            end = jump.frame + 1
    return start, end


def describe_jumps(jumps: list[Jump], offset: int = 0) -> str:
    """The first few jumps in words, with frames counted from 0 in a file where these start at `offset`."""
    words = [
        f"{jump.what} from frame {jump.frame + offset} to {jump.frame + offset + 1}" for jump in jumps[:3]
    ]
    return "; ".join(words) + (f"; and {len(jumps) - 3:,} more" if len(jumps) > 3 else "")


def _reach(fps: float) -> int:
    return max(round(_END * fps), 2)


def _describe(step: Array, jumped: Array, fastest: str) -> str:
    if jumped[0]:
        return f"the root jumps {step[0]:.1f} m"
    if jumped[2]:
        return f"{fastest} jumps {step[2]:.1f} rad"
    return f"the root turns {step[1]:.1f} rad"
