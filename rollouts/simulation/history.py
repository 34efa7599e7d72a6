"""The last few rows that a policy has seen."""

from collections.abc import Sequence

import numpy as np

from rollouts.robots.rotations import Array


class History:
    """Rows of terms with these `widths`, of which each term keeps its number of `lengths`.

    Each term's steps lie together, with the newest last. Before the first row, the terms marked in
    `repeated` hold their first value, and the others zeros.
    """

    def __init__(self, widths: Sequence[int], lengths: Sequence[int], repeated: Sequence[bool]) -> None:
        self._rows = np.zeros((max(lengths), sum(widths)), np.float32)
        terms = np.split(np.arange(self._rows.size).reshape(self._rows.shape), np.cumsum(widths)[:-1], axis=1)
        self._layout = np.concatenate([term[-n:].ravel() for term, n in zip(terms, lengths, strict=True)])
        self._repeated: Array | None = np.repeat(repeated, widths)

    def after(self, row: Array) -> Array:
        """Add a row, and return the history that ends with it."""
        rows = self._rows
        if self._repeated is not None:
            rows[:], self._repeated = np.where(self._repeated, row, 0), None
        rows[:-1] = rows[1:]
        rows[-1] = row
        return rows.take(self._layout)
