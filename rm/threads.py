"""Using a CPU's cores for work that is made of many short torch operations."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

_MOST_THREADS = 4
"""More would only wait for Python's lock, each holding a pass in memory."""


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread: short operations are slower when shared, above all on busy cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def map_on_threads(function: Callable[[int], torch.Tensor], items: Sequence[int]) -> list[torch.Tensor]:
    """Give each of torch's threads whole items, in place of a share of every operation."""
    threads = min(torch.get_num_threads(), len(items), _MOST_THREADS)
    with one_thread():
        if threads == 1:
            return list(map(function, items))
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            return list(pool.map(function, items))
