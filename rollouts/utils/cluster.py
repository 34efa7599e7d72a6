"""The parallel map's Ray back end."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from rollouts.utils.errors import HumanScoreError

Item = TypeVar("Item")
Result = TypeVar("Result")

_RETRIES = 8
_TASKS_PER_CORE = 8
_LARGEST_BATCH = 16


def cluster_map(function: Callable[[Item], Result], items: Sequence[Item], address: str) -> Iterator[Result]:
    """Results in order. Work on a node that dies is run again on another."""
    ray = _connect(address)
    ahead = _TASKS_PER_CORE * max(1, int(ray.cluster_resources().get("CPU", 1)))
    size = min(_LARGEST_BATCH, max(1, len(items) // (4 * ahead)))
    task = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")(_run_batch)
    shared = ray.put(function)
    pending: deque[Any] = deque()
    try:
        for start in range(0, len(items), size):
            pending.append(task.remote(shared, items[start : start + size]))
            if len(pending) >= ahead:
                yield from ray.get(pending.popleft())
        while pending:
            yield from ray.get(pending.popleft())
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise HumanScoreError(
            f"The Ray cluster at {address} could not finish: {cause} Every node "
            "needs this version of humanscore and the same shared folders. Finished work is kept."
        ) from error
    finally:
        for unwanted in pending:
            ray.cancel(unwanted)


def _run_batch(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return [function(item) for item in items]


def _connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise HumanScoreError("--ray needs the extra: pip install '.[ray]'") from error
    if not ray.is_initialized():
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise HumanScoreError(f"No Ray cluster answers at {address}: {error}") from error
    return ray
