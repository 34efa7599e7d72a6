"""Whether two references are one motion, or share frames of one recording."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rollouts.robots.rotations import Array, aligned, mirror_joints

JOINT_TOLERANCE = 0.01
ROOT_TOLERANCE = 0.02

LANDMARK_WIDTH = 11
_REACH = 8  # Frames on each side of a landmark that describe it.
_NEAR, _CERTAIN = 0.15, 0.04  # Distances between landmarks: worth a second sign, and worth checking alone.
_NEIGHBOURS = 8
_CHECKED = 25  # Frames compared on each side of a matching landmark.
_SHIFTS = np.arange(-2, 2.1, 0.25)
# Fixed directions in joint space. Stored landmarks depend on them, so a change needs a migration.
_DIRECTIONS = np.cos(np.outer(np.arange(1, 30) ** 2, np.sqrt([2, 3, 5, 7, 11]))) / np.sqrt(14.5)
_MIRROR_WORD = re.compile(r"[\W_]*flipped|[\W_]+mirror(ed)?$|^mirror(ed)?[\W_]+")


def same_reference(first: Array, second: Array) -> bool:
    """Whether two `ref_qpos` agree over the frames that both have, wherever on the floor they start."""
    frames = min(len(first), len(second))
    first, second = first[:frames], second[:frames]
    if np.array_equal(first, second):
        return True
    second = aligned(second, first[0])
    agreement = np.abs((first[:, 3:7] * second[:, 3:7]).sum(axis=1))
    return bool(
        np.abs(first[:, 7:] - second[:, 7:]).max() < JOINT_TOLERANCE
        and np.abs(first[:, :3] - second[:, :3]).max() < ROOT_TOLERANCE
        and agreement.min() > np.cos(JOINT_TOLERANCE)
    )


def source_key(name: str) -> str:
    """A recording's name without letter case or the word that marks a mirrored copy."""
    return _MIRROR_WORD.sub("", name.casefold()).strip("_- ") or name


def find_landmarks(reference: Array) -> Array:
    """Turning points of a motion, which a cut, renamed or mirrored copy has too.

    Each row is a frame number and ten figures that describe the poses around it. The first row, with
    frame -1, describes the whole motion, so that one with no turning point is still recognised.
    """
    joints = reference[:, 7:].astype(np.float64)
    mirrored = mirror_joints(joints)
    traces = (
        np.hstack([(joints + mirrored) @ _DIRECTIONS[:, :3], (joints - mirrored) @ _DIRECTIONS[:, 3:]]) / 2
    )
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
    # Landmarks of a true copy agree on the time between the two motions.
    claims = np.column_stack([owner[mine], owner[theirs], (frame[theirs] - frame[mine] + 4) // 8])
    _, closest, count = np.unique(claims, axis=0, return_index=True, return_counts=True)
    for index in np.sort(closest[(count > 1) | (distance[closest] < _CERTAIN)]):
        a, b = mine[index], theirs[index]
        yield int(owner[a]), int(owner[b]), int(frame[a]), int(frame[b])


def frames_overlap(first: Array, second: Array, frame: int, other_frame: int) -> bool:
    """Whether two references move alike around these frames, mirrored or not and allowing for resampling.

    Standing still in the same pose is no overlap, unless the whole motions are equal (frame -1).
    """
    if frame < 0:
        if len(first) != len(second):
            return False
        copies = (second[:, 7:], mirror_joints(second[:, 7:]))
        return any(np.abs(first[:, 7:] - copy).max() < JOINT_TOLERANCE for copy in copies)
    before = min(_CHECKED, frame, other_frame - 2)
    after = min(_CHECKED, len(first) - frame, len(second) - other_frame - 3)
    mine = first[frame - before : frame + after, 7:]
    times = other_frame + _SHIFTS[:, None] + np.arange(-before, after)
    whole, part = times.astype(np.int64), (times % 1).astype(np.float32)[..., None]
    theirs = second[whole, 7:] * (1 - part) + second[whole + 1, 7:] * part
    residual = min(np.abs(theirs - copy).mean(axis=(1, 2)).min() for copy in (mine, mirror_joints(mine)))
    return bool(residual < 0.1 * np.abs(mine - mine.mean(axis=0)).mean())
