"""The table of observation terms. A term is a function from a `State` to a few numbers."""

from collections.abc import Callable
from functools import cached_property

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from rollouts.robots.mjcf import bare_model
from rollouts.robots.rotations import Array
from rollouts.simulation.attitude import gravity_in_root, root_matrix
from rollouts.simulation.reference import BodyMotion, Reference


class State:
    """What a term may read. `qpos` and `qvel` are MuJoCo's; other joint vectors are in the policy's order.

    `joints` holds the robot's index of each of the policy's joints, and `action` the last raw output.
    Names that begin with `ref_` hold every frame of the reference.
    """

    def __init__(
        self, reference: Reference, joints: Array, default: Array, anchor: Callable[[], str]
    ) -> None:
        self.reference, self.joints, self.default = reference, joints, default
        self.frame, self.qpos, self.qvel = 0, reference.qpos[0], reference.qvel[0]
        self.action = np.zeros(len(joints))
        self._anchor_name, self._angles, self._speeds = anchor, joints + 7, joints + 6
        self._posed: Array | None = None
        self._bodies: dict[str, tuple[Array, Array]] = {}
        self.ref_joint_pos, self.ref_joint_vel = (
            reference.qpos[:, self._angles],
            reference.qvel[:, self._speeds],
        )

    @property
    def joint_pos(self) -> Array:
        return self.qpos[self._angles]

    @property
    def joint_vel(self) -> Array:
        return self.qvel[self._speeds]

    @cached_property
    def ref_anchor(self) -> BodyMotion:
        return self.reference.body(self._anchor_name())

    @property
    def anchor(self) -> tuple[Array, Array]:
        """The world position and rotation matrix of the robot's anchor body."""
        return self.body(self._anchor_name())

    def body(self, name: str) -> tuple[Array, Array]:
        """The world position and rotation matrix of any body. The next step overwrites them."""
        model, data = self._physics
        if self._posed is not self.qpos:
            data.qpos = self._posed = self.qpos
            mujoco.mj_kinematics(model, data)
        if name not in self._bodies:
            self._bodies[name] = data.body(name).xpos, data.body(name).xmat.reshape(3, 3)
        return self._bodies[name]

    @cached_property
    def _physics(self) -> tuple[mujoco.MjModel, mujoco.MjData]:
        return (model := bare_model(self.reference.robot)), mujoco.MjData(model)

    @cached_property
    def ref_command(self) -> Array:
        return np.hstack([self.ref_joint_pos, self.ref_joint_vel])

    @cached_property
    def ref_wbc_command(self) -> Array:
        anchor = self.ref_anchor
        speeds = (anchor.linear_velocity, anchor.angular_velocity)
        return np.column_stack([anchor.position[:, 2], *speeds, -anchor.rotation[:, 2], self.ref_joint_pos])


Term = Callable[[State], ArrayLike]


def _anchor_position(state: State) -> Array:
    position, rotation = state.anchor
    return (state.ref_anchor.position[state.frame] - position).dot(rotation)


def _anchor_orientation(state: State) -> Array:
    return state.anchor[1].T.dot(state.ref_anchor.rotation[state.frame, :, :2]).ravel()


TERMS: dict[str, Term] = {
    "command": lambda s: s.ref_command[s.frame],
    "motion_anchor_pos_b": _anchor_position,
    "motion_anchor_ori_b": _anchor_orientation,
    "base_lin_vel": lambda s: s.qvel[:3].dot(root_matrix(s.qpos)),
    "base_ang_vel": lambda s: s.qvel[3:6],
    "projected_gravity": lambda s: gravity_in_root(s.qpos),
    "joint_pos": lambda s: s.joint_pos - s.default,
    "joint_vel": lambda s: s.joint_vel,
    "actions": lambda s: s.action,
    "wbc_command": lambda s: s.ref_wbc_command[s.frame],
    "ref_base_height": lambda s: s.ref_wbc_command[s.frame, :1],
    "ref_base_lin_vel_b": lambda s: s.ref_wbc_command[s.frame, 1:4],
    "ref_base_ang_vel_b": lambda s: s.ref_wbc_command[s.frame, 4:7],
    "ref_gravity_b": lambda s: s.ref_wbc_command[s.frame, 7:10],
    "ref_joint_pos": lambda s: s.ref_joint_pos[s.frame],
    "ref_joint_vel": lambda s: s.ref_joint_vel[s.frame],
}
_UNITREE = {
    "motion_command": "command",
    "joint_pos_rel": "joint_pos",
    "joint_vel_rel": "joint_vel",
    "last_action": "actions",
}
TERMS |= {theirs: TERMS[ours] for theirs, ours in _UNITREE.items()}
