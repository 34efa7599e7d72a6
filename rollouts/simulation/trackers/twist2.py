"""TWIST2's general motion tracker (amazon-far/TWIST2)."""

from pathlib import Path

import numpy as np

from rollouts.g1 import JOINTS
from rollouts.robots.rotations import Array
from rollouts.simulation.attitude import roll_pitch
from rollouts.simulation.policy import load_policy
from rollouts.simulation.reference import Reference
from rollouts.simulation.trackers.g1_motors import bent_pose

_GOAL, _ROW, _HISTORY = 35, 127, 10
_DEFAULT = bent_pose(hip_pitch=-0.2, knee=0.4, ankle_pitch=-0.2, shoulder_roll=0.4, elbow=1.2)
_VELOCITY_SCALE = np.array([0 if "ankle" in name else 0.05 for name in JOINTS])
_GYRO_SCALE, _ACTION_SCALE, _ACTION_LIMIT = 0.25, 0.5, 10


class Twist2:
    """Sees the current goal and state, the ten before them, and the goal again."""

    kp = torque_limit = np.array([100, 100, 100, 150, 40, 40] * 2 + [150] * 3 + [40, 40, 40, 40, 4, 4, 4] * 2)
    kd = np.array([2, 2, 2, 4, 2, 2] * 2 + [4] * 3 + [5, 5, 5, 5, 0.2, 0.2, 0.2] * 2)

    def __init__(self, reference: Reference, policy: Path) -> None:
        self.policy = load_policy(policy, (1 + _HISTORY) * _ROW + _GOAL, len(JOINTS))
        root = reference.root
        self.goals = np.column_stack(
            [
                root.linear_velocity[:, :2],
                root.position[:, 2],
                [roll_pitch(pose) for pose in reference.qpos],
                root.angular_velocity[:, 2],
                reference.qpos[:, 7:],
            ]
        )
        self.history = np.zeros(_HISTORY * _ROW)
        self.action = np.zeros(len(JOINTS))

    def step(self, frame: int, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        goal, tilt = self.goals[frame], roll_pitch(qpos)
        joints = (qpos[7:] - _DEFAULT, qvel[6:] * _VELOCITY_SCALE)
        row = np.concatenate([goal, qvel[3:6] * _GYRO_SCALE, tilt, *joints, self.action])
        self.action = self.policy(np.concatenate([row, self.history, goal]))
        self.history = np.concatenate([self.history[_ROW:], row])
        clipped = np.minimum(np.maximum(self.action, -_ACTION_LIMIT), _ACTION_LIMIT)  # Quicker than clip.
        return self.action, _DEFAULT + _ACTION_SCALE * clipped
