"""The ranking that the labels themselves give: Bradley-Terry ratings and a win matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from db.judgments import Judgment
from db.verdicts import origin_of
from rollouts.robots.rotations import Array
from rollouts.utils.statistics import Interval, middle, resampled_sums

PRIOR = 0.1
"""The precision of a normal prior on strengths. It keeps a tracker that never loses at a finite rating."""

_CENTRE, _POINTS = 1000, 400 / np.log(10)
_SHARE_OF_A = {"a": 1.0, "b": 0.0, "both_good": 0.5, "both_bad": 0.5, "similar": 0.5}


@dataclass(frozen=True)
class Rating:
    """A tracker's rating: 400 points more means odds of 10 to 1. Only ratings of one `league` compare."""

    tracker: str
    rating: float
    interval: Interval | None
    pairs: int
    league: int


@dataclass(frozen=True)
class Ranking:
    """Ratings, best first. `wins[x][y]` is the share of their pairs that x won, a tie counting half."""

    label_origin: str
    pairs: int
    ratings: list[Rating]
    wins: dict[str, dict[str, float | None]]

    @property
    def has_leagues(self) -> bool:
        """Whether some trackers were never compared with the others, even indirectly."""
        return len({rated.league for rated in self.ratings}) > 1


def rank_by_labels(judged: Sequence[Judgment]) -> Ranking | None:
    """Fit ratings to judged pairs, each of which counts once however many labels it has."""
    games = [
        (j, shares) for j in judged if (shares := [_SHARE_OF_A[v] for v in j.verdicts if v in _SHARE_OF_A])
    ]
    if not games:
        return None
    names, players = np.unique([(j.pair.tracker_a, j.pair.tracker_b) for j, _ in games], return_inverse=True)
    groups, group = np.unique([j.pair.source_group for j, _ in games], return_inverse=True)
    share = np.array([sum(shares) / len(shares) for _, shares in games])
    (a, b), size = players.reshape(-1, 2).T, len(names)
    cells = (np.r_[group, group], np.r_[a * size + b, b * size + a])
    by_group = coo_array((np.r_[share, 1 - share], cells), shape=(len(groups), size * size)).tocsr()
    wins = by_group.sum(axis=0).reshape(size, size)
    played = wins + wins.T
    rating = _ratings(wins[None])[0]
    resampled = _ratings(resampled_sums(by_group).reshape(-1, size, size))
    league = connected_components(played > 0)[1]
    league_pairs = np.bincount(league, played.sum(axis=1))
    league = np.argsort(np.argsort(-league_pairs, kind="stable"))[league]
    order = np.lexsort((-rating, league))
    sources = [len(np.unique(group[(a == index) | (b == index)])) for index in range(size)]
    return Ranking(
        origin_of(origin for j, _ in games for origin in j.origins),
        len(games),
        [
            Rating(
                str(names[i]),
                float(rating[i]),
                middle(resampled[:, i]) if sources[i] > 1 else None,
                round(played[i].sum()),
                int(league[i]) + 1,
            )
            for i in order
        ],
        {
            str(names[i]): {
                str(names[j]): float(wins[i, j] / played[i, j]) if played[i, j] else None for j in order
            }
            for i in order
        },
    )


def _ratings(wins: Array) -> Array:
    """Newton's method on a batch of win matrices, each trackers x trackers."""
    played, identity = wins + wins.swapaxes(1, 2), np.eye(wins.shape[1])
    strength = np.zeros(wins.shape[:2])
    for _ in range(100):
        chance = expit(strength[:, :, None] - strength[:, None, :])
        slope = (wins - played * chance).sum(axis=2) - PRIOR * strength
        weight = played * chance * (1 - chance)
        curvature = (weight.sum(axis=2, keepdims=True) + PRIOR) * identity - weight
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        strength += step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        if np.abs(step).max() < 1e-8:
            break
    return _CENTRE + _POINTS * strength
