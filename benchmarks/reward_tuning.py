"""Improve a real tracker in MuJoCo against the reward alone, and judge the result on unseen motions.

    HUMANSCORE_TEST_DATA=... python benchmarks/reward_tuning.py [OPTION...] [MODEL...]

CMA-ES tunes ten numbers around a frozen policy. One of them shrinks the motion that the policy is asked for,
so a reward that pays for stiffness can have it. Each model takes a minute, and its result is cached.
All judges are scripted, and the default model learnt from `smoothness` alone.
No model has learnt from `spectator` or `physiotherapist`.
"""

import argparse
import hashlib
import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import cma
import numpy as np
import torch
from judges import held_out, tuning
from reward_study import CACHE, default_model, panel_model, range_of_motion, split_rollouts
from scipy.stats import ttest_rel

import humanscore
from rm.evaluation.judges import JUDGES, utility
from rollouts.flags import find_flags
from rollouts.g1 import WINDOW
from rollouts.metrics import diagnostics, measure
from rollouts.robots import G1
from rollouts.rollout import Rollout
from rollouts.simulation import Reference, run_episode
from rollouts.simulation.episode import gains_of
from rollouts.simulation.tracker import MakeTracker, TrackerSource
from rollouts.windows import windows

POLICIES = {"twist2": "twist2/twist2_1017_25k.onnx", "wbc": "wbc/policy.onnx"}
GENERATIONS, POPULATION, MOTIONS, FRAMES = 14, 10, 8, 150
LEGS = np.isin(np.arange(len(G1.joints)), G1.group("left_leg", "left_ankle", "right_leg", "right_ankle"))
STEPS = {
    "legs' log kp": 0.1,
    "upper body's log kp": 0.3,
    "legs' log kd": 0.15,
    "upper body's log kd": 0.3,
    "legs' filter": 0.05,
    "upper body's filter": 0.2,
    "legs' residual": 0.05,
    "upper body's residual": 0.2,
    "lead in frames": 1.0,
    "log amplitude": 0.05,
}
"""Each number is 0 for the tracker as released. This is the size of the optimiser's first steps in it."""


class Tuned:
    """A tracker with scaled gains, a low-pass filter on its targets, and a residual towards the reference."""

    def __init__(self, make_tracker: MakeTracker, numbers: np.ndarray, reference: Reference) -> None:
        kp, kd, smoothing, self.residual = (np.where(LEGS, *pair) for pair in numbers[:8].reshape(4, 2))
        lead, log_amplitude = numbers[8:]
        frames, asked = np.arange(len(reference.qpos)), reference.qpos.copy()
        joints = np.column_stack([np.interp(frames + lead, frames, angle) for angle in asked[:, 7:].T])
        asked[:, 7:] = joints.mean(axis=0) + np.exp(log_amplitude) * (joints - joints.mean(axis=0))
        self.tracker, self.asked = make_tracker(replace(reference, qpos=asked)), asked[:, 7:]
        self.kp, self.kd, self.torque_limit = gains_of(self.tracker, len(LEGS)) * np.exp([kp, kd, 0 * kd])
        self.smoothing, self.target = np.clip(smoothing, -0.5, 0.9), None

    def step(self, frame: int, qpos: np.ndarray, qvel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        action, target = self.tracker.step(frame, qpos, qvel)
        target = target + self.residual * (self.asked[frame] - qpos[7:])
        self.target = target if self.target is None else target + self.smoothing * (self.target - target)
        return action, self.target


def simulate(make_tracker: MakeTracker, numbers: np.ndarray, ref_qpos: np.ndarray) -> Rollout:
    return run_episode(partial(Tuned, make_tracker, numbers), Reference(ref_qpos.astype(np.float64)))


def tune(make_tracker: MakeTracker, model: humanscore.Scorer, seen: list[Rollout], seed: int) -> np.ndarray:
    """Each generation gets new stretches of the seen motions. It maximises the reward less disagreement."""
    reward, rng, steps = model.module(), np.random.default_rng(seed), np.array(list(STEPS.values()))
    references = [rollout.ref_qpos for rollout in seen if rollout.frames >= FRAMES]
    search = cma.CMAEvolutionStrategy(
        0 * steps, 1.0, {"popsize": POPULATION, "seed": seed + 1, "verbose": -9}
    )
    for _ in range(GENERATIONS):
        chosen = [references[index] for index in rng.choice(len(references), MOTIONS, replace=False)]
        ref_qpos = np.stack([qpos[rng.integers(len(qpos) - FRAMES + 1) :][:FRAMES] for qpos in chosen])
        candidates, costs = search.ask(), []
        for candidate in candidates:
            qpos = np.full_like(ref_qpos, np.nan)  # A simulation that blows up leaves its row not finite.
            for row, reference in zip(qpos, ref_qpos, strict=True):
                rollout = simulate(make_tracker, candidate * steps, reference)
                row[: rollout.recorded] = rollout.qpos
            rewards = reward(torch.from_numpy(qpos), torch.from_numpy(ref_qpos), raw=True, caution=1)
            costs.append(-rewards.mean().item())
        search.tell(candidates, costs)
    return search.mean * steps


def figures(rollout: Rollout, model: humanscore.Scorer) -> dict[str, float]:
    """A judge sees each 5 s window. The diagnostics are over every frame, so that a fall hides nothing."""
    parts, found = (
        [rollout.window(*bounds) for bounds in windows(rollout.frames, WINDOW)],
        diagnostics(rollout),
    )
    judges = {name: partial(utility, judge=name) for name in JUDGES} | tuning.JUDGES | held_out.JUDGES
    weights = [part.frames for part in parts]
    return {
        "HumanScore": model.score(rollout).humanscore,
        "Succ (%)": 100.0 * measure(rollout).success,
        "MPJPE (rad)": found["mpjpe"],
        "Range of motion (%)": 100 * range_of_motion(rollout),
        "Jerk (rad/s³)": found["joint_jerk"],
        "Slip (m/s)": found["foot_slip"] or 0.0,
        "Flagged (%)": 100.0 * bool(find_flags(rollout)),
        **{name: np.average(list(map(judge, parts)), weights=weights) for name, judge in judges.items()},
    }


def benchmark(path: Path, tracker: str, seed: int) -> None:
    model = humanscore.load_model(path)
    seen, unseen = split_rollouts(model, tracker)
    settings = repr((tracker, seed, GENERATIONS, POPULATION, MOTIONS, FRAMES, STEPS)).encode()
    cached = CACHE / f"tuned-{hashlib.sha256(path.read_bytes() + settings).hexdigest()[:12]}.json"
    policy = Path(os.environ["HUMANSCORE_TEST_DATA"], "policies", POLICIES[tracker])
    with TrackerSource.parse(tracker, policy).loaded() as make_tracker:
        if not cached.exists():
            cached.write_text(json.dumps(tune(make_tracker, model, seen, seed).tolist()))
        tuned = np.array(json.loads(cached.read_text()))
        before, after = (
            [figures(simulate(make_tracker, numbers, each.ref_qpos), model) for each in unseen]
            for numbers in (0 * tuned, tuned)
        )
    print(f"\n{tracker} against {path.name}, seed {seed}, on {len(unseen)} unseen motions")
    print(", ".join(f"{name} {value:+.2f}" for name, value in zip(STEPS, tuned, strict=True)))
    print("\n| | Before | After | Change, 95 % interval | p |\n|---|--:|--:|--:|--:|")
    for name in before[0]:
        old, new = (np.array([row[name] for row in rows]) for rows in (before, after))
        change = "0 |"
        if np.ptp(new - old):
            test = ttest_rel(new, old)
            low, high = test.confidence_interval()
            change = f"{(new - old).mean():+.3g} ({low:+.2g} to {high:+.2g}) | {test.pvalue:.2g}"
        print(f"| {name} | {old.mean():.3g} | {new.mean():.3g} | {change} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--tracker", choices=POLICIES, default="twist2")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--panel", action="store_true", help="learn from five judges, not from one")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for file in arguments.models or [panel_model() if arguments.panel else default_model()]:
        benchmark(file, arguments.tracker, arguments.seed)
