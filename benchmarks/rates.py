"""What a rollout gains in HumanScore by a lower frame rate, or by stopping just before its end.

    python benchmarks/rates.py MODEL

It reads every fourth real rollout under HUMANSCORE_TEST_DATA. MODEL must read poses only.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from rm.scoring import load_model
from rollouts.files import find_rollouts, read_rollout, rollout_from_arrays
from rollouts.metrics import measure
from tests.rates import logged_at, poses_of

RNG = np.random.default_rng(0)
JOINTS, ROOT = slice(7, None), slice(3)


def noise(size):
    return lambda shape: RNG.normal(0, size, shape)


def tremor(hertz):
    return lambda shape: (
        0.015 * np.sin(2 * np.pi * (hertz * np.arange(shape[0])[:, None] / 50 + RNG.random(shape[1])))
    )


JITTER = {
    "None": (JOINTS, noise(0)),
    **{f"Joint noise, {size} rad": (JOINTS, noise(size)) for size in (0.003, 0.01, 0.03)},
    "Leg noise, 0.006 rad": (slice(7, 19), noise(0.006)),
    "Root noise, 3 mm": (ROOT, noise(0.003)),
    **{f"Tremor, {hertz} Hz": (JOINTS, tremor(hertz)) for hertz in (8, 14, 20, 24)},
}
LOGGERS = {
    "40 fps": lambda arrays: logged_at(arrays, 40),
    "30 fps": lambda arrays: logged_at(arrays, 30),
    "30 fps, latest frame": lambda arrays: logged_at(arrays, 30, 0),
    "30 fps, then cubic to 50": lambda arrays: logged_at(logged_at(arrays, 30), 50, 3),
}


def scores(scorer, rollouts):
    return np.array([score.humanscore for score in scorer.score_batch(rollouts)])


def gain(after, before):
    return f"{(after - before).mean():+.1f} ({(after - before).max():+.1f})"


def lower_rates(scorer, rollouts):
    print(f"| Jitter | At 50 fps | 30 fps, uncorrected | {' | '.join(LOGGERS)} |\n|{' --- |' * 7}")
    for name, (columns, jitter) in JITTER.items():
        files = [poses_of(rollout) for rollout in rollouts]
        for arrays in files:
            arrays["qpos"][:, columns] += jitter(arrays["qpos"][:, columns].shape)
        full = scores(scorer, files)
        logs = {how: [rollout_from_arrays(log(arrays)) for arrays in files] for how, log in LOGGERS.items()}
        cases = [[replace(rollout, fps=50) for rollout in logs["30 fps"]], *logs.values()]
        print(f"| {name} | {full.mean():.1f} | {' | '.join(gain(scores(scorer, c), full) for c in cases)} |")


def early_stops(scorer, rollouts):
    failures = [(rollout, at) for rollout in rollouts if (at := measure(rollout).failed_at)]
    ends = [
        (each, at + late)
        for each, at in failures
        for late in (-15, -5, 0, 8)
        if 30 < at + late <= each.frames
    ]
    falling = [rollout.window(max(0, end - 250), end) for rollout, end in ends]
    whole = scores(scorer, falling)
    for frames in (1, 2, 3):
        stopped = [replace(each, qpos=each.qpos[:-frames], signals={}) for each in falling]
        print(f"{len(falling)} falls, stopped {frames} early: {gain(scores(scorer, stopped), whole)}")


def main():
    scorer = load_model(sys.argv[1])
    rollouts = [
        read_rollout(path) for path in find_rollouts([Path(os.environ["HUMANSCORE_TEST_DATA"], "rollouts")])
    ]
    print("Mean gain in HumanScore, with the largest in brackets.")
    lower_rates(scorer, rollouts[::4])
    early_stops(scorer, rollouts)
    slow = [rollout_from_arrays(logged_at(poses_of(rollout), 30)) for rollout in rollouts]
    gained = sum(
        measure(low).success > measure(full).success for low, full in zip(slow, rollouts, strict=True)
    )
    print(f"{gained} of {len(rollouts)} fail at 50 fps and succeed at 30.")


if __name__ == "__main__":
    main()
