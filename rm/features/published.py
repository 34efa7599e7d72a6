"""What the `paper` and `released` presets read."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from rm.features.fast import LOOKAHEAD
from rm.features.signals import lacking, normal_force
from rollouts.released import RELEASED_KEYS, mirror_released, released_arrays
from rollouts.robots.contact import floor_speed, footing
from rollouts.robots.kinematics import body_poses
from rollouts.robots.rotations import Array, angular_velocity, rate, up_in_root
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError

_NOT_DERIVABLE = ("action", "motor_target", "foot_force")
RELEASED_SIGNALS = dict.fromkeys(RELEASED_KEYS, "kinematics") | {
    **{key: "reference" for key in RELEASED_KEYS if key.startswith("ref_")},
    **{key: "future_reference" for key in RELEASED_KEYS if key.startswith("next_")},
    **{key: "root_velocity" for key in RELEASED_KEYS if key.startswith(("linvel", "root_", "acu_root"))},
    **dict.fromkeys(("foot_contact", "foot_vel", "foot_acc"), "contact"),
    **{key: key for key in _NOT_DERIVABLE},
    "ref_foot_contact": "contact reference",
    "ref_root_navi_vel": "root_velocity reference",
}
"""The signal that each of the authors' arrays belongs to, in their order."""


class Columns(NamedTuple):
    """Frames x columns of one or more signals. Joint angles have the role `pose`."""

    signal: str
    values: Array
    role: str = ""


def paper_blocks(window: Rollout, signals: Collection[str], version: int) -> Iterator[Columns]:
    """Joints and their velocities, the reference's state, contact flags, forces, foot height and slip.

    Contact is as recorded, or else from the soles. Version 1 took any foot below 5 cm as on the floor.
    """
    robot = window.robot
    poses, ref_poses = (body_poses(qpos, robot=robot) for qpos in (window.qpos, window.ref_qpos))
    contact, ref_contact = poses.contact, ref_poses.contact
    if version > 1:
        contact = window.signals.get("foot_contact", footing(window.qpos, robot).contact) > 0.5
        ref_contact = (
            window.signals.get("ref_foot_contact", footing(window.ref_qpos, robot).meant_contact()) > 0.5
        )
    upright, angles, speeds = np.split(_state(window.qpos), [4, 4 + len(window.robot.joints)], axis=1)
    yield from (
        Columns("kinematics", upright),
        Columns("kinematics", angles, "pose"),
        Columns("kinematics", speeds),
    )
    yield Columns("root_velocity", _root_velocity(window.qpos, poses.rotation[:, 0], version))
    yield Columns("reference", _state(window.ref_qpos))
    yield Columns(
        "root_velocity reference", _root_velocity(window.ref_qpos, ref_poses.rotation[:, 0], version)
    )
    yield Columns("contact", np.hstack([contact, poses.feet[..., 2], floor_speed(poses.feet) * contact]))
    yield Columns("contact reference", ref_contact)
    if "foot_force" in signals:
        yield Columns("foot_force", normal_force(window))
    if "future_reference" in signals:
        yield Columns(
            "future_reference",
            _state(window.ref_qpos).take(np.arange(window.frames) + LOOKAHEAD, 0, mode="clip"),
        )


def released_blocks(window: Rollout, signals: Collection[str], mirrored: bool) -> Iterator[Columns]:
    """The authors' arrays as they are, optionally with left and right exchanged."""
    keys = [key for key, signal in RELEASED_SIGNALS.items() if set(signal.split()).issubset(signals)]
    if missing := [key for key in keys if key in _NOT_DERIVABLE and not _has(window, key)]:
        raise lacking(*missing, detail=" in HumanTracker's layout")
    arrays = released_arrays(window, keys)
    if mirrored:
        arrays = mirror_released(arrays)
    for key in keys:
        yield Columns(RELEASED_SIGNALS[key], arrays[key], "pose" * (key == "joint_pos"))


def _has(window: Rollout, key: str) -> bool:
    try:
        released_arrays(window, [key])
    except HumanScoreError:
        return False
    return True


def _state(qpos: Array) -> Array:
    return np.hstack([qpos[:, 2:3], up_in_root(qpos), qpos[:, 7:], rate(qpos[:, 7:])])


def _root_velocity(qpos: Array, turn: Array, version: int) -> Array:
    """Linear and angular, in the root's own frame. Version 1 learnt from a first-order angular velocity."""
    spin = (
        angular_velocity(turn) if version > 1 else (turn.swapaxes(1, 2) @ rate(turn))[:, [2, 0, 1], [1, 2, 0]]
    )
    return np.hstack([(rate(qpos[:, :3])[:, None] @ turn)[:, 0], spin])
