"""How well a model's scores agree with the test split's labels, beside the baselines and the annotators."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from rm.evaluation.align import Tally, hits
from rm.evaluation.baselines import baseline_gaps
from rm.training.comparisons import Comparison, in_split
from rollouts.clips import Clip
from rollouts.robots.rotations import Array

MISTAKES = 12
_CONFIDENCE_EDGES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.0)


def strict_test_pairs(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """The pairs that the align rate is taken on."""
    return [pair for pair in in_split(comparisons, "test") if pair.strict]


def validate(
    comparisons: Sequence[Comparison], log_odds: Array, diagnostics: Mapping[Clip, Array]
) -> dict[str, Any]:
    """The figures of a report, from the model's log-odds that a wins each of `strict_test_pairs`."""
    test = strict_test_pairs(comparisons)
    tally = Tally(test, [pair.family for pair in comparisons])
    ours = hits(test, log_odds)
    baselines = {}
    for name, gaps in baseline_gaps(in_split(comparisons, "train", "validation"), test, diagnostics).items():
        theirs = hits(test, gaps)
        baselines[name] = tally.rates(theirs) | tally.lead(ours, theirs)
    confidence = expit(np.abs(log_odds))
    return {
        **tally.rates(ours),
        "baselines": baselines,
        "tracker_pairs": _by_tracker_pair(test, ours),
        "agreement": _agreement(in_split(comparisons, "test")),
        "calibration": _calibration(confidence, ours),
        "mistakes": _mistakes(test, confidence, ours),
    }


def _by_tracker_pair(test: Sequence[Comparison], ours: Array) -> list[dict[str, Any]]:
    rows = defaultdict(list)
    for index, pair in enumerate(test):
        rows[tuple(sorted(pair.trackers))].append(index)
    found = []
    for trackers, chosen in sorted(rows.items()):
        rates = Tally([test[index] for index in chosen]).rates(ours[chosen])
        figures = {"align_rate": rates["pooled"], "interval": rates["pooled_interval"], "pairs": len(chosen)}
        found.append({"trackers": list(trackers), **figures})
    return found


def _agreement(test: Sequence[Comparison]) -> dict[str, Any] | None:
    """The align rate of one annotator's strict vote with the majority of the others' strict votes."""
    shared, values = [], []
    for pair in test:
        a, b = pair.votes.count("a"), pair.votes.count("b")
        if a + b > 1:
            shared.append(pair)
            values.append((a * (np.sign(a - 1 - b) + 1) + b * (np.sign(b - 1 - a) + 1)) / (2 * (a + b)))
    return Tally(shared).rates(np.array(values)) if shared else None


def _calibration(confidence: Array, ours: Array) -> list[dict[str, Any]]:
    """For each band of confidence that has pairs: the mean confidence, and how often the model was right."""
    band = np.digitize(confidence, _CONFIDENCE_EDGES[1:-1])
    return [
        {
            "confidence": float(confidence[band == index].mean()),
            "align_rate": float(ours[band == index].mean()),
            "pairs": int((band == index).sum()),
        }
        for index in np.unique(band)
    ]


def _mistakes(test: Sequence[Comparison], confidence: Array, ours: Array) -> list[dict[str, Any]]:
    wrong = [index for index in np.argsort(-confidence, kind="stable") if ours[index] == 0][:MISTAKES]
    return [
        {
            "pair_id": (pair := test[index]).pair_id,
            "key": pair.key,
            "motion": pair.motion,
            "family": pair.family,
            "start_frame": pair.a.start,
            "end_frame": pair.a.end,
            "tracker_a": pair.trackers[0],
            "tracker_b": pair.trackers[1],
            "label": pair.consensus,
            "confidence": float(confidence[index]),
        }
        for index in wrong
    ]
