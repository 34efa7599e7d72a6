"""Growing a study's pool of pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from random import Random

from annotate.sampling import propose_pairs
from db.counts import count_pairs
from db.pairs import ensure_pairs
from db.workspace import Workspace
from humanscore.results.result import Result
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_choice, check_range
from rollouts.utils.wording import counted


@dataclass(frozen=True)
class PairResult(Result):
    """How many pairs were `asked` for and `added`, and the pool's `total`."""

    asked: int
    added: int
    total: int

    def sections(self) -> Iterator[str]:
        rest = "" if self.added == self.asked else " These rollouts offer no more."
        yield f"Added {counted(self.added, 'pair')}; the pool has {self.total:,}.{rest}"


def add_pairs(workspace: Workspace, count: int, strategy: str, seed: int) -> PairResult:
    """Add pairs by either strategy. A pool that stays empty is an error."""
    check_range("--count", count, 1)
    check_choice("--strategy", strategy, ("balanced", "uncertain"))
    if strategy == "uncertain":
        from humanscore.study.uncertain_pairs import add_uncertain_pairs

        added = add_uncertain_pairs(workspace, count, seed)
    else:
        added = add_balanced_pairs(workspace, count, seed)
    with workspace.read() as connection:
        total = count_pairs(connection)
    if not total:
        raise HumanScoreError(
            "Nothing to pair. A pair needs two trackers' rollouts of one motion: the same file name and the "
            "same reference, at least 1 s long, and not a benchmark motion."
        )
    return PairResult(count, added, total)


def add_balanced_pairs(workspace: Workspace, count: int, seed: int = 0) -> int:
    """Add up to `count` pairs, and return how many there were to add."""
    with workspace.read() as connection:
        proposals = propose_pairs(connection, Random(seed))
    chosen = [proposal.pair for proposal in islice(proposals, count)]
    with workspace.write() as connection:
        ensure_pairs(connection, chosen)
    return len(chosen)
