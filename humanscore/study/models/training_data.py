"""A study's labels as the plain data that a model learns from."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from db.groups import Group, source_groups
from db.judgments import Judgment, judgments
from db.learnt_labels import learnt_labels
from db.verdicts import LabelSelection, origin_of
from db.workspace import Workspace
from humanscore.study.groups import ensure_splits
from rm.features.cache import Features, View
from rm.features.tokens import Recipe
from rm.training.comparisons import Comparison, in_split
from rm.training.split import SPLITS
from rollouts.duplicates import source_key
from rollouts.g1 import WINDOW
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import EVERY_CORE, Workers

FEWEST_PAIRS = 20
FEWEST_GROUPS = len(SPLITS)


@dataclass(frozen=True)
class TrainingData:
    """Labelled pairs. `split` names the motions of the labelled groups in train, validation and test."""

    comparisons: list[Comparison]
    split: dict[str, list[str]]
    label_origin: str
    learnt_labels: set[str]

    @property
    def digest(self) -> str:
        """Changes whenever what a model would learn from does."""
        learnt = in_split(self.comparisons, "train", "validation")
        return hashlib.sha256(
            repr([(pair.key, pair.split, pair.verdicts, pair.voters) for pair in learnt]).encode()
        ).hexdigest()


def training_data(
    workspace: Workspace, labels: LabelSelection, seen: Collection[str] = (), learnt: Collection[str] = ()
) -> TrainingData:
    """Read the labels that count, and put each labelled source group in a split if it is in none.

    For a model that has `seen` some motions before, those are not tested on. Validation pairs of the motions
    that it `learnt` from become train pairs.
    """
    with workspace.read() as connection:
        found, groups = _usable(judgments(connection, labels)), source_groups(connection)
        digests = learnt_labels(connection, labels)
        if len(found) < FEWEST_PAIRS or len({each.pair.source_group for each in found}) < FEWEST_GROUPS:
            raise _too_few(found, labels, len(_usable(judgments(connection, "all"))))
    if unplaced := {each.pair.source_group for each in found if each.pair.split is None}:
        with workspace.write() as connection:
            ensure_splits(connection, unplaced, never_test=groups_with(groups, seen))
            found, groups = _usable(judgments(connection, labels)), source_groups(connection)
            digests = learnt_labels(connection, labels)
    untestable, known = groups_with(groups, seen), groups_with(groups, learnt)
    comparisons = [
        replace(pair, split="train") if pair.split == "validation" and pair.group in known else pair
        for pair in (_comparison(workspace, each) for each in found if each.pair.split)
        if not (pair.split == "test" and pair.group in untestable)
    ]
    motions: dict[str, set[str]] = {split: set() for split in SPLITS}
    for group, split in {(pair.group, pair.split) for pair in comparisons}:
        motions[split].update(groups[group].motions)
    if empty := [split for split in ("train", "validation") if not motions[split]]:
        but = ", but for motions that the parent model learnt from" * bool(known and motions["train"])
        raise HumanScoreError(
            f"No labelled pair is in the {empty[0]} split{but}. Label pairs of more motions: "
            "`humanscore pair` adds them and `humanscore serve` shows them."
        )
    return TrainingData(
        comparisons,
        {split: sorted(names) for split, names in motions.items()},
        origin_of(origin for each in found for origin in each.origins),
        digests,
    )


def groups_with(groups: Mapping[int, Group], motions: Iterable[str]) -> set[int]:
    """The source groups that hold a motion with one of these names, or a mirrored copy's."""
    keys = set(map(source_key, motions))
    return {key for key, group in groups.items() if not keys.isdisjoint(map(source_key, group.motions))}


def prepared_features(
    workspace: Workspace,
    recipe: Recipe,
    comparisons: Sequence[Comparison],
    views: Iterable[View],
    workers: Workers = EVERY_CORE,
) -> Features:
    """Features of these views of the comparisons' clips. A refused clip is named by tracker and motion."""
    features = Features(workspace.features, recipe)
    for clip, error in features.prepare(views, workers):
        pair = next(pair for pair in comparisons if clip in (pair.a, pair.b))
        raise HumanScoreError(f"Tracker {pair.trackers[clip == pair.b]!r} on motion {pair.motion!r}: {error}")
    return features


def pairs_by_split(comparisons: Iterable[Comparison]) -> dict[str, int]:
    """How many labelled pairs each split has."""
    counts = Counter(pair.split for pair in comparisons)
    return {split: counts[split] for split in SPLITS}


def _usable(found: list[Judgment]) -> list[Judgment]:
    return [each for each in found if each.consensus != "cannot_compare"]


def _too_few(found: list[Judgment], labels: LabelSelection, of_any_origin: int) -> HumanScoreError:
    kind = "" if labels == "all" else f"{labels} "
    groups = len({each.pair.source_group for each in found})
    others, labeller = "", "judge" if labels == "scripted" else "serve"
    if of_any_origin > len(found):
        other = "scripted" if labels == "human" else "human"
        others = (
            f" Another {of_any_origin - len(found):,} pairs have {other} labels: "
            f"use them with --labels {other} or --labels all."
        )
    return HumanScoreError(
        f"Too few labels. Training needs {kind}labels on at least {FEWEST_PAIRS} pairs from {FEWEST_GROUPS} "
        f"source motions, and has {len(found):,} from {groups}. "
        f"Label more with `humanscore {labeller}`.{others}"
    )


def _comparison(workspace: Workspace, judgment: Judgment) -> Comparison:
    pair = judgment.pair
    if pair.end_frame - pair.start_frame > WINDOW:
        raise HumanScoreError(
            f"Pair {pair.pair_id} of {pair.motion!r} is longer than a window, {WINDOW} frames."
        )
    return Comparison(
        *workspace.clips(pair),
        verdicts=judgment.verdicts,
        votes=judgment.votes,
        consensus=judgment.consensus,
        family=pair.family,
        group=pair.source_group,
        split=pair.split,
        motion=pair.motion,
        trackers=(pair.tracker_a, pair.tracker_b),
        pair_id=pair.pair_id,
        key=pair.key,
        voters=judgment.voters,
    )
