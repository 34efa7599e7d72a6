"""Improve a real tracker in MuJoCo against the reward alone, and judge the result on unseen motions.

    HUMANSCORE_TEST_DATA=... python benchmarks/reward_tuning.py [OPTION...] [MODEL...]

Each seed's search takes four minutes of one core, and its result is cached. All judges are scripted, and the
default model learnt from `smoothness` alone. No model has learnt from `spectator` or `physiotherapist`.
"""

import argparse
import hashlib
from functools import partial
from pathlib import Path

import numpy as np
import torch
from model_study import policy_file
from model_trials import ALL_JUDGES
from reward_study import CACHE, default_model, panel_model, range_of_motion, split_rollouts
from scipy.stats import ttest_rel
from tuned_tracker import AS_RELEASED, LIMITS, SEARCH, simulate, tune

import humanscore
from rollouts.flags import find_flags
from rollouts.metrics import diagnostics, measure
from rollouts.rollout import Rollout
from rollouts.simulation.conditions import Conditions, Variation
from rollouts.simulation.tracker import TrackerSource
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import parallel_map
from rollouts.windows import windows

EPISODES = [Conditions(repeat=repeat, variation=Variation(push=0)) for repeat in range(8)]
"""One episode's fall is often luck, so each motion also runs with other masses, frictions and first poses."""


def figures(rollout: Rollout, model: humanscore.Scorer) -> dict[str, float]:
    """A judge sees each 5 s window. The diagnostics are over every frame, so that a fall hides nothing."""
    parts, found = [rollout.window(*bounds) for bounds in windows(rollout.frames)], diagnostics(rollout)
    weights = [part.frames for part in parts]
    judged = {
        name: np.average(list(map(judge, parts)), weights=weights) for name, judge in ALL_JUDGES.items()
    }
    return {
        "HumanScore": model.score(rollout).humanscore,
        "Succ (%)": 100.0 * measure(rollout).success,
        "MPJPE (rad)": found["mpjpe"],
        **range_of_motion(rollout),
        "Jerk (rad/s³)": found["joint_jerk"],
        "Slip (m/s)": found["foot_slip"] or 0.0,
        "Flagged (%)": 100.0 * bool(find_flags(rollout)),
        **judged,
    }


def tuned_numbers(path: Path, tracker: str, seed: int) -> np.ndarray:
    key = hashlib.sha256(path.read_bytes() + repr((tracker, seed, SEARCH)).encode()).hexdigest()
    if not (cached := CACHE / f"tuned-{key[:12]}.npy").exists():
        model = humanscore.load_model(path)
        with TrackerSource.parse(tracker, policy_file(tracker)).loaded() as make_tracker:
            np.save(cached, tune(make_tracker, model.module(), split_rollouts(model, tracker)[0], seed))
    return np.load(cached)


def trial(path: Path, tracker: str, seed: int | None) -> dict[str, np.ndarray]:
    """Each figure's mean on each unseen motion, after tuning from that seed or with none."""
    torch.set_num_threads(1)
    model = humanscore.load_model(path)
    numbers = AS_RELEASED if seed is None else tuned_numbers(path, tracker, seed)
    with TrackerSource.parse(tracker, policy_file(tracker)).loaded() as make_tracker:
        rows = [
            figures(simulate(make_tracker, numbers, each.ref_qpos, each.motion, conditions), model)
            for each in split_rollouts(model, tracker)[1]
            for conditions in EPISODES
        ]
    return {name: np.reshape([row[name] for row in rows], (-1, len(EPISODES))).mean(1) for name in rows[0]}


def benchmark(path: Path, tracker: str, seeds: int) -> None:
    trials = []
    for _, found in parallel_map(partial(trial, path, tracker), [*range(seeds), None]):
        if isinstance(found, HumanScoreError):
            raise found
        trials.append(found)
    *after, before = trials
    print(f"\n{tracker} against {path.name}, on {len(before['HumanScore'])} unseen motions")
    for seed in range(seeds):
        numbers = zip(LIMITS, tuned_numbers(path, tracker, seed), strict=True)
        print(f"Seed {seed}:", ", ".join(f"{name} {legs:+.2f} {arms:+.2f}" for name, (legs, arms) in numbers))
    print("\n| | Before | After | Change, 95 % interval | p | After, by seed |\n|---|--:|--:|--:|--:|--:|")
    for name, old in before.items():
        by_seed = np.array([each[name] for each in after])
        new, change = by_seed.mean(axis=0), "0 |"
        if np.ptp(new - old):
            test = ttest_rel(new, old)
            low, high = test.confidence_interval()
            change = f"{(new - old).mean():+.3g} ({low:+.2g} to {high:+.2g}) | {test.pvalue:.2g}"
        each_seed = ", ".join(f"{mean:.3g}" for mean in by_seed.mean(axis=1))
        print(f"| {name} | {old.mean():.3g} | {new.mean():.3g} | {change} | {each_seed} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--trackers", nargs="+", choices=["twist2", "wbc"], default=["twist2", "wbc"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--panel", action="store_true", help="learn from five judges, not from one")
    arguments = parser.parse_args()
    for file in arguments.models or [panel_model() if arguments.panel else default_model()]:
        for tracker in arguments.trackers:
            benchmark(file, tracker, arguments.seeds)
