"""What a model reads from a rollout besides its poses, and the rollout in a mirror."""

from dataclasses import replace

import numpy as np

from rollouts.robots.rotations import Array, mirror_qpos
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError


def lacking(*signals: str, detail: str = "") -> HumanScoreError:
    """The refusal of a rollout that does not have signals which the model reads."""
    options = " ".join(f"--without {signal}" for signal in signals)
    return HumanScoreError(
        f"the model reads {', '.join(signals)}, which this rollout does not have{detail}. Record what is "
        f"missing, or train a model with `humanscore train {options}`."
    )


def normal_force(window: Rollout) -> Array:
    """The floor's push on each foot in N, frames x 2, from either layout of `foot_force`."""
    if "foot_force" not in window.signals:
        raise lacking("foot_force")
    force = window.signals["foot_force"]
    return np.abs(force[:, :: force.shape[1] // 2])


def mirrored_window(window: Rollout) -> Rollout:
    """The poses and the feet's signals, all that `fast` and `paper` read, with left and right exchanged."""
    feet = {name: values for name, values in window.signals.items() if name.endswith(("_force", "_contact"))}
    signals = {name: np.roll(values, values.shape[1] // 2, axis=1) for name, values in feet.items()}
    qpos, ref_qpos = (mirror_qpos(poses, window.robot) for poses in (window.qpos, window.ref_qpos))
    return replace(window, qpos=qpos, ref_qpos=ref_qpos, signals=signals)
