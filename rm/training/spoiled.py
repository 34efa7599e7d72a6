"""Honest clips beside spoiled copies of them. They are made when needed, and are never stored."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from rm.features.tokens import Recipe, encode_all
from rm.inference import window_rewards
from rm.network import RewardNetwork
from rollouts.clips import Clip
from rollouts.robots.rotations import Array
from rollouts.spoiling import IMPOSSIBLE, KINDS, as_played, is_spoilable, plainly_worse_copy

_TRIES = 4


class Spoiling(NamedTuple):
    """A kind of copy, made from the honest rollout or from its reference."""

    kind: str
    from_reference: bool = False


SPOILINGS = (*map(Spoiling, KINDS), *(Spoiling(kind, True) for kind in IMPOSSIBLE))


class SpoiledPairs(NamedTuple):
    """`tokens` and `frames` are the `clips`' and then the copies'. `originals` has each copy's clip."""

    clips: list[Clip]
    tokens: list[Array]
    frames: list[int]
    originals: Array
    spoilings: list[Spoiling]

    def rewards(self, network: RewardNetwork) -> Array:
        """The clips and then the copies x members."""
        return window_rewards(network, self.tokens, self.frames)


def spoiled_pairs(
    clips: Sequence[Clip],
    recipe: Recipe,
    count: int,
    most_clips: int,
    seed: int,
) -> SpoiledPairs:
    """Up to `count` copies, with the kinds in turn, of up to `most_clips` clips that stay upright."""
    rng = np.random.default_rng([seed, len(clips)])
    drawn = ((clips[index], clips[index].load(level=recipe.levels)) for index in rng.permutation(len(clips)))
    upright = ((clip, as_played(window)) for clip, window in drawn if is_spoilable(window))
    honest = dict(islice(upright, most_clips))
    windows, originals, made = list(honest.values()), [], []
    for spoiling in islice(cycle(SPOILINGS), count if honest else 0):
        kind, from_reference = spoiling
        for index in rng.integers(len(honest), size=_TRIES):
            if copy := plainly_worse_copy(
                windows[index], kind, rng.random(), rng, from_reference=from_reference
            ):
                windows.append(copy)
                originals.append(index)
                made.append(spoiling)
                break
    frames = [window.recorded for window in windows]
    return SpoiledPairs(
        list(honest), encode_all(windows, recipe), frames, np.array(originals, dtype=int), made
    )
