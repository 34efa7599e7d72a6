"""Humanoid-GPT's MLP tracker (GalaxyGeneralRobotics/Humanoid-GPT), as the HumanTracker benchmark runs it."""

import math
from pathlib import Path

import numpy as np

from rollouts.g1 import JOINTS
from rollouts.robots import G1
from rollouts.robots.kinematics import CHUNK, body_poses
from rollouts.robots.rotations import Array, about_z
from rollouts.simulation.attitude import gravity_in_root, yaw
from rollouts.simulation.motor_model import motor_model
from rollouts.simulation.policy import load_policy
from rollouts.simulation.reference import Reference
from rollouts.simulation.trackers.g1_motors import bent_pose, motors

_INPUTS = 136
_DEFAULT = bent_pose(
    hip_pitch=-0.1, knee=0.3, ankle_pitch=-0.2, shoulder_pitch=0.2, shoulder_roll=0.3, elbow=1.28
)


class HumanoidGpt:
    """Sees its state, the reference's next frame, and how far it has strayed over the floor."""

    kp, kd, torque_limit, action_scale = motors()

    def __init__(self, reference: Reference, policy: Path) -> None:
        self.policy = load_policy(policy, _INPUTS, len(JOINTS), output="continuous_actions")
        qpos, qvel, rotation = reference.qpos, reference.backward_qvel, reference.root.rotation
        yaws = np.arctan2(rotation[:, 1, 0], rotation[:, 0, 0])
        # One turn takes the spin to the world. The authors' code turns it again, and so must we.
        spin = np.einsum("fij,fj->fi", rotation @ rotation, qvel[:, 3:6])
        travel = qvel[:, :3] + np.cross(spin, _centre_of_mass(qpos) - qpos[:, :3])
        headed = [np.einsum("fij,fi->fj", about_z(yaws), world) for world in (spin, travel)]
        goals = np.column_stack([qpos[:, 7:] - _DEFAULT, qpos[:, 2], -rotation[:, 2], *headed])
        self.next_goals = np.vstack([goals[1:], goals[-1:]])
        self.places = np.column_stack([qpos[:, :2], yaws])
        self.action = np.zeros(len(JOINTS))

    def step(self, frame: int, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        (x, y, wanted), facing = self.places[frame].tolist(), yaw(qpos)
        x, y, cos, sin = x - qpos[0], y - qpos[1], math.cos(facing), math.sin(facing)
        strayed = (math.cos(wanted - facing), math.sin(wanted - facing), cos * x + sin * y, cos * y - sin * x)
        state = (qvel[3:6], gravity_in_root(qpos), qpos[7:] - _DEFAULT, qvel[6:], self.action)
        self.action = self.policy(np.concatenate([*state, self.next_goals[frame], strayed]))
        return self.action, _DEFAULT + np.multiply(self.action_scale, self.action)


def _centre_of_mass(qpos: Array) -> Array:
    """With the masses of the authors' G1, in whichever set-up the tracker runs."""
    model = motor_model(G1, "released")
    shares, centres, parts = model.body_mass[1:] / model.body_mass.sum(), model.body_ipos, []
    for start in range(0, len(qpos), CHUNK):
        bodies = body_poses(qpos[start : start + CHUNK], range(1, model.nbody), G1)
        parts.append(shares @ (bodies.position + np.einsum("fbij,bj->fbi", bodies.rotation, centres[1:])))
    return np.concatenate(parts)
