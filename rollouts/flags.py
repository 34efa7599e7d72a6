"""Frames in which a rollout floats, sinks, jumps or does not move, by rule and with no model.

Each is judged against the reference, so a jump or a rest that the motion asks for is not flagged. The
reference's own floor is where it usually stands, so one that floats or sinks throughout excuses nothing.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d, uniform_filter1d

from rollouts.flag_kinds import KINDS, Flag
from rollouts.g1 import FPS
from rollouts.pose_errors import Compared, Figure, compare_poses
from rollouts.robots import KEYPOINT_PARTS
from rollouts.robots.kinematics import CHUNK
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.windows import fallen

# Lengths are in metres for the G1, and grow with the robot. Times are in frames.
_OFF_THE_FLOOR, _IN_THE_FLOOR, _HOP, _SKIP = 0.04, 0.035, 0.08, 0.04
_FLESH = 0.12
"""How far above the floor a keypoint of the trunk or a limb can be while that part lies on it."""
_NEARBY = FPS + 1
"""A rollout may do what the reference does within this span, since trackers lag."""
_LONGEST_HOP, _BRIEFEST_SINKING, _STILL_SPAN = FPS * 3 // 5, FPS // 5, 2 * FPS
_MOVING, _STILL_SHARE = 0.05, 0.15
_NOT_FEET = [index for index, part in enumerate(KEYPOINT_PARTS) if not part.endswith("ankle")]


def find_flags(rollout: Rollout, compared: Compared | None = None) -> tuple[Flag, ...]:
    """Each run of flagged frames, in order of time. Give its `compare_poses` if you have that."""
    if rollout.recorded < 2:
        return ()
    _, robot, reference = compared or compare_poses(rollout)
    floats, sinks, hops = _off_the_floor(robot, reference)
    jumps, still = hops | _skipping(robot, reference), _still(robot, reference)
    if jumps.any() or still.any():
        upright = ~fallen(rollout)[: rollout.recorded]
        jumps, still = jumps & upright, _lasting(still & upright, min(FPS, rollout.recorded))
    found = zip(KINDS, (floats, sinks, jumps, still), strict=True)
    flags = [Flag(kind, *run) for kind, frames in found for run in _runs(frames)]
    return tuple(sorted(flags, key=lambda flag: flag.start))


def _off_the_floor(robot: Figure, reference: Figure) -> Array:
    """3 x frames: whether the robot floats, sinks and hops."""
    gap, lowest = _heights(robot)
    count = len(gap)
    floats, sinks, hops = found = np.zeros((3, count), dtype=bool)
    if gap.max() <= _OFF_THE_FLOOR and lowest.min() >= -_IN_THE_FLOOR:
        return found
    ref_gap, ref_lowest = _heights(reference)
    floor = np.percentile(ref_gap, 25)
    above = gap - np.maximum(maximum_filter1d(ref_gap, _NEARBY)[:count] - floor, 0)
    below = np.minimum(minimum_filter1d(ref_lowest, _NEARBY)[:count] - np.median(ref_lowest), 0) - lowest
    sinks[:] = _lasting(below > _IN_THE_FLOOR, _BRIEFEST_SINKING)
    # A robot that stumbles may have both feet up, but only a jump lifts its root too.
    lift = (robot.position[:, 0, 2] - reference.position[:count, 0, 2]) / robot.feet.scale + floor
    for start, end in _runs(gap > _OFF_THE_FLOOR):
        if end - start > _LONGEST_HOP:
            # A reference that stays up as long is on something, or is itself in the air.
            floats[start:end] = np.mean(above[start:end] > _OFF_THE_FLOOR / 2) > 0.25
        else:
            hops[start:end] = np.minimum(above[start:end], 2 * lift[start:end]).max() > _HOP
    return found


def _skipping(robot: Figure, reference: Figure) -> Array:
    """Whether the root skips across the floor, further than the reference's does at about that time."""
    steps = _root_steps(robot)
    if np.abs(steps).max() < _SKIP / 4:  # Then no two steps differ by enough.
        return np.zeros(len(steps), dtype=bool)
    return _oddness(steps) > _SKIP + maximum_filter1d(_oddness(_root_steps(reference)), _NEARBY)[: len(steps)]


def _still(robot: Figure, reference: Figure) -> Array:
    """Whether the robot hardly moves while the reference does."""
    count, scale = len(robot.position), robot.feet.scale
    asked = _spread(reference.position[:count]) / scale
    moving = (asked > _MOVING) & (count >= FPS // 2)
    return moving & (moving.any() and _spread(robot.position) / scale < _STILL_SHARE * asked)


def _heights(figure: Figure) -> tuple[Array, Array]:
    """The least gap that there can be between robot and floor, and the height of its lowest point."""
    soles = figure.feet.centre[..., 2].min(axis=1) / figure.feet.scale
    others = figure.position[:, _NOT_FEET, 2].min(axis=1) / figure.feet.scale
    return np.minimum(soles, others - _FLESH), np.minimum(soles, others)


def _root_steps(figure: Figure) -> Array:
    steps = (figure.position[1:, 0] - figure.position[:-1, 0]) / figure.feet.scale
    return np.concatenate([steps[:1], steps])


def _oddness(steps: Array) -> Array:
    """How far each step differs from the steps around it."""
    return np.linalg.norm(steps - median_filter(steps, (7, 1), mode="mirror"), axis=1)


def _spread(position: Array) -> Array:
    """Around each frame, the standard deviation of the place of the keypoint that moves most."""
    variance, width = np.zeros(len(position)), 1 if len(position) > CHUNK else len(KEYPOINT_PARTS)
    for first in range(0, len(KEYPOINT_PARTS), width):  # A long rollout goes by keypoint, to save memory.
        points = position[:, first : first + width].astype(np.float64)
        mean, square = uniform_filter1d(np.array([points, points**2]), _STILL_SPAN, axis=1)
        variance = np.maximum(variance, (square - mean**2).sum(axis=2).max(axis=1))
    return np.sqrt(variance)


def _lasting(frames: Array, fewest: int) -> Array:
    kept = np.zeros_like(frames)
    for start, end in _runs(frames):
        kept[start:end] = end - start >= fewest
    return kept


def _runs(frames: Array) -> list[list[int]]:
    """The start and end of each run of true frames."""
    if not frames.any():
        return []
    return np.flatnonzero(np.diff(frames, prepend=False, append=False)).reshape(-1, 2).tolist()
