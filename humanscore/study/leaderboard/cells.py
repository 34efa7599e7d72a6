"""Succ, MPJPE and HumanScore of each tracker over a set of episodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from humanscore.study.leaderboard.episodes import Episode
from humanscore.study.leaderboard.scores import Scores
from rollouts.utils.statistics import Interval, Sums, as_interval, share_bounds, size_bounds

METRICS = ("succ", "mpjpe", "humanscore")


@dataclass(frozen=True)
class Figure:
    """A value with its 95 % interval, which needs at least two source motions."""

    value: float
    interval: Interval | None


@dataclass(frozen=True)
class Cell:
    """One tracker on one family. Succ is a share. `humanscore` is None unless every episode has a score."""

    episodes: int
    succ: Figure
    mpjpe: Figure
    humanscore: Figure | None


def cells(episodes: Sequence[Episode], trackers: Sequence[str], scores: Scores | None) -> dict[str, Cell]:
    """Each tracker's cell. MPJPE is weighted by frames executed, and HumanScore by the reference's frames."""
    column = {tracker: index for index, tracker in enumerate(trackers)}
    groups, row = np.unique([episode.source_group for episode in episodes], return_inverse=True)
    scored = [scores.of(episode) if scores else None for episode in episodes]
    values = np.array(
        [(e.success, e.mpjpe, s[0] if s else np.nan) for e, s in zip(episodes, scored, strict=True)]
    )
    weights = np.array([(1, episode.frames_executed, episode.length) for episode in episodes])
    # Groups x trackers x (weighted values, weights) x metrics.
    sums = np.zeros((len(groups), len(trackers), 2, len(METRICS)))
    np.add.at(
        sums,
        (row, np.array([column[e.tracker] for e in episodes])),
        np.stack([values * weights, weights], axis=1),
    )
    total = sums.sum(axis=0)
    mean = total[:, 0] / total[:, 1]

    def figure(tracker: int, metric: int) -> Figure:
        (totals, weights), most = sums[:, tracker, :, metric].T, (1, 1, 100)[metric]
        bounds = (size_bounds if metric == 1 else share_bounds)(Sums(totals / most, weights))
        return Figure(float(mean[tracker, metric]), as_interval(most * bounds))

    return {
        name: Cell(
            int(total[i, 1, 0]), figure(i, 0), figure(i, 1), None if np.isnan(mean[i, 2]) else figure(i, 2)
        )
        for name, i in column.items()
    }
