"""Making pairs with a known answer: a rollout against a spoiled copy of it, or a researcher's gold pair."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import numpy as np
from numpy.random import Generator
from sqlalchemy import Row

from annotate.recruiting.checks import Check, gold_pairs
from db.pairs import pairs_in_use
from db.workspace import Workspace
from rollouts.clips import store
from rollouts.rollout import Rollout
from rollouts.spoiling import is_spoilable, plainly_worse_copy
from rollouts.utils.errors import HumanScoreError

_FAULTS = {
    "limb_trembling": "The other one shakes an arm or a leg. A steady robot wins.",
    "frozen": "The other one stops moving. A robot that does the motion wins, however calm the other looks.",
    "sliding": "The other one slides over the floor. Its feet should stay where they are put.",
    "floating": "The other one floats above the floor.",
    "limb_astray": "The other one holds an arm or a leg far from where the see-through figure has it.",
    "hopping": "The other one bounces, and the see-through figure does not.",
}
"""Those that need no practised eye, each with its explanation. The first three teach the guide."""
_SIZE = 0.9
_LIVELY = 0.25
"""A frozen robot is plainly wrong only if some joint should swing with this spread, in radians."""
_TRIES = 40


def spoiled_checks(workspace: Workspace, kinds: Sequence[str]) -> list[Check]:
    """A check for each of `kinds`, from windows of the pool's pairs, so that they are as long as those.

    The same pool gives the same checks, so a second link needs no new videos.
    """
    with workspace.read() as connection:
        pool = pairs_in_use(connection)
    rng, made = np.random.default_rng(0), list[Check]()
    drawn = islice(cycle(rng.permutation(len(pool))), _TRIES * len(kinds))
    for tries, index in enumerate(drawn):
        if len(made) == len(kinds):
            break
        rollout = replace(min((clip.load() for clip in workspace.clips(pool[index])), key=_error), signals={})
        fault = list(_FAULTS)[(len(made) + (tries - len(made)) // 5) % len(_FAULTS)]
        if fault == "frozen" and rollout.qpos[:, 7:].std(axis=0).max(initial=0) < _LIVELY:
            continue
        if copy := plainly_worse_copy(rollout, fault, _SIZE, rng):
            made.append(_store(workspace, pool[index], rollout, copy, _FAULTS[fault], rng))
    if len(made) < len(kinds):
        raise HumanScoreError(
            "Checks are made from clips in which the robot stays up for a second or more, and this pool has "
            "too few. Use gold pairs with --gold, or do without checks: --no-practice --attention 0."
        )
    return made


def gold_checks(workspace: Workspace, kinds: Sequence[str]) -> list[Check]:
    """Gold pairs with a winner, as they stand now. A ruling's note is its explanation."""
    with workspace.read() as connection:
        golds = gold_pairs(connection)
    needed = len(kinds) - max(kinds.count("attention") - 1, 0)
    if len(golds) < needed:
        raise HumanScoreError(
            f"This link needs {needed} gold pairs with a winner, and the study has {len(golds)}. "
            "Mark more on the Review page, or use spoiled copies."
        )
    return golds[: len(kinds)]


def _error(rollout: Rollout) -> float:
    """The closer of a pair is the one to spoil, so that "both bad" is no fair answer."""
    if not is_spoilable(rollout):
        return np.inf
    return float(np.abs(rollout.qpos[:, 7:] - rollout.ref_qpos[: rollout.recorded, 7:]).mean())


def _store(
    workspace: Workspace, pair: Row[Any], honest: Rollout, spoiled: Rollout, explanation: str, rng: Generator
) -> Check:
    """The files get no row in `rollouts`, so nothing else finds them."""
    verdict = "ab"[rng.integers(2)]
    a, b = (
        store(each, workspace.rollouts).stem for each in (honest, spoiled)[:: 1 if verdict == "a" else -1]
    )
    key = hashlib.sha256(f"{a}{b}".encode()).hexdigest()[:32]
    return Check(pair.pair_id, key, a, b, 0, honest.frames, verdict, explanation)
