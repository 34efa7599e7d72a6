"""The ranking that the labels themselves give: Bradley-Terry ratings and a win matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from db.judgments import Judgment
from db.verdicts import origin_of
from rollouts.robots.rotations import Array
from rollouts.utils.statistics import Interval, Jackknife, as_interval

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
    group = np.unique([j.pair.source_group for j, _ in games], return_inverse=True)[1]
    share = np.array([sum(shares) / len(shares) for _, shares in games])
    (a, b), size = players.reshape(-1, 2).T, len(names)
    wins = np.bincount(np.r_[a * size + b, b * size + a], np.r_[share, 1 - share], size**2).reshape(size, -1)
    played = wins + wins.T
    league = leagues(played)
    fit = fit_ratings(a, b, share, group, size)
    rating, bounds = fit.value, fit.bounds().T
    league_pairs = np.bincount(league, played.sum(axis=1))
    league = np.argsort(np.argsort(-league_pairs, kind="stable"))[league]
    order = np.lexsort((-rating, league))
    return Ranking(
        origin_of(origin for j, _ in games for origin in j.origins),
        len(games),
        [
            Rating(
                str(names[i]),
                float(rating[i]),
                as_interval(bounds[i]),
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


def leagues(met: Array) -> Array:
    """For each tracker, the first of those that it is linked to by a chain of meetings."""
    linked = (met + np.eye(len(met)) > 0).astype(float)
    for _ in range(len(met).bit_length()):
        linked = np.minimum(linked @ linked, 1)
    return linked.argmax(axis=1)


def fit_ratings(a: Array, b: Array, share: Array, group: Array, size: int) -> Jackknife:
    """The ratings of `size` trackers, from each pair's two trackers, the share that a won, and its group."""
    wins = np.bincount(np.r_[a * size + b, b * size + a], np.r_[share, 1 - share], size**2).reshape(size, -1)
    played, strength = wins + wins.T, np.zeros(size)
    for _ in range(100):  # Newton's method.
        chance = expit(strength[:, None] - strength)
        weight = played * chance * (1 - chance)
        covariance = np.linalg.inv(np.diag(weight.sum(axis=1) + PRIOR) - weight)
        step = covariance @ ((wins - played * chance).sum(axis=1) - PRIOR * strength)
        strength += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-8:
            break
    # A league's mean is fixed by definition, so only differences from it are uncertain.
    together = leagues(played)[:, None] == leagues(played)
    covariance -= together / together.sum(axis=1) / PRIOR
    groups, surprise = group.max() + 1, share - chance[a, b]
    cells = np.r_[a, b] * groups + np.r_[group, group]
    pull = np.bincount(cells, np.r_[surprise, -surprise], size * groups).reshape(size, -1)
    pairs = np.bincount(cells, minlength=size * groups).reshape(size, -1)
    totals = pairs.sum(axis=1, keepdims=True)
    influence = covariance @ (pull * totals / np.maximum(totals - pairs, 1))
    # Groups that happen to agree prove no more than independent pairs would.
    least = np.sqrt(np.maximum(np.diag(covariance) - (influence**2).sum(axis=1), 0))
    return Jackknife.of(_CENTRE + _POINTS * strength, _POINTS * influence, pairs, least=_POINTS * least)
