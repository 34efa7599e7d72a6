"""Frames in which a rollout floats, sinks, jumps or does not move, by rule and with no model.

Each is judged against the reference, so a jump or a rest that the motion asks for is not flagged. The
reference's own floor is where it usually stands, so one that floats or sinks throughout excuses nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d, uniform_filter1d

from rollouts.g1 import FPS
from rollouts.robots import KEYPOINT_PARTS
from rollouts.robots.kinematics import Poses, body_poses
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.utils.wording import some
from rollouts.windows import fallen

KINDS = {"floats": "floats", "sinks": "sinks", "jumps": "jumps", "still": "does not move"}
"""Each kind, and how a sentence says it."""

# Lengths are in metres for the G1, and grow with the robot. Times are in frames.
_OFF_THE_FLOOR, _IN_THE_FLOOR, _HOP, _SKIP = 0.04, 0.035, 0.08, 0.04
_FLESH = 0.12
"""How far above the floor a keypoint of the trunk or a limb can be while that part lies on it."""
_NEARBY = FPS + 1
"""A rollout may do what the reference does within this span, since trackers lag."""
_LONGEST_HOP, _BRIEFEST_SINKING, _STILL_SPAN = FPS * 3 // 5, FPS // 5, 2 * FPS
_MOVING, _STILL_SHARE = 0.05, 0.15
_NOT_FEET = [index for index, part in enumerate(KEYPOINT_PARTS) if not part.endswith("ankle")]


@dataclass(frozen=True)
class Flag:
    """One of `KINDS`, from frame `start` up to `end`."""

    kind: str
    start: int
    end: int


def find_flags(rollout: Rollout) -> tuple[Flag, ...]:
    """Each run of flagged frames, in order of time."""
    flags = [Flag(kind, *run) for kind, frames in flagged_frames(rollout).items() for run in _runs(frames)]
    return tuple(sorted(flags, key=lambda flag: flag.start))


def flagged_frames(rollout: Rollout) -> dict[str, Array]:
    """For each of `KINDS`, whether it holds in each recorded frame."""
    count = rollout.recorded
    if count < 2:
        return {kind: np.zeros(count, dtype=bool) for kind in KINDS}
    robot, reference = (body_poses(qpos, robot=rollout.robot) for qpos in (rollout.qpos, rollout.ref_qpos))
    (gap, lowest), (ref_gap, ref_lowest) = _heights(robot), _heights(reference)
    floor = np.percentile(ref_gap, 25)
    above = gap - np.maximum(maximum_filter1d(ref_gap, _NEARBY)[:count] - floor, 0)
    below = np.minimum(minimum_filter1d(ref_lowest, _NEARBY)[:count] - np.median(ref_lowest), 0) - lowest
    # A robot that stumbles may have both feet up, but only a jump lifts its root too.
    lift = (robot.position[:, 0, 2] - reference.position[:count, 0, 2]) / robot.scale + floor
    floats, jumps = np.zeros((2, count), dtype=bool)
    for start, end in _runs(gap > _OFF_THE_FLOOR):
        if end - start > _LONGEST_HOP:
            # A reference that stays up as long is on something, or is itself in the air.
            floats[start:end] = np.mean(above[start:end] > _OFF_THE_FLOOR / 2) > 0.25
        else:
            jumps[start:end] = np.minimum(above, 2 * lift)[start:end].max() > _HOP
    upright = ~fallen(rollout)[:count]
    skips = _skips(robot) > _SKIP + maximum_filter1d(_skips(reference), _NEARBY)[:count]
    asked = _spread(reference.position[:count]) / robot.scale
    still = (asked > _MOVING) & (_spread(robot.position) / robot.scale < _STILL_SHARE * asked)
    return {
        "floats": floats,
        "sinks": _lasting(below > _IN_THE_FLOOR, _BRIEFEST_SINKING),
        "jumps": (jumps | skips) & upright,
        "still": _lasting(still & upright, min(FPS, count)) & (count >= FPS // 2),
    }


def describe_flags(flags: Iterable[Flag]) -> str:
    """`floats 0.0-2.4 s, jumps 3.1-3.2 s`."""
    return some([f"{KINDS[f.kind]} {f.start / FPS:.1f}-{(f.end + 4) // 5 * 5 / FPS:.1f} s" for f in flags], 3)


def _heights(poses: Poses) -> tuple[Array, Array]:
    """The least gap that there can be between robot and floor, and the height of its lowest point."""
    soles, others = poses.feet[..., 2].min(axis=1), poses.position[:, _NOT_FEET, 2].min(axis=1)
    return np.minimum(soles / poses.scale, others / poses.scale - _FLESH), np.minimum(
        soles, others
    ) / poses.scale


def _skips(poses: Poses) -> Array:
    """How far the root's step into each frame differs from the steps around it."""
    steps = np.diff(poses.position[:, 0], axis=0, prepend=poses.position[:1, 0]) / poses.scale
    steps[0] = steps[1]
    return np.linalg.norm(steps - median_filter(steps, (7, 1), mode="mirror"), axis=1)


def _spread(position: Array) -> Array:
    """Around each frame, the standard deviation of the place of the keypoint that moves most."""
    mean, square = (uniform_filter1d(each, _STILL_SPAN, axis=0) for each in (position, position**2))
    return np.sqrt(np.maximum((square - mean**2).sum(axis=2).max(axis=1), 0))


def _lasting(frames: Array, fewest: int) -> Array:
    kept = np.zeros_like(frames)
    for start, end in _runs(frames):
        kept[start:end] = end - start >= fewest
    return kept


def _runs(frames: Array) -> list[list[int]]:
    """The start and end of each run of true frames."""
    return np.flatnonzero(np.diff(frames, prepend=False, append=False)).reshape(-1, 2).tolist()
