"""Tracking the reference motions with the two public policies, and packing the rollouts small."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rollouts.files import write_rollout
from rollouts.motions import find_motions, read_motion
from rollouts.rollout import Rollout
from rollouts.simulation import Conditions
from rollouts.simulation.batch import Simulation
from rollouts.simulation.tracker import TrackerSource
from rollouts.utils.atomic import atomic_path

VARIANTS = {
    "twist2": ("twist2", Conditions()),
    "wbc": ("wbc", Conditions()),
    "wbc_noisy": ("wbc", Conditions(noise=0.12, delay=10)),
    "wbc_slippery": ("wbc", Conditions(friction=0.16, delay=10)),
}

_STEPS = {"qpos": 2**-13, "ref_qpos": 2**-13, "action": 2**-4, "motor_target": 2**-6, "foot_force": 4}
"""Arrays are rounded to these steps, so that they compress. The root moves under 0.1 mm, a joint 0.004°."""


def write_rollouts(references: Path, policies: dict[str, Path], out: Path) -> None:
    """Replace `out` with each variant's rollout of each motion under `references`."""
    motions = [read_motion(file) for file in find_motions([references])]
    with atomic_path(out) as folder:
        for name, (tracker, conditions) in VARIANTS.items():
            simulation = Simulation(TrackerSource.parse(tracker, policies[tracker]), folder, name, conditions)
            for motion in motions:
                write_rollout(_packed(simulation.run(motion)), simulation.destination(motion))


def _packed(rollout: Rollout) -> Rollout:
    arrays = rollout.arrays
    del arrays["qvel"]  # Readers derive it.
    for name, step in _STEPS.items():
        arrays[name] = np.round(arrays[name] / step) * step + 0.0
    return replace(rollout, qpos=arrays.pop("qpos"), ref_qpos=arrays.pop("ref_qpos"), signals=arrays)
