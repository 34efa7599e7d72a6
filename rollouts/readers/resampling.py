"""From any frame rate to 50 Hz."""

import numpy as np

from rollouts.g1 import FPS
from rollouts.readers.input_files import MAX_BYTES, MAX_FRAMES
from rollouts.robots.rotations import Array
from rollouts.utils.limits import check_size


def at_common_rate(fps: float) -> bool:
    return abs(fps - FPS) < 1e-3


def resample(values: Array, fps: float, *, nearest: bool = False) -> Array:
    """A float32 signal at 50 Hz from its first frame on: linear, or by the `nearest` frame for flags."""
    if at_common_rate(fps):
        return values
    before, after, share = _neighbours(len(values), fps)
    check_size("at 50 Hz, one array", len(before) * values[0].nbytes, MAX_BYTES, "bytes")
    if nearest:
        return values[np.where(share[:, 0] > 0.5, after, before)]
    return values[before] + share * (values[after] - values[before])


def resample_poses(qpos: Array, fps: float) -> Array:
    """Poses at 50 Hz with unit quaternions. Rotations take the short way, whatever their signs."""
    poses = resample(qpos, fps).copy()
    quat = poses[:, 3:7].astype(np.float64)
    if not at_common_rate(fps):
        before, after, share = _neighbours(len(qpos), fps)
        first, second = qpos[before, 3:7].astype(np.float64), qpos[after, 3:7]
        quat = first + share * (np.copysign(1, (first * second).sum(axis=1))[:, None] * second - first)
    length = np.linalg.norm(quat, axis=1, keepdims=True)
    # Quaternions that are unit to float32's precision are left alone, so that reading twice changes nothing.
    poses[:, 3:7] = quat / np.where(np.abs(length - 1) > 1e-6, length, 1)
    return poses


def rate_shown_by(angles: Array, velocities: Array) -> float | None:
    """The frame rate at which the angles change at the recorded velocities, if they show one clearly."""
    steps = np.diff(angles[:2000].astype(np.float64), axis=0).ravel()
    speeds = (velocities[:2000][1:].astype(np.float64) + velocities[:2000][:-1]).ravel() / 2
    both, moved, sped = steps @ speeds, steps @ steps, speeds @ speeds
    return float(np.sqrt(sped / moved)) if len(angles) > 10 and both > 0.9 * np.sqrt(moved * sped) else None


def _neighbours(frames: int, fps: float) -> tuple[Array, Array, Array]:
    count = int((frames - 1) * FPS / fps + 1e-3) + 1
    check_size("at 50 Hz, it", count, MAX_FRAMES, "frames")
    place = np.arange(count) * fps / FPS
    before = np.minimum(place.astype(int), frames - 1)
    return before, np.minimum(before + 1, frames - 1), (place - before).astype(np.float32)[:, None]
