"""Choosing, among proposed pairs, those that an ensemble would learn most from."""

import heapq
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import entr, expit

from rollouts.robots.rotations import Array

REPEAT_DISCOUNT = 0.5
"""A pair's worth is multiplied by this for each chosen pair that already shows one of its clips."""


def information(log_odds: Array) -> Array:
    """What a label would tell, in nats, from pairs x members of log-odds that the first candidate wins.

    It is the ensemble's doubt less its members' own, so it is small both where all members agree on a winner
    and where all agree on a toss-up, in which case a label would be noise.
    """
    chance = expit(log_odds)
    return _entropy(chance.mean(axis=1)) - _entropy(chance).mean(axis=1)


def most_informative(worth: Array, clips: Sequence[Sequence[Hashable]], count: int) -> list[int]:
    """The indices of up to `count` pairs, best first. Those that share a clip teach much the same."""
    shown: Counter[Hashable] = Counter()
    waiting = [(-value, index, 0) for index, value in enumerate(np.maximum(worth, 0))]
    heapq.heapify(waiting)
    chosen: list[int] = []
    while waiting and len(chosen) < count:
        value, index, counted = heapq.heappop(waiting)
        repeats = sum(shown[clip] for clip in clips[index])
        if repeats > counted:
            heapq.heappush(waiting, (value * REPEAT_DISCOUNT ** (repeats - counted), index, repeats))
        else:
            chosen.append(index)
            shown.update(clips[index])
    return chosen


def _entropy(chance: Array) -> Array:
    return entr(chance) + entr(1 - chance)
