"""The align rate that fewer labels would have given."""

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

_FEWEST_PAIRS = 8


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
