"""What more labels would bring: the align rate from fewer, and how many a narrow interval needs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from rm.evaluation.align import Tally, hits
from rm.evaluation.validation import strict_test_pairs
from rm.features.cache import Features
from rm.model import Model
from rm.training.comparisons import Comparison, in_split
from rm.training.fault_fit import fault_path_gaps, fit_fault_path
from rm.training.loop import Run
from rm.training.trainer import examples_of, reward_gaps, seeded, train_network, untrained
from rollouts.robots.rotations import Array

HALF_WIDTH = 0.03
_FEWEST_PAIRS = 8
_Z = 1.96


def learning_curve(
    model: Model,
    comparisons: Sequence[Comparison],
    features: Features,
    weights: Mapping[str, float],
    run: Run,
) -> list[dict[str, Any]]:
    """The test align rate from ... a quarter, half and all of the train `pairs`, with its `interval`.

    A model with a fault path refits only that at each point, in a moment. Any other is trained anew.
    """
    if not (test := strict_test_pairs(comparisons)):
        return []
    tally, found = Tally(test), []
    for pairs, gaps in _refits(
        model, comparisons, features, weights, replace(run, log=None, checkpoint=None)
    ):
        rates = tally.rates(hits(test, gaps))
        found.append({"pairs": pairs, "align_rate": rates["align_rate"], "interval": rates["interval"]})
    return found


def _refits(
    model: Model,
    comparisons: Sequence[Comparison],
    features: Features,
    weights: Mapping[str, float],
    run: Run,
) -> Iterator[tuple[int, Array]]:
    settings, test = model.network.settings, strict_test_pairs(comparisons)
    train, validation = in_split(comparisons, "train"), in_split(comparisons, "validation")
    train = [train[index] for index in np.random.default_rng(run.seed).permutation(len(train))]
    quick = settings.fault_path and settings.curve_points
    with seeded(settings, run):
        start = untrained(train, features, settings) if quick else None
        for halvings in range(settings.curve_points, -1, -1):
            part = train[: len(train) >> halvings]
            examples = examples_of(part, features, settings, weights)
            if halvings and len(examples) < _FEWEST_PAIRS:
                continue
            if start:
                fit_fault_path(network := deepcopy(start), features, examples, run.seed)
                yield len(part), fault_path_gaps(network, features, test)
            elif halvings:
                network, calibration, *_ = train_network([*part, *validation], features, settings, run)
                yield (
                    len(part),
                    reward_gaps(replace(model, network=network, calibration=calibration), features, test),
                )
            else:
                yield len(part), reward_gaps(model, features, test)


def still_needed(rates: Mapping[str, Any], labelled_pairs: int, motions: int) -> dict[str, int | None] | None:
    """About how much more would narrow the align rate's interval to `HALF_WIDTH`, or None if it has none.

    `labels` is on the present motions, and None where they differ too much for any number to do. The other
    way is more `motions`, labelled as the present ones are, which takes `labels_on_new_motions`.
    """
    if not rates["interval"]:
        return None
    low, high = rates["interval"]
    variance, wanted = ((high - low) / 2 / _Z) ** 2, (HALF_WIDTH / _Z) ** 2
    families = [cell for cell in rates["families"].values() if cell["pairs"]]
    # The part that comes from drawing pairs, and shrinks with labels. The rest comes from drawing motions.
    of_pairs = sum(cell["align_rate"] * (1 - cell["align_rate"]) / cell["pairs"] for cell in families)
    of_pairs = min(of_pairs / len(families) ** 2, variance)
    room, growth = wanted - (variance - of_pairs), max(variance / wanted - 1, 0)
    return {
        "labels": math.ceil(labelled_pairs * max(of_pairs / room - 1, 0)) if room > 0 else None,
        "motions": math.ceil(motions * growth),
        "labels_on_new_motions": math.ceil(labelled_pairs * growth),
    }
