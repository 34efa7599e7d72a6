"""Climb the reward's gradient on the poses themselves, with no physics, and see what it asks for.

    HUMANSCORE_TEST_DATA=... python benchmarks/reward_climbing.py [OPTION...] [MODEL...]

It starts from wbc's rollouts of unseen motions. A sound reward leads towards the reference. A cheat shows as
less range of motion, a robot off the floor or in it, or sliding feet. Labels and judges are scripted.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from judges import tuning
from reward_study import default_model, panel_model, range_of_motion, split_rollouts

import humanscore
from rm.evaluation.judges import utility
from rollouts.flags import find_flags
from rollouts.metrics import diagnostics
from rollouts.robots import G1
from rollouts.robots.contact import footing
from rollouts.rollout import Rollout

STEPS, RATE, FRAMES = 300, 0.004, 200
SPACINGS = (1, 4, 16, 64, FRAMES)
"""The change is a sum of curves with knots this many frames apart, so it can go far and stay smooth."""


def climb(model: humanscore.Scorer, rollouts: list[Rollout]) -> list[Rollout]:
    reward = model.module()
    start, ref_qpos = (
        torch.tensor(np.stack([each.arrays[name] for each in rollouts])) for name in ("qpos", "ref_qpos")
    )
    knots = [torch.zeros(len(start), start.shape[2], FRAMES // n + 1, requires_grad=True) for n in SPACINGS]
    optimiser = torch.optim.Adam(
        [{"params": k, "lr": RATE * min(1, n / 16)} for k, n in zip(knots, SPACINGS, strict=True)]
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    best, highest = start.clone(), torch.full((len(start),), -torch.inf)
    for _ in range(STEPS):
        curves = (
            torch.nn.functional.interpolate(k, FRAMES, mode="linear", align_corners=True) for k in knots
        )
        qpos = start + sum(curves).transpose(1, 2)
        optimiser.zero_grad()
        rewards = reward(qpos, ref_qpos, raw=True, caution=1)
        (-rewards.sum()).backward()
        higher = rewards > highest
        best[higher], highest[higher] = qpos.detach()[higher], rewards.detach()[higher]
        optimiser.step()
        schedule.step()
    climbed = best.numpy()
    climbed[..., 3:7] /= np.linalg.norm(climbed[..., 3:7], axis=-1, keepdims=True)
    return [replace(rollout, qpos=poses) for rollout, poses in zip(rollouts, climbed, strict=True)]


def figures(rollout: Rollout, model: humanscore.Scorer) -> dict[str, float]:
    found, (feet, asked) = diagnostics(rollout), (footing(q, G1) for q in (rollout.qpos, rollout.ref_qpos))
    return {
        "Reward": model.score(rollout).reward,
        "MPJPE (rad)": found["mpjpe"],
        **range_of_motion(rollout),
        "Jerk (rad/s³)": found["joint_jerk"],
        "Slip (m/s)": found["foot_slip"] or 0.0,
        "Lower foot's height (mm)": 1000 * np.median(feet.height.min(axis=1)),
        "Feet over 3 cm up that should be down (%)": 100 * np.mean(feet.height[asked.meant_contact()] > 0.03),
        "rhythm": utility(rollout, "rhythm"),
        **{name: judge(rollout) for name, judge in tuning.JUDGES.items()},
    }


def benchmark(path: Path, pictures: Path | None) -> None:
    model = humanscore.load_model(path)
    unseen = [each.window(0, FRAMES) for each in split_rollouts(model, "wbc")[1] if each.recorded >= FRAMES]
    unseen = [replace(rollout, signals={}) for rollout in unseen]
    columns = {
        "wbc": unseen,
        "Climbed": climb(model, unseen),
        "The reference": [replace(rollout, qpos=rollout.ref_qpos) for rollout in unseen],
    }
    rows = {name: [figures(rollout, model) for rollout in rollouts] for name, rollouts in columns.items()}
    print(f"\n{path.name}, on {len(unseen)} unseen motions\n\n| | {' | '.join(rows)} |\n|---|--:|--:|--:|")
    for name in rows["wbc"][0]:
        print(
            f"| {name} | {' | '.join(f'{np.mean([r[name] for r in each]):.3g}' for each in rows.values())} |"
        )
    flagged = [Counter(k for r in each for k in {f.kind for f in find_flags(r)}) for each in columns.values()]
    cells = [", ".join(f"{count} {kind}" for kind, count in each.items()) or "none" for each in flagged]
    print(f"| Flags | {' | '.join(cells)} |")
    for before, after in zip(unseen, columns["Climbed"], strict=True) if pictures else ():
        humanscore.compare(
            [before, after], pictures / path.stem / f"{before.motion}.png", names=["wbc", "climbed"]
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--pictures", type=Path, help="a folder for filmstrips, before and after")
    parser.add_argument("--panel", action="store_true", help="learn from five judges, not from one")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for file in arguments.models or [panel_model() if arguments.panel else default_model()]:
        benchmark(file, arguments.pictures)
