"""Whether two references are one motion, or share frames of one recording."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rollouts.g1 import SPARE_FRAMES
from rollouts.robots import G1, Robot
from rollouts.robots.rotations import Array, aligned, mirror_joints, root_rotation

JOINT_TOLERANCE = 0.01
ROOT_TOLERANCE = 0.02

LANDMARK_WIDTH = 11
_REACH = 8  # Frames on each side of a landmark that describe it.
_NEAR = 0.3  # The distance between two landmarks that makes them worth comparing.
_NEIGHBOURS = 8
_TRIES = 2  # Landmarks tried for each pair of motions.
_LANDMARKS_A_RIVAL = 8  # A motion is compared with one other for this many of its landmarks, and at least 4.
_REACHES = (8, 8, 25, 25, 50, 50)  # Frames on each side of a landmark, as the fit of speed and shift grows.
_SLOWEST = 0.7
_FEWEST_FRAMES = 35
_LARGEST_OFFSET = 0.05  # Radians, as a mean over the joints, between two retargetings of one recording.
_LARGEST_RESIDUAL = 0.15  # As a share of how much the joints move.
_MIRROR_WORD = re.compile(r"[\W_]*flipped|[\W_]+mirror(ed)?$|^mirror(ed)?[\W_]+")


def same_reference(first: Array, second: Array, *, roughly: bool = False) -> bool:
    """Whether two `ref_qpos` agree over the frames that both have, wherever they start.

    One may have been levelled, so a steady difference in height is none. With `roughly`, one may have been
    logged at another rate or a frame or two later: its poses need only lie among the other's nearby ones.
    """
    frames = min(len(first), len(second))
    first, second = first[:frames], second[:frames]
    if np.array_equal(first, second):
        return True
    moved = aligned(second, first[0])
    moved[:, 2] += first[0, 2] - moved[0, 2]
    ours, reach = _in_tolerances(first), min(SPARE_FRAMES * roughly, (frames - 1) // 2)
    both = map(_in_tolerances, (moved, second))
    return any(_among(ours, theirs, reach) or _among(theirs, ours, reach) for theirs in both)


def _in_tolerances(qpos: Array) -> Array:
    rotation = root_rotation(qpos).reshape(len(qpos), -1) / 2
    return np.hstack([qpos[:, :3] / ROOT_TOLERANCE, np.hstack([rotation, qpos[:, 7:]]) / JOINT_TOLERANCE])


def _among(poses: Array, others: Array, reach: int) -> bool:
    inner = poses[reach : len(poses) - reach]
    nearby = [others[shift : shift + len(inner)] for shift in range(2 * reach + 1)]
    low, high = reduce(np.minimum, nearby), reduce(np.maximum, nearby)
    return bool(((low - 1 < inner) & (inner < high + 1)).all())


def source_key(name: str) -> str:
    """A recording's name without letter case or the word that marks a mirrored copy."""
    return _MIRROR_WORD.sub("", name.casefold()).strip("_- ") or name


@cache
def _projection(robot: Robot) -> Array:
    """From joint angles to three traces that mirroring leaves alone, and two whose sign it flips.

    They lie along fixed directions. Stored landmarks depend on those, so a change needs a migration.
    """
    count = len(robot.joints)
    directions = np.cos(np.outer(np.arange(1, count + 1) ** 2, np.sqrt([2, 3, 5, 7, 11])))
    directions /= np.sqrt(count / 2)
    return (directions + mirror_joints(np.eye(count), robot) @ directions * [1, 1, 1, -1, -1]) / 2


def find_landmarks(reference: Array, robot: Robot = G1) -> Array:
    """Turning points of a motion, which a cut, renamed or mirrored copy has too.

    Each row is a frame number and ten figures that describe the poses around it. The first row, with
    frame -1, describes the whole motion, so that one with no turning point is still recognised.
    """
    traces = reference[:, 7:] @ _projection(robot)
    traces[:, 3:] = np.abs(traces[:, 3:])
    rows = [np.hstack([-1, traces.mean(axis=0), traces.std(axis=0)])[None]]
    if len(traces) >= 2 * _REACH + 5:
        smooth = sliding_window_view(traces, 5, axis=0).mean(axis=-1)
        around = sliding_window_view(smooth[:, [0, 3]], 2 * _REACH + 1, axis=0)
        turning = (around.argmax(axis=-1) == _REACH) | (around.argmin(axis=-1) == _REACH)
        (at,) = np.nonzero((turning & (np.ptp(around, axis=-1) > 0.003)).any(axis=1))
        rows.append(np.column_stack([at + _REACH + 2, smooth[at], smooth[at + 2 * _REACH]]))
    return np.vstack(rows).astype(np.float32)


def likely_overlaps(
    landmarks: Sequence[Array], changed: Sequence[int]
) -> Iterator[tuple[int, int, int, int]]:
    """Yield (motion, other motion, frame, other frame) where a `changed` motion may repeat another.

    Motions are positions in `landmarks`. Confirm each with `frames_overlap`.
    """
    from scipy.spatial import KDTree

    owner = np.repeat(np.arange(len(landmarks)), [len(points) for points in landmarks])
    points = np.concatenate(landmarks)
    frame = points[:, 0].astype(np.int64)
    (asking,) = np.nonzero(np.isin(owner, changed))
    distance, found = KDTree(points[:, 1:]).query(
        points[asking, 1:], k=_NEIGHBOURS, eps=1, distance_upper_bound=_NEAR, workers=-1
    )
    row, column = np.nonzero(np.isfinite(distance))
    mine, theirs, distance = asking[row], found[row, column], distance[row, column]
    keep = (owner[mine] != owner[theirs]) & ((frame[mine] < 0) == (frame[theirs] < 0))
    order = np.flatnonzero(keep)[np.argsort(distance[keep], kind="stable")]
    mine, theirs, distance = mine[order], theirs[order], distance[order]
    rivals: dict[int, Counter[int]] = defaultdict(Counter)
    for a, b in zip(mine.tolist(), theirs.tolist(), strict=True):
        motion, other = int(owner[a]), int(owner[b])
        tried = rivals[motion]
        room = other in tried or len(tried) < max(4, len(landmarks[motion]) // _LANDMARKS_A_RIVAL)
        if room and tried[other] < _TRIES:
            tried[other] += 1
            yield motion, other, int(frame[a]), int(frame[b])


def frames_overlap(first: Array, second: Array, frame: int, other_frame: int, robot: Robot = G1) -> bool:
    """Whether two references move alike around these frames.

    One may be mirrored, resampled, lightly smoothed, played at another speed or retargeted with small joint
    offsets. Standing still in the same pose is no overlap, unless the whole motions are equal (frame -1).
    """
    mine, theirs = first[:, 7:], second[:, 7:]
    if frame < 0:
        copies = (theirs, mirror_joints(theirs, robot)) if len(mine) == len(theirs) else ()
        if any(np.abs(mine - copy).max() < JOINT_TOLERANCE for copy in copies):
            return True
        frame, other_frame = len(mine) // 2, len(theirs) // 2
    start = max(frame - _REACHES[-1], 0)
    mine = mine[start : frame + _REACHES[-1]]
    return any(
        _follows(copy, theirs, frame - start, other_frame) for copy in (mine, mirror_joints(mine, robot))
    )


def _follows(mine: Array, theirs: Array, frame: int, other_frame: int) -> bool:
    """Fit the time and speed at which `theirs` best follows `mine`, by Gauss-Newton, and judge the rest."""
    if np.abs(mine[frame] - theirs[other_frame]).mean() > 2 * _LARGEST_OFFSET:
        return False
    time, speed = float(other_frame), 1.0
    for reach in _REACHES:
        steps = np.arange(max(-reach, -frame), min(reach, len(mine) - frame))
        steps = steps[(time + speed * steps >= 0) & (time + speed * steps < len(theirs) - 1)]
        if len(steps) < min(reach, _FEWEST_FRAMES):
            return False
        whole, part = np.divmod(time + speed * steps, 1)
        before = theirs[whole.astype(int)]
        slope = theirs[whole.astype(int) + 1] - before
        own = mine[frame + steps]
        error = own - before - part[:, None] * slope
        movement = np.abs(own - own.mean(axis=0)).mean()
        smooth = sliding_window_view(error, 5, axis=0).mean(axis=-1)  # Jitter makes no other recording.
        residual = np.abs(smooth - error.mean(axis=0)).mean() / (movement + 1e-4)
        levers = np.stack([slope, slope * steps[:, None]])
        levers = (levers - levers.mean(axis=1, keepdims=True)).reshape(2, -1)
        later, faster = np.linalg.solve(levers @ levers.T + 1e-9 * np.eye(2), levers @ error.ravel())
        time, speed = time + later, float(np.clip(speed + faster, _SLOWEST, 1 / _SLOWEST))
        if reach > _REACH and residual > 4 * _LARGEST_RESIDUAL:
            return False
    return bool(
        movement > 1e-3
        and residual < _LARGEST_RESIDUAL
        and np.abs(error.mean(axis=0)).mean() < _LARGEST_OFFSET
    )
