"""Motions that a study keeps apart, though a leaderboard must take them as one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rollouts.g1 import FPS
from rollouts.robots.rotations import Array

Alike = Callable[[int, int], bool]
"""Whether the references of two rollouts, given by id, are of one motion."""


def stand_ins(
    motions: Array, rollouts: Array, own: Array, tracker: Array, alike: Alike
) -> tuple[Array, Array]:
    """For each rollout, the motion that it stands for, and whether it follows that motion's reference.

    Of motions with one name and family, the one that most trackers ran stands for all, or else the longest.
    It also stands for a copy that other trackers ran under another name.
    """
    live = np.flatnonzero(~rollouts["retired"])
    runs, example = np.bincount(own[live], minlength=len(motions)), np.zeros(len(motions), dtype=int)
    example[own[live]] = live
    stands_for, fits = np.arange(len(motions)), np.ones(len(motions), dtype=bool)

    def rivals(indices: Iterable[int]) -> tuple[int, dict[int, bool]]:
        theirs = {index: rollouts[example[index]] for index in indices if runs[index]}
        main = max(theirs, key=lambda i: (runs[i], min(theirs[i]["fps"], FPS), theirs[i]["frames"]))
        return main, {i: alike(int(theirs[main]["id"]), int(theirs[i]["id"])) for i in theirs if i != main}

    named, uses = defaultdict(list), Counter(motions["name"])
    for index in (index for index, name in enumerate(motions["name"]) if uses[name] > 1):
        named[motions["name"][index], motions["family"][index]].append(index)
    for indices in (indices for indices in named.values() if runs[indices].any()):
        stands_for[indices], others = rivals(indices)
        fits[list(others)] = list(others.values())
    for indices in _divided(stands_for[own], tracker, motions["source_group"]):
        if runs[indices].any():
            main, others = rivals(indices)
            for index in filter(others.get, others):
                stands_for[stands_for == index] = main
    return stands_for[own], fits[own]


def _divided(motion: Array, tracker: Array, groups: Array) -> Iterator[list[int]]:
    """A source group's motions that some tracker lacks, if no tracker ran two of them."""
    partial = np.bincount(motion)[motion] <= tracker.max()
    found = defaultdict(list)
    for run in zip(motion[partial].tolist(), tracker[partial].tolist(), strict=True):
        found[groups[run[0]]].append(run)
    for own in found.values():
        indices, trackers = map(set, zip(*own, strict=True))
        if len(indices) > 1 and len(trackers) == len(own):
            yield sorted(indices)


def lone_repeats(rollouts: Array, listed: Array, groups: Array, alike: Alike) -> Array:
    """Which motions only repeat one that several trackers ran once each. Arrays are trackers x motions.

    One tracker of three or more ran them. Where others have repeats too, they may have left these out.
    """
    runs, repeats = listed.sum(axis=0), np.zeros(len(groups), dtype=bool)
    if len(listed) < 3:
        return repeats
    for index in np.flatnonzero(runs == 1):
        ids = rollouts["id"][own := listed[:, index].argmax()]
        group = np.arange(*np.searchsorted(groups, [groups[index], groups[index] + 1]))
        shared = group[(runs[group] > 1) & listed[own, group]]
        repeats[index] = sum(alike(int(ids[index]), int(ids[other])) for other in shared) == 1
    return repeats
