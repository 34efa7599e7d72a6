"""SONIC and SONIC 1.1 (nvidia/GEAR-SONIC), as the HumanTracker benchmark runs them."""

import math
from pathlib import Path

import numpy as np

from rollouts.g1 import JOINTS
from rollouts.robots.rotations import Array
from rollouts.simulation.attitude import gravity_in_root, root_matrix
from rollouts.simulation.history import History
from rollouts.simulation.policy import load_network, load_policy
from rollouts.simulation.reference import Reference
from rollouts.simulation.trackers.g1_motors import M7520_22, bent_pose, motors
from rollouts.utils.errors import HumanScoreError

ENCODER, DECODER = "model_encoder.onnx", "model_decoder.onnx"

_ORDER = np.array(
    [0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 22, 4, 10, 16, 23, 5, 11, 17, 24, 18, 25, 19, 26, 20, 27, 21, 28]
)
"""MuJoCo's index of each of the networks' joints, which are in Isaac Lab's order."""
_ANGLES, _SPEEDS, _TO_MUJOCO = _ORDER + 7, _ORDER + 6, np.argsort(_ORDER)
_MOTORS = motors(hip_pitch=M7520_22)
_DEFAULT = bent_pose(
    hip_pitch=-0.312, knee=0.669, ankle_pitch=-0.363, shoulder_pitch=0.2, shoulder_roll=0.2, elbow=0.6
)
_ORDERED_DEFAULT = _DEFAULT[_ORDER]
_LOOK_AHEAD = np.arange(0, 50, 5)
_TOKEN, _HISTORY = 64, 10
_STATE = (3, 29, 29, 29, 3)  # Gyro, joint offsets, joint speeds, last action, gravity.
_FIRST_VERSION, _VERSION_1_1 = 1762, 1751  # The encoder's width tells them apart.


class Sonic:
    """An encoder turns the next second of the reference into a token, and a decoder that into an action."""

    kp, kd = _MOTORS.kp, _MOTORS.kd
    torque_limit = np.where(_MOTORS.torque_limit == 50, 25, _MOTORS.torque_limit)  # One motor of the two.

    def __init__(self, reference: Reference, policy: Path) -> None:
        if policy.name not in (ENCODER, DECODER):
            raise HumanScoreError(f"{policy}: give sonic the folder that holds {ENCODER} and {DECODER}.")
        encoder = policy.with_name(ENCODER)
        self.by_heading = load_network(encoder).width == _VERSION_1_1
        self.input = np.zeros(_VERSION_1_1 if self.by_heading else _FIRST_VERSION, np.float32)
        self.encoder = load_policy(encoder, len(self.input), _TOKEN)
        self.decoder = load_policy(policy.with_name(DECODER), _TOKEN + _HISTORY * sum(_STATE), len(JOINTS))
        # Views of the input. The zeros around them select the mode that follows a robot's motion.
        self.joint_goals = self.input[4:584].reshape(2, len(_LOOK_AHEAD), -1)
        self.orientations = self.input[584 if self.by_heading else 601 :][:60].reshape(-1, 3, 2)
        self.reference = reference
        self.joints = np.stack([reference.qpos[:, _ANGLES], reference.backward_qvel[:, _SPEEDS]])
        self.ahead = np.minimum(
            np.arange(len(reference.qpos))[:, None] + _LOOK_AHEAD, len(reference.qpos) - 1
        )
        self.rotations: Array | None = None
        self.history = History(_STATE, [_HISTORY] * len(_STATE), repeated=[False] * 4 + [True])
        self.action = np.zeros(len(JOINTS))

    def step(self, frame: int, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        if self.rotations is None:  # The reference is turned once, to face as the robot does at the start.
            turn = _heading(qpos) @ _heading(self.reference.qpos[0]).T
            self.rotations = turn @ self.reference.root.rotation[..., :2]
        ahead, seen_from = self.ahead[frame], _heading(qpos) if self.by_heading else root_matrix(qpos)
        self.joint_goals[:] = self.joints.take(ahead, axis=1)
        self.orientations[:] = seen_from.T @ self.rotations.take(ahead, axis=0)
        joints = (qpos[_ANGLES] - _ORDERED_DEFAULT, qvel[_SPEEDS])
        states = self.history.after(np.concatenate([qvel[3:6], *joints, self.action, gravity_in_root(qpos)]))
        self.action = self.decoder(np.concatenate([self.encoder(self.input), states]))
        return self.action, _DEFAULT + _MOTORS.action_scale * self.action[_TO_MUJOCO]


def _heading(qpos: Array) -> Array:
    """The root's twist about the vertical, as a matrix. It differs from the yaw when the root tilts."""
    w, z = qpos[3], qpos[6]
    angle = 2 * math.atan2(z, w) if math.hypot(w, z) > 1e-8 else 0.0
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([cos, -sin, 0, sin, cos, 0, 0, 0, 1]).reshape(3, 3)
