"""The whole-body tracker of wbc-mjlab/wbc-g1-deploy."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import yaml

from rollouts.g1 import JOINTS
from rollouts.robots.rotations import Array
from rollouts.simulation.policy import load_policy
from rollouts.simulation.reference import Reference
from rollouts.utils.errors import HumanScoreError

_INPUTS = 132


class Wbc:
    """Sees the reference torso and joints and its own state, and corrects the reference's joint angles."""

    def __init__(self, reference: Reference, policy: Path) -> None:
        self.policy = load_policy(policy, _INPUTS)
        self.kp, self.kd, self.default, self.scale = _read_config(policy.with_name("config.yaml"))
        torso = reference.body("torso_link")
        self.joints = reference.qpos[:, 7:]
        velocities = (torso.linear_velocity, torso.angular_velocity)
        self.goals = np.column_stack([torso.position[:, 2], *velocities, -torso.rotation[:, 2], self.joints])
        self.action = np.zeros(len(JOINTS))

    def step(self, frame: int, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        w, x, y, z = qpos[3:7].tolist()
        gravity = (2 * (w * y - x * z), -2 * (y * z + w * x), 2 * (x * x + y * y) - 1)
        state = (qvel[3:6], gravity, qpos[7:] - self.default, qvel[6:], self.action)
        self.action = self.policy(np.concatenate([self.goals[frame], *state]))
        return self.action, self.joints[frame] + self.scale * self.action


def _read_config(path: Path) -> Array:
    """Rows of stiffness, damping, default angle and action scale, 29 wide."""
    try:
        return _parse_config(path.read_bytes())
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise HumanScoreError(
            f"{path}: wbc needs the config.yaml that came with its policy, beside it, with 29 values "
            f"for each of joint_names, stiffness, damping, default_joint_pos and action.scale ({error})."
        ) from error


@lru_cache(maxsize=1)
def _parse_config(content: bytes) -> Array:
    config = yaml.safe_load(content)
    if config["joint_names"] != [f"{name}_joint" for name in JOINTS]:
        raise ValueError("joint_names are not the G1's, in MuJoCo's order")
    rows = [config["stiffness"], config["damping"], config["default_joint_pos"], config["action"]["scale"]]
    return np.array(rows, dtype=float).reshape(len(rows), len(JOINTS))
