"""The motion that a policy was made for: inside a BeyondMimic or mjlab export, or in a file beside it."""

import hashlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from rollouts.files import ReadOptions
from rollouts.g1 import FPS
from rollouts.motions import motion_name, read_motion
from rollouts.robots import Robot
from rollouts.robots.rotations import Array
from rollouts.simulation.exported.description import describe, joint_indices
from rollouts.simulation.exported.terms import State
from rollouts.simulation.policy import OnnxNetwork, load_network
from rollouts.utils.errors import HumanScoreError

_OUTPUTS = ["body_pos_w", "body_quat_w", "joint_pos"]
_ONE_MOTION_TERMS = {"command", "motion_command"}  # Those of the trainers that make a policy for one motion.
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
    """Read frames until all later ones are the same, which is the only sign that the motion has ended."""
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


def other_motion_warning(policy: Path, state: State, terms: Collection[str]) -> str | None:
    """What to tell the user if the policy was made for one motion, and the reference is no part of that."""
    network, reference = load_network(policy), state.reference
    with suppress(HumanScoreError):  # A motion that cannot be read shows nothing.
        if isinstance(network, OnnxNetwork) and network.has_motion:
            if not _is_part_of(_poses(network)[:, 7:], state.ref_joint_pos):
                return (
                    f"{policy} was made for one motion, which it holds, and {reference.name} is another. "
                    "Expect it to fail. To run its own motion, name no motion file."
                )
        elif _ONE_MOTION_TERMS.intersection(terms) and (file := _motion_beside(policy)):
            if motion_name(file) == reference.name:
                return None
            own = _joint_angles(file, file.stat().st_mtime_ns, reference.robot)
            if not _is_part_of(own, reference.qpos[:, 7:]):
                return (
                    f"{policy} seems made for one motion, {file.name} beside it, and {reference.name} is "
                    "another. If so, expect it to fail."
                )
    return None


def _motion_beside(policy: Path) -> Path | None:
    """The motion file that the policy is named after, or else the only one that came with it."""
    run = policy.parent.parent
    folders = [policy.parent, *([run, run / "params"] if policy.parent.name == "exported" else [])]
    files = [file for folder in folders for file in folder.glob("*") if file.suffix in (".npz", ".csv")]
    files = [file for file in files if policy.stem.startswith(file.stem)] or files
    return min(files) if len({file.stem for file in files}) == 1 else None


@lru_cache(maxsize=1)
def _joint_angles(file: Path, _changed: int, robot: Robot) -> Array:
    """Only the poses matter, so a file that states no rate may be read at any."""
    return read_motion(file, ReadOptions(robot=robot, fps=FPS, level=False)).qpos[:, 7:]


def _is_part_of(own: Array, angles: Array) -> bool:
    """Whether these frames of joint angles are each near some frame of `own`."""
    probes = angles[:: 1 + len(angles) // _PROBES]
    return bool(np.mean([np.abs(own - probe).mean(axis=1).min() for probe in probes]) <= _SAME)


def content_name(qpos: Array) -> str:
    """A name that every export of one motion gives it, so that their rollouts can be paired."""
    return f"motion_{hashlib.sha256(np.round(qpos, 3).astype('<f4').tobytes()).hexdigest()[:8]}"
