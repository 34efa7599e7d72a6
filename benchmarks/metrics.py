"""Derived contact against the simulator's, and the speed of kinematics and measuring against MuJoCo's.

Name parts to run only those: contact (needs HUMANSCORE_TEST_DATA), speed.
"""

import os
import sys
import time
from pathlib import Path

import mujoco
import numpy as np

from humanscore.study.demo import BUNDLED_ROLLOUTS
from rollouts.files import find_rollouts, read_rollout
from rollouts.metrics import measure_both
from rollouts.robots.contact import footing
from rollouts.robots.kinematics import body_poses
from rollouts.robots.mjcf import bare_model
from tests.support import make_rollout


def contact():
    for name, folder in (
        ("public", Path(os.environ["HUMANSCORE_TEST_DATA"], "rollouts")),
        ("demo", BUNDLED_ROLLOUTS),
    ):
        rollouts = list(map(read_rollout, find_rollouts([folder])))
        simulated = np.concatenate([each.signals["foot_contact"] > 0.5 for each in rollouts])
        rules = {
            "soles": np.concatenate([footing(each.qpos, each.robot).contact for each in rollouts]),
            "below 5 cm": np.concatenate([body_poses(each.qpos).contact for each in rollouts]),
        }
        for rule, derived in rules.items():
            print(
                f"{len(rollouts)} {name} rollouts, {rule}: agrees on {(derived == simulated).mean():.1%} of "
                f"foot-frames, and calls {derived[~simulated].mean():.1%} of the airborne ones contact"
            )


def speed():
    model = bare_model()
    data = mujoco.MjData(model)

    def bare(rollout):
        for pose in (*rollout.qpos, *rollout.ref_qpos):
            data.qpos[:] = pose
            mujoco.mj_kinematics(model, data)

    for frames in (50, 250, 100_000):
        rollout = make_rollout(0, frames)
        ours, theirs = (_best_time(work, rollout) for work in (measure_both, bare))
        print(f"{frames:,} frames: {ours * 1000:,.2f} ms, {ours / theirs:.2f} x mj_kinematics alone")


def _best_time(work, rollout):
    times = []
    for _ in range(max(3, 10_000 // rollout.frames)):
        began = time.process_time()
        work(rollout)
        times.append(time.process_time() - began)
    return min(times)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("contact", "speed"):
        {"contact": contact, "speed": speed}[part]()
