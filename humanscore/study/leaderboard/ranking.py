"""The ranking that the labels themselves give: Bradley-Terry ratings and a win matrix."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from db.verdicts import origin_of
from rollouts.robots.rotations import Array
from rollouts.utils.statistics import Interval, Jackknife, as_interval

PRIOR = 0.1
"""The precision of a normal prior on strengths. It keeps a tracker that never loses at a finite rating."""

_CENTRE, _POINTS = 1000, 400 / np.log(10)
_JUDGED = np.dtype(
    [("rollout_a", int), ("rollout_b", int), ("share", float), ("scripted", bool), ("human", bool)]
)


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
    """Ratings, best first. `wins[x][y]` is the share of their pairs that x won, a tie counting half.

    A tracker that lacks motions was spared their pairs, so it comes after those that lack none.
    """

    label_origin: str
    pairs: int
    ratings: list[Rating]
    wins: dict[str, dict[str, float | None]]

    @property
    def has_leagues(self) -> bool:
        """Whether some trackers were never compared with the others, even indirectly."""
        return len({rated.league for rated in self.ratings}) > 1


def judged_pairs(labels: Array) -> Array:
    """One row a pair from `label_table`: its latest ruling, or else the mean `share` of its votes.

    `scripted` and `human` say which origins its labels have. Pairs with no answer are left out.
    """
    _, first, pair = np.unique(labels["pair_id"], return_index=True, return_inverse=True)
    ruling = np.full(len(first), -1)
    np.maximum.at(ruling, pair[labels["ruling"]], np.flatnonzero(labels["ruling"]))
    counts = ((ruling[pair] < 0) | (ruling[pair] == np.arange(len(pair)))) & ~np.isnan(labels["share"])
    share, votes, scripted, human = (
        np.bincount(pair, values, len(first))
        for values in (np.where(counts, labels["share"], 0), counts, labels["scripted"], ~labels["scripted"])
    )
    both = [labels[name][first] for name in ("rollout_a", "rollout_b")]
    columns = [*both, share / np.maximum(votes, 1), scripted > 0, human > 0]
    return np.rec.fromarrays(columns, _JUDGED)[votes > 0]


def rank_by_labels(
    trackers: Sequence[str], a: Array, b: Array, judged: Array, groups: Array, lacking: Collection[str] = ()
) -> Ranking | None:
    """Fit ratings to `judged_pairs`, given each one's two places among `trackers` and its source group."""
    if not len(judged):
        return None
    rated, players = np.unique([a, b], return_inverse=True)
    names, group = [trackers[index] for index in rated], np.unique(groups, return_inverse=True)[1]
    (a, b), size, share = players.reshape(2, -1), len(names), judged["share"]
    wins = _wins(a, b, share, size)
    played = wins + wins.T
    league = leagues(played)
    fit = fit_ratings(a, b, share, group, size)
    rating, bounds = fit.value, fit.bounds().T
    league_pairs = np.bincount(league, played.sum(axis=1))
    league = np.argsort(np.argsort(-league_pairs, kind="stable"))[league]
    order = np.lexsort((-rating, np.isin(names, list(lacking)), league))
    return Ranking(
        origin_of(origin for origin in ("human", "scripted") if judged[origin].any()),
        len(judged),
        [
            Rating(
                names[i],
                float(rating[i]),
                as_interval(bounds[i]),
                round(played[i].sum()),
                int(league[i]) + 1,
            )
            for i in order
        ],
        {
            names[i]: {names[j]: float(wins[i, j] / played[i, j]) if played[i, j] else None for j in order}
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
    wins = _wins(a, b, share, size)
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


def _wins(a: Array, b: Array, share: Array, size: int) -> Array:
    return np.bincount(np.r_[a * size + b, b * size + a], np.r_[share, 1 - share], size**2).reshape(size, -1)
