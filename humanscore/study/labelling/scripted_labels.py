"""Labelling a study's pairs with a scripted judge."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from random import Random

from db.labels import NewLabel, add_labels, ensure_annotators, pairs_labelled_by
from db.pairs import pairs_in_use
from db.workspace import Workspace
from humanscore.results.result import Result
from rm.evaluation.judges import DEFAULT_JUDGE, check_judge, noisy_verdict, utility
from rollouts.clips import Clip
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_range
from rollouts.utils.parallel import parallel_map
from rollouts.utils.progress import progress
from rollouts.utils.public import spelt
from rollouts.utils.wording import counted


@dataclass(frozen=True)
class JudgeResult(Result):
    """How many scripted labels were added."""

    added: int

    def sections(self) -> Iterator[str]:
        rest = (
            ""
            if self.added
            else " This judge and seed have labelled every pair; `humanscore pair` adds more."
        )
        yield spelt(f"Added {counted(self.added, 'scripted label')}.{rest}")


def add_scripted_labels(
    workspace: Workspace, judge: str = DEFAULT_JUDGE, seed: int = 0, count: int | None = None
) -> int:
    """Label the oldest `count` pairs (default: all) that this judge has not, and return how many.

    Each judge and seed is one annotator, `scripted-JUDGE-SEED`, so a second seed gives a second opinion.
    """
    check_judge(judge)
    check_range("--count", count, 1)
    name = f"scripted-{judge}-{seed}"
    with workspace.read() as connection:
        done = pairs_labelled_by(connection, name)
        waiting = [pair for pair in pairs_in_use(connection) if pair.pair_id not in done][:count]
    utilities = _utilities([clip for pair in waiting for clip in workspace.clips(pair)], judge)
    answers = {}
    for pair in waiting:
        rng, (a, b) = Random(f"{name}{pair.key}"), workspace.clips(pair)
        answers[pair.pair_id] = noisy_verdict(utilities[a], utilities[b], rng), rng.random() < 0.5
    if not answers:
        return 0
    with workspace.write() as connection:
        annotator, done = ensure_annotators(connection, [name])[name], pairs_labelled_by(connection, name)
        new = [
            NewLabel(pair_id, annotator, verdict, swapped, "scripted")
            for pair_id, (verdict, swapped) in answers.items()
            if pair_id not in done
        ]
        add_labels(connection, new)
    return len(new)


def _utilities(clips: list[Clip], judge: str) -> dict[Clip, float]:
    clips = list(dict.fromkeys(clips))
    found = {}
    for clip, value in progress(
        parallel_map(partial(_judge, judge), clips, quick=True), "Judging", len(clips)
    ):
        if isinstance(value, HumanScoreError):
            raise value
        found[clip] = value
    return found


def _judge(judge: str, clip: Clip) -> float:
    return utility(clip.load(level=True), judge)
