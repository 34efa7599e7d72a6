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


def parallel_batches(
    function: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item], size: int, workers: Workers
) -> Iterator[tuple[Item, Result | HumanScoreError]]:
    """As a quick `parallel_map`, for a function that takes up to `size` items and gives a result for each.

    The items of a refused batch are tried one by one, to find those at fault.
    """
    size = min(size, 1 + len(items) // 16)
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    for batch, results in parallel_map(partial(_each_result, function), batches, workers, quick=True):
        yield from zip(
            batch, [results] * len(batch) if isinstance(results, Exception) else results, strict=True
        )


def _each_result(
    function: Callable[[Sequence[Item]], Sequence[Result]], batch: Sequence[Item]
) -> Sequence[Result | HumanScoreError]:
    try:
        return function(batch)
    except HumanScoreError as error:
        return [error] if len(batch) == 1 else [_each_result(function, [item])[0] for item in batch]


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
