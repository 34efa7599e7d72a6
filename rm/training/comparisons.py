"""Labelled pairs as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass

from rollouts.clips import Clip


@dataclass(frozen=True)
class Comparison:
    """Two clips and what was said of them.

    `verdicts` are those that count, and `consensus` their one answer, if any. `votes` are the annotators'
    own, which differ after a ruling. `group` is the motion's source group and `split` that group's split.
    `voters` names who gave each of `verdicts`, and is empty after a ruling.
    """

    a: Clip
    b: Clip
    verdicts: tuple[str, ...]
    votes: tuple[str, ...]
    consensus: str | None
    family: str
    group: int
    split: str
    motion: str
    trackers: tuple[str, str]
    pair_id: int
    key: str
    voters: tuple[str, ...] = ()

    @property
    def strict(self) -> bool:
        """Whether the consensus names a winner."""
        return self.consensus in ("a", "b")


def in_split(comparisons: Iterable[Comparison], *splits: str) -> list[Comparison]:
    """Those in any of these splits."""
    return [comparison for comparison in comparisons if comparison.split in splits]


def clips_of(comparisons: Iterable[Comparison]) -> list[Clip]:
    """Their clips, each once."""
    return list(dict.fromkeys(clip for comparison in comparisons for clip in (comparison.a, comparison.b)))
