"""What a file or folder offers to an import, checked before the workspace is changed."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from db.pairs import Candidate
from humanscore.datasets.pair_lookup import Named
from humanscore.datasets.rows import LabelRow, Problems
from rollouts.readers.options import AS_FOUND, ReadOptions
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError


@dataclass
class Incoming:
    """Labels, and what they need.

    `pairs` are rows of which only the pair matters. `files` are the rollout files that the study lacks, in
    the order to add them, and `names` holds the names to give a file in place of its own.
    """

    problems: Problems
    rows: list[LabelRow] = field(default_factory=list)
    pairs: list[LabelRow] = field(default_factory=list)
    files: dict[Path, Named] = field(default_factory=dict)
    names: dict[Path, dict[str, str]] = field(default_factory=dict)
    options: ReadOptions = AS_FOUND
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)

    def survey(self, paths: Iterable[Path]) -> dict[Path, Named]:
        """Read these rollout files without storing them. A bad one refuses the import."""
        from rollouts.utils.parallel import parallel_map
        from rollouts.utils.progress import progress

        paths = list(dict.fromkeys(paths))
        results = parallel_map(partial(_describe, self.names, self.options), paths, quick=True)
        found = {}
        for path, result in progress(results, "Checking rollouts", len(paths)):
            if isinstance(result, HumanScoreError):
                self.problems.add("rollout", result)
            else:
                found[path] = result
        self.problems.check()
        return found


def read_as(names: Mapping[Path, Mapping[str, str]], path: Path, options: ReadOptions) -> Rollout:
    """Read a rollout file, under the names listed for it if there are any."""
    from rollouts.files import read_rollout

    return replace(read_rollout(path, options), **names.get(path, {}))  # type: ignore[arg-type]


def _describe(names: Mapping[Path, Mapping[str, str]], options: ReadOptions, path: Path) -> Named:
    found = read_as(names, path, options)
    if not found.tracker:
        raise HumanScoreError(f"{path}: nothing says which tracker made it. Restore its .meta.json.")
    unstored = Candidate(0, 0, found.tracker, found.content_id, found.frames, found.recorded, False, False)
    return Named(found.motion, found.family, unstored)
