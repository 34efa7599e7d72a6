"""What each window of a rollout counts for, also where frames are missing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rm.calibration import TREND_FRAMES, nearly_whole
from rm.features.tokens import encode_all
from rm.inference import window_rewards
from rm.model import Model
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout

WINDOWS_AT_ONCE = 64


class Windows(NamedTuple):
    """A rollout's windows: each one's start, length and recorded frames, and the parts that have any.

    If a window stops a few frames short, that part's last few frames are left out of one more part.
    Of several `versions` of the rollout, each window counts at its lowest.
    """

    starts: Array
    frames: Array
    recorded: Array
    parts: list[Rollout]
    versions: int


def cut_windows(versions: Sequence[Rollout], bounds: Sequence[tuple[int, int]]) -> Windows:
    """The windows with these starts and ends, in each version of one rollout."""
    rollout, (starts, ends) = versions[-1], np.array(bounds).T
    recorded = np.clip(rollout.recorded, starts, ends) - starts
    parts = [
        each.window(start, start + n)
        for each in versions
        for start, n in zip(starts, recorded, strict=True)
        if n
    ]
    for index in np.flatnonzero(nearly_whole(recorded, ends - starts)):
        parts.append(rollout.window(starts[index], starts[index] + recorded[index] - TREND_FRAMES))
    return Windows(starts, ends - starts, recorded, parts, len(versions))


def counted_rewards(model: Model, batch: Sequence[Windows]) -> Iterator[Array]:
    """For each of `batch`, windows x members, with missing frames counted by the model's rule."""
    network, calibration = model.network, model.calibration
    parts, rows = [part for each in batch for part in each.parts], list[Array]()
    for start in range(0, len(parts), WINDOWS_AT_ONCE):
        some = parts[start : start + WINDOWS_AT_ONCE]
        rows.extend(window_rewards(network, encode_all(some, model.recipe), [p.recorded for p in some]))
    found, nothing = iter(rows), np.full(network.settings.members, np.nan)
    for each in batch:
        shown = [[next(found) if n else nothing for n in each.recorded] for _ in range(each.versions)]
        lowest = np.mean(shown, axis=2).argmin(axis=0)
        rewards = np.array(shown)[lowest, np.arange(len(lowest))]
        for index in np.flatnonzero(nearly_whole(each.recorded, each.frames)):
            missing = each.frames[index] - each.recorded[index]
            rewards[index] -= calibration.further_decline(next(found), rewards[index], missing)
        yield calibration.penalize_missing_frames(rewards, each.recorded, each.frames)
