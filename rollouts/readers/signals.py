"""What a rollout recorded beside its poses."""

import numpy as np

from rollouts.checks.conventions import finite
from rollouts.g1 import FPS, JOINTS
from rollouts.readers.fields import Fields, is_given, same_length, series
from rollouts.readers.joints import JointOrder
from rollouts.readers.released_layout import RELEASED_WIDTHS
from rollouts.readers.resampling import at_common_rate, rate_shown_by, resample
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

POSE_KEYS = {"qpos": ("imu_pose", "joint_pos"), "ref_qpos": ("ref_pose", "ref_joint_pos")}
"""The arrays in which HumanTracker's files keep each robot's root and joints."""

_BEFORE_JOINTS = {"qvel": 6, "joint_vel": 0, "motor_target": 0, "ref_joint_vel": 0}
_WIDTHS = {"action": (), "foot_contact": (2,), "ref_foot_contact": (2,), "foot_force": (2, 6)}
_DERIVED = {
    name: (width,)
    for name, width in RELEASED_WIDTHS.items()
    if name not in (*_BEFORE_JOINTS, *_WIDTHS, *POSE_KEYS["qpos"], *POSE_KEYS["ref_qpos"])
}


def read_signals(
    fields: Fields, lengths: dict[str, int], orders: dict[str, JointOrder], *, derived: bool
) -> dict[str, Array]:
    """The known signals, with joints in MuJoCo's order. `lengths` and `orders` are those of the two poses.

    HumanTracker's `derived` arrays hold only while the poses need no conversion.
    """
    signals = {}
    for name, widths in (dict.fromkeys(_BEFORE_JOINTS, ()) | _WIDTHS | (_DERIVED if derived else {})).items():
        if not is_given(fields, name):
            continue
        robot = "ref_qpos" if name.startswith("ref_") else "qpos"
        values = same_length(series(fields, name, *widths), name, lengths[robot], robot)
        signals[name] = _arranged(values, name, orders[robot]) if name in _BEFORE_JOINTS else values
    return signals


def _arranged(values: Array, name: str, order: JointOrder) -> Array:
    before = _BEFORE_JOINTS[name]
    if values.shape[1] < before + order.width:
        raise HumanScoreError(
            f"{name!r} has {values.shape[1]} columns. It must have {before + order.width}: "
            f"{'6 for the root, then ' * bool(before)}one for each joint."
        )
    return np.hstack([values[:, :before], order.arrange(values[:, before:])])


def at_50_hz(signals: dict[str, Array], recorded: int, fps: float) -> tuple[dict[str, Array], list[str]]:
    """The signals cut to the `recorded` frames and resampled, with a note on each that had to be left out."""
    kept, notes = {}, []
    for name, whole in signals.items():
        values = whole if name.startswith("ref_") else whole[:recorded]
        if not (good := finite(values)).all():
            notes.append(f"{name!r} is not finite at frame {good.argmin()}, so that array was left out.")
        elif name == "foot_contact":
            kept[name] = resample((values > 0.5).astype(np.float32), fps, nearest=True)
        elif at_common_rate(fps) or name not in _DERIVED:
            kept[name] = resample(values, fps, nearest=name == "ref_foot_contact")
    return kept, notes


def check_rate(qpos: Array, signals: dict[str, Array], fps: float) -> list[str]:
    """A note if the recorded velocities contradict the frame rate. Both arrays are at 50 Hz by now."""
    if (velocities := signals.get("joint_vel", signals.get("qvel"))) is None:
        return []
    shown = rate_shown_by(qpos[:, 7:], velocities[: len(qpos), -len(JOINTS) :])
    if shown is None or 0.7 < shown / FPS < 1.4:
        return []
    return [f"it was read at {fps:g} fps, but its joint velocities fit about {fps * shown / FPS:.0f} fps."]
