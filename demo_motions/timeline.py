"""Values that pass smoothly through keys over the five seconds of a motion."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from rollouts.g1 import FPS, WINDOW
from rollouts.robots.rotations import Array

TIMES = np.arange(WINDOW) / FPS


class Track:
    """A vector that never overshoots its keys, and holds still before the first and after the last."""

    def __init__(self, start: ArrayLike) -> None:
        self.keys = {0.0: np.array(start, dtype=float)}

    @property
    def last(self) -> Array:
        """The value of the latest key."""
        return self.keys[max(self.keys)]

    def key(self, time: float, value: ArrayLike | None = None) -> None:
        """Be at `value` at this second; by default, still at the latest key's."""
        self.keys[round(time, 3)] = self.last if value is None else np.array(value, dtype=float)

    def sample(self) -> Array:
        """The value at every frame."""
        held = {-1.0: self.keys[0.0], **self.keys, max(*self.keys, TIMES[-1]) + 1: self.last}
        times = sorted(held)
        return PchipInterpolator(times, [held[time] for time in times])(TIMES)


def softened(values: Array, frames: float = 1.0) -> Array:
    """`values` without corners."""
    return gaussian_filter1d(values, frames, axis=0, mode="nearest")
