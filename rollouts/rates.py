"""Rollouts that were recorded at under 50 fps, and so hide some of their jitter."""

from dataclasses import replace
from functools import cache

import numpy as np

from rollouts.g1 import FPS, FULL_FPS, SLOWEST_FPS
from rollouts.readers.resampling import resample_poses
from rollouts.robots.rotations import Array, continuous
from rollouts.rollout import Rollout

_SPAN = 60
_STEPS = (6, 10, 12, 15, 18, 20, 24, 30, 36, 48)
"""The usual lower rates, from 5 to 40 fps, as their number of steps in `_SPAN` frames at 50 Hz."""
_CLOSER = 400
"""Upsampled frames fit curves through their own samples this many times better than through others."""
_ROUNDING = 1e-5
_SMOOTHER = 0.9
"""An uneven clock is believed if it leaves at most this share of the joints' acceleration."""


def recorded_rate(qpos: Array, ref_qpos: Array, stated: float = FPS) -> float:
    """The file's stated rate, or the lower one from which its 50 Hz poses were interpolated.

    A replay of the reference's own angles hides nothing, whatever rate the motion was captured at.
    """
    spans = (len(qpos) - 1) // _SPAN
    if spans < 1 or np.abs(qpos[:_SPAN, 7:] - ref_qpos[:_SPAN, 7:]).std(axis=0).max() < _ROUNDING:
        return stated
    frames = _SPAN * np.arange(spans)[:: 1 + spans // 20] + np.arange(_SPAN + 1)[:, None]
    angles = qpos[frames, 7:].reshape(_SPAN + 1, -1).astype(np.float64)
    angles -= angles[0]
    through, between = _misfits() @ (angles @ angles.T).ravel()
    found = (between > _CLOSER * through) & (between > _ROUNDING**2 * angles.size)
    return min(stated, _STEPS[found.argmax() // 2] * FPS / _SPAN) if found.any() else stated


def describe_rate(fps: float) -> str:
    """What follows from a rate under `FULL_FPS`."""
    if fps < SLOWEST_FPS:
        return f"its poses were recorded at {fps:.3g} fps, too slowly to be scored. Record at 30 or more."
    return f"its poses were recorded at {fps:.3g} fps, so its HumanScore is lowered for unseen jitter."


def on_time(poses: Array, fps: float) -> Array:
    """Evenly spaced poses, if a slower logger took the latest frame of a 50 Hz loop. Others are left alone.

    Such frames are one step apart or two, and that unevenness would pass for jitter.
    """
    if not SLOWEST_FPS <= fps < FULL_FPS or len(poses) < fps:
        return poses
    even = np.arange(len(poses)) * FPS / fps
    clocks = [even, *(np.floor(even + phase) for phase in np.arange(12) / 12 + 1e-6)]
    steps = np.diff(poses[:, 7:], axis=0)
    steps = steps[:, :: 1 + steps.size // 100_000]
    rough = np.array([np.abs(np.diff(steps / np.diff(each)[:, None], axis=0)).mean() for each in clocks])
    if not rough.min() < _SMOOTHER * rough[0]:
        return poses
    from scipy.interpolate import CubicSpline

    poses = poses.copy()
    poses[:, 3:7] = continuous(poses[:, 3:7])
    return CubicSpline(clocks[rough.argmin()], poses)(even).astype(poses.dtype)


def thinned(rollout: Rollout, fps: float) -> Rollout:
    """The robot's poses as a recording at this lower rate would have given them."""
    if rollout.recorded < 2:
        return rollout
    padded = np.pad(rollout.qpos, ((0, int(FPS / fps) + 1), (0, 0)), "edge")
    slow = resample_poses(padded, FPS**2 / fps)  # Taken as faster than 50 Hz, it comes out with fewer frames.
    return replace(rollout, qpos=resample_poses(slow, fps)[: rollout.recorded])


@cache
def _misfits() -> Array:
    """Projections onto what splines cannot fit: knots on or between samples x rate and degree x frames²."""

    def misfit(steps: int, cubic: bool, offset: float) -> Array:
        distance = np.abs(np.linspace(0, steps, _SPAN + 1)[:, None] - np.arange(-2, steps + 2) - offset)
        near, far = np.maximum(1 - distance, 0), np.maximum(2 - distance, 0)
        basis = far**3 - 4 * near**3 if cubic else near
        return (np.eye(_SPAN + 1) - basis @ np.linalg.pinv(basis, 1e-9)).ravel()

    return np.array([[misfit(n, cubic, at) for n in _STEPS for cubic in (False, True)] for at in (0, 0.5)])
