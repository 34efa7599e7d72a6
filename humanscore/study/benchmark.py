"""Marking benchmark test motions, which never enter pairs or training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from db.benchmark import change_benchmark
from db.counts import count_contents
from db.workspace import Workspace
from humanscore.results.result import Result
from rollouts.motions import SUFFIXES, motion_names, read_motion_list
from rollouts.utils.wording import counted


@dataclass(frozen=True)
class BenchmarkResult(Result):
    """How many of the study's `motions` are `marked` now."""

    marked: int
    motions: int
    warnings: list[str]

    def sections(self) -> Iterator[str]:
        yield f"{self.marked:,} of {counted(self.motions, 'motion')} are kept for the benchmark."


def mark_motions(workspace: Workspace, given: Sequence[str | PathLike[str]], unmark: bool) -> BenchmarkResult:
    """Mark or unmark motions given by name, by file or in a JSON list."""
    names = []
    for path in map(Path, given):
        if path.suffix.lower() == ".json":
            names += [listed.name for listed in read_motion_list(path)]
        else:
            names += motion_names(path) or [path.stem if path.suffix.lower() in SUFFIXES else path.name]
    with workspace.write() as connection:
        unknown = change_benchmark(connection, names, listed=not unmark)
        counts = count_contents(connection)
    later = "" if unmark else " Such a motion is marked if it is added later."
    warnings = [
        f"{counted(len(unknown), 'name')} matched no motion, such as {name!r}.{later}" for name in unknown[:1]
    ]
    return BenchmarkResult(counts["benchmark_motions"], counts["motions"], warnings)
