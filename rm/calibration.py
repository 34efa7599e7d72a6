"""From rewards to the 0-100 scale, and the rule for frames that were never recorded."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

FEWEST_ROLLOUTS = 4
_SMALLEST_SCALE = 1e-3
_FRAMES_TO_FALL = 15
TREND_FRAMES = 3
_STEEPENING = 8
_STOPPED_SPAN = 0.01
"""The room above the lowest reward in which windows that stop early are ordered by how far they got."""


@dataclass(frozen=True)
class Calibration:
    """A model's own scale, so that a score does not depend on what else is being scored.

    With a `scale`, a score is 100 sigmoid((mean reward - median) / scale); without, 100 x the mean of
    sigmoid(reward). `lowest` is the lowest reward seen. The authors' checkpoints have none, and ignore
    missing frames. A reward gap over `temperature` is the log-odds of a win.
    """

    median: float = 0.0
    scale: float | None = None
    lowest: float | None = None
    temperature: float = 1.0
    fitted_on: str = ""

    def __post_init__(self) -> None:
        numbers = (self.median, self.scale or 0, self.lowest or 0, self.temperature)
        if not all(map(math.isfinite, numbers)) or (self.scale is not None and self.scale <= 0):
            raise ValueError("its calibration is not finite and positive")

    def penalize_missing_frames(self, rewards: Array, recorded: Array, frames: Array) -> Array:
        """What windows count for, from the network's rewards (windows x members) and their frame counts.

        Missing frames count at the lowest reward. If 15 or more frames are missing, the window gets about the
        lowest reward. Otherwise a good start would lift a rollout that stops at its fall above one that
        shows the fall. A dropped last frame costs only that frame.
        """
        rewards = np.where(np.isfinite(rewards), rewards, -np.inf)
        if self.lowest is None:
            return rewards
        coverage = (recorded / frames)[:, None]
        credit = coverage * np.maximum(1 - ((frames - recorded)[:, None] / _FRAMES_TO_FALL) ** 2, 0)
        floor = self.lowest + _STOPPED_SPAN * coverage
        return floor + credit * np.where(rewards.mean(axis=1, keepdims=True) > floor, rewards - floor, 0)

    def further_decline(self, earlier: Array, last: Array, missing: int) -> float:
        """What the missing frames of a `nearly_whole` window would have cost, if it was getting worse.

        `last` and `earlier` are the members' rewards with and without its last `TREND_FRAMES`. A fall gathers
        pace, so the decline is taken to steepen.
        """
        decline = np.nan_to_num(np.mean(earlier - last)) / TREND_FRAMES
        return 0.0 if self.lowest is None else float(_STEEPENING * missing * max(decline, 0))

    def score(self, rewards: Array, frames: Array) -> float:
        """The 0-100 score of a rollout whose windows have these rewards and lengths."""
        if self.scale is None:
            return 100 * float(np.average(expit(rewards), weights=frames))
        return 100 * float(expit((np.average(rewards, weights=frames) - self.median) / self.scale))

    def refitted(self, raw: Array, name: str) -> "Calibration":
        """The scale of a named set of rollouts, from their mean rewards. No pair changes order."""
        if self.lowest is None:
            raise HumanScoreError("The authors' checkpoints keep their own scale, and cannot be calibrated.")
        median, scale = median_and_scale(raw) if len(raw) >= FEWEST_ROLLOUTS else (0.0, 0.0)
        if scale <= _SMALLEST_SCALE:
            raise HumanScoreError(
                f"A scale needs at least {FEWEST_ROLLOUTS} rollouts that differ in quality, and these "
                f"{len(raw)} do not give one. Name more rollouts, of several trackers."
            )
        return replace(self, median=median, scale=scale, fitted_on=name)


def nearly_whole(recorded: Array, frames: Array) -> Array:
    """Which windows stop so few frames short that they keep some of their reward."""
    return (recorded > TREND_FRAMES) & (recorded < frames) & (frames - recorded < _FRAMES_TO_FALL)


def median_and_scale(raw: Array) -> tuple[float, float]:
    """The figures that put the quartiles of these mean rewards near 25, 50 and 75."""
    low, median, high = np.percentile(raw, [25, 50, 75])
    return float(median), max(float(high - low) / (2 * math.log(3)), _SMALLEST_SCALE)


def fit_temperature(winning_gaps: Array) -> float:
    """The temperature under which these gaps, winner minus loser, are likeliest. Few gaps leave it near 1."""
    logs = np.linspace(-2, 2, 161)
    cost = np.logaddexp(0, -winning_gaps / np.exp(logs)[:, None]).sum(axis=1) + 2 * logs**2
    return float(np.exp(logs[cost.argmin()]))
