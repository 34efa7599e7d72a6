"""A robot's description, worked out from its MJCF."""

import hashlib
from dataclasses import replace
from pathlib import Path

from rollouts.robots.mjcf import robot_spec
from rollouts.robots.robot import G1, Robot
from rollouts.utils.errors import HumanScoreError


def infer_robot(path: Path) -> Robot:
    """The G1, with this model file."""
    spec = robot_spec(replace(G1, mjcf=path))
    if tuple(joint.name.removesuffix("_joint") for joint in spec.joints[1:]) != G1.joints:
        raise HumanScoreError(f"{path}: not a 29-joint G1.")
    return replace(G1, mjcf=path, model_digest=hashlib.sha256(path.read_bytes()).hexdigest()[:16])
