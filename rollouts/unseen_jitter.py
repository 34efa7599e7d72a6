"""Putting back the jitter that a recording at under 50 fps hides.

At 30 fps, jitter of 15 to 25 Hz shows faintly as 15 to 5 Hz. Real motion's spectrum falls steeply and
smoothly there, so only what stands above such a slope is restored: a flat floor, or a single tone.
`benchmarks/rates.py` measures the constants' effect.
"""

from dataclasses import replace

import numpy as np

from rollouts.g1 import FPS, FULL_FPS
from rollouts.readers.resampling import resample_poses
from rollouts.robots.rotations import Array, continuous
from rollouts.rollout import Rollout

_FOLD = 30
_LOW, _HIGH, _HIDDEN = (5, 9), (11, 15), (15, FPS)
"""Bands in Hz."""
_WHITE_LOW, _WHITE_HIGH = 0.220, 0.390
"""The `_level` in each band of white noise of size 1 that was logged at 30 fps."""
_SLOPE = 0.17
"""Real motion seldom has more than this share of its power at `_LOW` left at `_HIGH`."""
_JOINT_GAIN, _ROOT_GAIN = 2.4, 1.4
"""These make up for the noise that the slope hides. It hides less in the root, which is smoother."""
_TONE_POWER, _TONE_GAIN = 12, 2.5
"""A tone has this many times the power of the frequencies around it, and comes back this much larger."""


def with_unseen_jitter(rollout: Rollout) -> Rollout:
    """The rollout as rough as it may have been between its recorded frames."""
    if rollout.fps >= FULL_FPS or rollout.recorded < 10:
        return rollout
    qpos = rollout.qpos.copy()
    qpos[:, 3:7] = continuous(qpos[:, 3:7])
    qpos[:, :7] += _ROOT_GAIN * _noise(qpos[:, :7])
    qpos[:, 7:] = _roughened(qpos[:, 7:], rollout.fps)
    forces = {name: _roughened(v, rollout.fps) for name, v in rollout.signals.items() if name == "foot_force"}
    return replace(rollout, qpos=resample_poses(qpos, FPS), signals={**rollout.signals, **forces})


def _roughened(values: Array, fps: float) -> Array:
    return (values + _JOINT_GAIN * _noise(values) + _TONE_GAIN * _tones(values, fps)).astype(np.float32)


def _noise(values: Array) -> Array:
    """Noise in the hidden band, as large as each column's flat floor is at the time."""
    acceleration = _acceleration(values)
    low, high = _level(acceleration, _LOW) / _WHITE_LOW, _level(acceleration, _HIGH) / _WHITE_HIGH
    floor = np.sqrt((high**2 - _SLOPE * low**2).clip(0) / (1 - _SLOPE))
    return floor * _band(np.random.default_rng(0).normal(size=values.shape), _HIDDEN)


def _tones(values: Array, fps: float) -> Array:
    """Each column's steady tones, mirrored into the hidden band unless they were recorded there."""
    from scipy.ndimage import median_filter
    from scipy.signal import istft, stft

    span = min(5 * FPS, len(values) // 10 * 10)
    hertz, _, spectrum = stft(_acceleration(values).T, FPS, nperseg=span)
    power = np.abs(spectrum) ** 2
    share = (1 - _TONE_POWER * median_filter(power, (1, 15, 1)) / (power + 1e-30)).clip(0)
    tones = -np.sqrt(share) * spectrum / (2 * np.sin(np.pi * hertz[:, None] / FPS)).clip(0.1) ** 2
    hidden, restored = np.flatnonzero(hertz > _FOLD / 2), np.zeros_like(tones)
    recorded = hertz[hidden, None] <= fps / 2 + FPS / span
    restored[:, hidden] = tones[:, hidden] * recorded - tones[:, span * _FOLD // FPS - hidden].conj()
    return istft(restored, nperseg=span)[1].T[: len(values)]


def _acceleration(values: Array) -> Array:
    """Unlike that of positions, its spectrum is level enough for slow motion not to leak into fast."""
    return np.pad(np.diff(values.astype(np.float64), 2, axis=0), ((1, 1), (0, 0)))


def _level(values: Array, band: tuple[int, int]) -> Array:
    """The mean size in a band over two seconds. Squares would give footfalls too much weight."""
    from scipy.ndimage import uniform_filter1d

    return uniform_filter1d(np.abs(_band(values, band)), 2 * FPS, axis=0)


def _band(values: Array, band: tuple[int, int]) -> Array:
    from scipy.fft import dct, idct

    hertz = np.linspace(0, FPS / 2, len(values), endpoint=False)[:, None]
    return idct(dct(values, axis=0) * ((band[0] <= hertz) & (hertz < band[1])), axis=0)
