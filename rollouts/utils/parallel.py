"""One parallel map, over local processes or a Ray cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from rollouts.utils.errors import HumanScoreError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """Where work runs: on `jobs` local processes (default: every core), or on the Ray cluster at `ray`."""

    jobs: int | None = None
    ray: str | None = None


EVERY_CORE = Workers()
THIS_PROCESS = Workers(jobs=1)


def workers_for_files(jobs: int | None, files: Sequence[Path]) -> Workers:
    """For quick work on each file: `jobs` processes if given, else this one unless there is much to read."""
    if not jobs and len(files) < 400 and sum(file.stat().st_size for file in files if file.exists()) < 40e6:
        return THIS_PROCESS
    return Workers(jobs)


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], workers: Workers = EVERY_CORE
) -> Iterator[tuple[Item, Result | HumanScoreError]]:
    """Yield each item with its result, in order. A refused item yields its error and stops nothing.

    Paths in `items` must be absolute, and `function` safe to repeat: Ray reruns the work of a lost node.
    """
    attempt = partial(_attempt, function)
    results: Iterator[Result | HumanScoreError]
    if workers.ray:
        from rollouts.utils.cluster import cluster_map

        results = cluster_map(attempt, items, workers.ray)
    elif workers.jobs == 1 or len(items) < 2:
        results = map(attempt, items)
    else:
        from joblib import Parallel, cpu_count, delayed

        pool = Parallel(min(workers.jobs or cpu_count(), len(items)), return_as="generator")
        results = pool(delayed(attempt)(item) for item in items)
    yield from zip(items, results, strict=True)


def _attempt(function: Callable[[Item], Result], item: Item) -> Result | HumanScoreError:
    try:
        return function(item)
    except HumanScoreError as error:
        return error
