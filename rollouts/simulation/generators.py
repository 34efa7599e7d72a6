"""The global random generators, which a user's tracker may draw from."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def seed_globals(rng: np.random.Generator) -> None:
    """Seed those of Python, NumPy and, if it is in use, torch."""
    random.seed(int(rng.integers(2**32)))
    np.random.seed(rng.integers(2**32))
    torch_seed = int(rng.integers(2**32))
    for generator in _torch_generators():
        generator.manual_seed(torch_seed)


@contextmanager
def globals_kept() -> Iterator[None]:
    """Leave those generators, and torch's number of threads, as they were before the block."""
    python, numpy = random.getstate(), np.random.get_state()
    states = [generator.get_state() for generator in _torch_generators()]
    threads = sys.modules["torch"].get_num_threads() if states else None
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        for index, generator in enumerate(_torch_generators()):
            if index < len(states):
                generator.set_state(states[index])
            else:  # It came to be during the block, and a new generator is unseeded.
                generator.seed()
        if threads:
            sys.modules["torch"].set_num_threads(threads)


def _torch_generators() -> list[Any]:
    torch = sys.modules.get("torch")
    return [torch.default_generator, *torch.cuda.default_generators] if torch else []
