"""One parallel map, over local processes or a Ray cluster."""

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_range
from rollouts.utils.public import messages_as_written

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """Where work runs: on `jobs` local processes (default: every core), or on the Ray cluster at `ray`."""

    jobs: int | None = None
    ray: str | None = None

    def __post_init__(self) -> None:
        check_range("--jobs", self.jobs, 1)


EVERY_CORE = Workers()
THIS_PROCESS = Workers(jobs=1)


_SECONDS_WORTH_A_POOL = 4.0
"""Starting processes and importing in them takes about half of this."""


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    workers: Workers = EVERY_CORE,
    *,
    quick: bool = False,
) -> Iterator[tuple[Item, Result | HumanScoreError]]:
    """Yield each item with its result, in order. A refused item yields its error and stops nothing.

    `quick` says that an item usually takes milliseconds. Unless `workers` says where they run, such items
    start in this process, and move to a pool once their pace shows that the rest is worth one.
    For Ray, paths must be absolute and `function` safe to repeat, as the work of a lost node is run again.
    """
    attempt = partial(_attempt, function)
    if quick and workers == EVERY_CORE:
        items = items[(yield from _while_brief(attempt, items)) :]
    results: Iterator[Result | HumanScoreError]
    if workers.ray:
        from rollouts.utils.cluster import cluster_map

        results = cluster_map(attempt, items, workers.ray)
    elif workers.jobs == 1 or len(items) < 2:
        results = map(attempt, items)
    else:
        from joblib import Parallel, cpu_count, delayed

        pool = Parallel(min(workers.jobs or cpu_count(), len(items)), return_as="generator")
        results = pool(delayed(_in_folder)(Path.cwd(), attempt, item) for item in items)
    yield from zip(items, results, strict=True)


def _while_brief(
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[tuple[Item, Result], None, int]:
    """Work here until the rest is worth a pool, and return how many items were done."""
    spent = 0.0
    for done, item in enumerate(items):
        began = time.thread_time()
        result = function(item)
        spent += (time.thread_time() - began) * bool(done)  # The first item pays for imports.
        yield item, result
        if spent > _SECONDS_WORTH_A_POOL / 20 and spent / done * (len(items) - done) > _SECONDS_WORTH_A_POOL:
            return done + 1
    return len(items)


def _in_folder(folder: Path, function: Callable[[Item], Result], item: Item) -> Result:
    """Workers are reused, and the caller may have changed its working folder since they started."""
    os.chdir(folder)
    return function(item)


def _attempt(function: Callable[[Item], Result], item: Item) -> Result | HumanScoreError:
    try:
        with messages_as_written():
            return function(item)
    except HumanScoreError as error:
        return error
