"""The motion inside a BeyondMimic or mjlab export."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from rollouts.g1 import FPS
from rollouts.robots import Robot
from rollouts.robots.rotations import Array
from rollouts.simulation.exported.description import describe, joint_indices
from rollouts.simulation.policy import OnnxNetwork, load_network
from rollouts.utils.errors import HumanScoreError

_OUTPUTS = ["body_pos_w", "body_quat_w", "joint_pos"]
_LONGEST = 3600 * FPS
_PROBES = 20
_SAME = 0.05
"""The mean difference of joint angles, in rad, within which two motions are one."""


def embedded_motion(policy: Path, robot: Robot, overrides: Mapping[str, Any]) -> Array | None:
    """The `qpos` of the motion inside a policy, if there is one. Joints that it does not drive are zero."""
    network = load_network(policy)
    if not (isinstance(network, OnnxNetwork) and network.has_motion):
        return None
    description, poses = describe(policy, robot, overrides), _poses(network)
    if description.body_names[:1] not in ([], [robot.root]):
        raise HumanScoreError(
            f"{policy}: body_names begins with {description.body_names[0]}, not with the root, {robot.root}, "
            "so the motion inside it cannot be used. Name the motion's file."
        )
    qpos = np.zeros((len(poses), robot.qpos_width), np.float32)
    qpos[:, np.r_[:7, 7 + joint_indices(policy, description, robot)]] = poses
    return qpos


@lru_cache(maxsize=1)
def _poses(network: OnnxNetwork) -> Array:
    """The length is not stored. Past the end the last frame repeats, so read until it has for good."""
    outputs = [name for name in network.outputs if name.startswith(("joint_", "body_"))]

    def distance(frame: int) -> float:
        pairs = zip(network.embedded_frame(frame, outputs), last, strict=True)
        return max(np.abs(now - end).max() for now, end in pairs)

    final, last, poses = _pose(network, _LONGEST), network.embedded_frame(_LONGEST, outputs), []
    for frame in range(_LONGEST):
        poses.append(pose := _pose(network, frame))
        later = (distance(frame + 2**power) for power in range(_PROBES))
        if np.array_equal(pose, final) and distance(frame) == 0 and max(later) < 1e-5:
            break
    if not 1 < len(poses) < _LONGEST or not np.isfinite(poses).all():
        raise HumanScoreError(f"{network.path}: its motion is empty, over an hour long or not finite.")
    return np.array(poses)


def _pose(network: OnnxNetwork, frame: int) -> Array:
    if missing := [name for name in _OUTPUTS if name not in network.outputs]:
        raise HumanScoreError(
            f"{network.path}: it takes a time_step but has no output {missing[0]}. Export it again."
        )
    position, quaternion, joints = network.embedded_frame(frame, _OUTPUTS)
    return np.concatenate([position[0, 0], quaternion[0, 0], joints[0]])


def made_for_another(policy: Path, joint_pos: Array) -> bool:
    """Whether the policy holds a motion, and these joint angles, in its order, do not follow it."""
    network = load_network(policy)
    if not (isinstance(network, OnnxNetwork) and network.has_motion):
        return False
    frames = range(0, len(joint_pos), 1 + len(joint_pos) // _PROBES)
    return bool(np.abs([_pose(network, frame)[7:] - joint_pos[frame] for frame in frames]).mean() > _SAME)


def content_name(qpos: Array) -> str:
    """A name that every export of one motion gives it, so that their rollouts can be paired."""
    return f"motion_{hashlib.sha256(np.round(qpos, 3).astype('<f4').tobytes()).hexdigest()[:8]}"
