"""How many more labels or motions would narrow the align rate's interval to ±0.03.

The test pairs are multiplied until the report's own interval is that narrow.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rm.evaluation.align import hits
from rm.evaluation.validation import strict_test_pairs
from rm.training.comparisons import Comparison
from rollouts.robots.rotations import Array
from rollouts.utils.statistics import Interval, Sums, share_interval

HALF_WIDTH = 0.03
_FACTORS = np.unique(np.geomspace(1, 300, 48).round().astype(int))


def still_needed(comparisons: Sequence[Comparison], gaps: Array) -> dict[str, int | None] | None:
    """From a model's gaps on the strict test pairs. None where those give no interval to go by.

    `labels` is on the present motions, and None where they are too few or differ too much for any number to
    do. The other way is more `motions`, labelled as the present ones are, with `labels_on_new_motions`.
    """
    test = strict_test_pairs(comparisons)
    values, groups = hits(test, gaps), np.unique([pair.group for pair in test], return_inverse=True)[1]
    if len(set(groups)) < 2:
        return None
    _, family, sizes = np.unique([pair.family for pair in test], return_inverse=True, return_counts=True)
    weights = 1 / sizes[family]
    sums = Sums.of(values, groups, weights)
    # The share of the scatter between motions that comes from drawing their pairs, and that labels remove.
    of_pairs = (Sums.of(values, None, weights).influence ** 2).sum()
    removable = min(of_pairs / max((sums.influence**2).sum(), 1e-12), 1)

    def more_labels(times: int) -> Interval | None:
        settled = sums.mean + (values - sums.mean) * math.sqrt(1 - removable * (1 - 1 / times))
        return share_interval(np.tile(settled, times), np.tile(groups, times), np.tile(weights, times))

    def more_motions(times: int) -> Interval | None:
        copies = groups + (groups.max() + 1) * np.arange(times)[:, None]
        return share_interval(np.tile(values, times), copies.ravel(), np.tile(weights, times))

    labels, motions = _growth(more_labels), _growth(more_motions)
    if motions is None:
        return None
    return {
        "labels": None if labels is None else math.ceil(labels * len(comparisons)),
        "motions": math.ceil(motions * len({pair.group for pair in comparisons})),
        "labels_on_new_motions": math.ceil(motions * len(comparisons)),
    }


def _growth(interval_at: Callable[[int], Interval | None]) -> float | None:
    """What must be added, as a multiple of what there is."""
    widths: list[float] = []
    for times in _FACTORS:
        low, high = interval_at(int(times)) or (0, 1)
        widths.append((high - low) / 2)
        if widths[-1] <= HALF_WIDTH:
            return float(np.interp(-HALF_WIDTH, -np.array(widths[-2:]), _FACTORS[: len(widths)][-2:])) - 1
    return None
