"""How often each kind of 95 % interval holds the truth, in simulated studies.

    python benchmarks/intervals.py [--studies N]

Each row is the lowest coverage among a kind's cases: common and rare events, skewed values, groups of equal
and of very unequal size. With HUMANSCORE_TEST_DATA, studies are also drawn from the real rollouts' figures.
"""

import argparse
import os
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np

from rollouts.files import find_rollouts, read_rollout
from rollouts.metric_table import PROTOCOLS
from rollouts.metrics import measure
from rollouts.utils.statistics import FEWEST_GROUPS_WITH_FALLS, Sums, paired, share_bounds, size_bounds
from tests.coverage import KINDS, covered

GROUPS = (2, 4, 6, 10, 20, 40, 100)
SIZES = (
    "mpjpe",
    "mpjve",
    "keypoint_error",
    "joint_jerk",
    "foot_slip",
    "root_drift",
    "body_error",
    "body_error_local",
)


def real_kinds(folder, protocol):
    """Studies drawn from the motions that the real trackers ran, whose own figures are then the truth."""
    results = defaultdict(list)
    for path in find_rollouts([folder]):
        rollout = read_rollout(path)
        found = measure(rollout, protocol)
        results[rollout.tracker].append(
            (found, found.frames_executed if protocol == "paper" else rollout.frames)
        )

    def populations(name, groups):
        if protocol == "released" and name != "success" and groups < FEWEST_GROUPS_WITH_FALLS:
            return
        for own in results.values():
            weights = np.array([1 if name == "success" else frames for _, frames in own])
            yield Sums(
                weights * np.array([getattr(each, name) or 0 for each, _ in own], dtype=float), weights
            )

    def figures(rng, studies, groups):
        for name in ("success", *SIZES):
            for whole in populations(name, groups):
                drawn = rng.integers(len(whole.weights), size=(studies, groups))
                study = Sums(whole.totals[drawn], whole.weights[drawn])
                yield (share_bounds if name == "success" else size_bounds)(study), whole.mean

    def differences(rng, studies, groups):
        for name in ("success", *SIZES):
            for first, second in combinations(populations(name, groups), 2):
                drawn = rng.integers(len(first.weights), size=(studies, groups))
                both = (Sums(whole.totals[drawn], whole.weights[drawn]) for whole in (first, second))
                yield paired(*both, step=name == "success").bounds(), first.mean - second.mean

    return {f"Real figures, {protocol}": figures, f"Real differences, {protocol}": differences}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies, data = parser.parse_args().studies, os.environ.get("HUMANSCORE_TEST_DATA")
    print(f"| Source groups | {' | '.join(map(str, GROUPS))} |\n|{' --- |' * (len(GROUPS) + 1)}")
    kinds = dict(KINDS)
    for protocol in PROTOCOLS if data else ():
        kinds |= real_kinds(Path(data, "rollouts"), protocol)
    for name, kind in kinds.items():
        shares = [covered(kind, studies, groups) for groups in GROUPS]
        print(
            f"| {name} | {' | '.join(f'{100 * min(s):.1f}' if s else 'none' for s in shares)} |", flush=True
        )


if __name__ == "__main__":
    main()
