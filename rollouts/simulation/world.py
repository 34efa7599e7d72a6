"""The simulated robot on its floor, driven by PD motors."""

import copy
import hashlib
import math
from functools import cache
from operator import itemgetter

import mujoco
import numpy as np

from rollouts.robots import G1, Robot
from rollouts.robots.mjcf import foot_geoms
from rollouts.robots.rotations import Array
from rollouts.simulation.conditions import FRICTION_RANGE, SETUPS
from rollouts.simulation.motor_model import motor_model
from rollouts.utils.errors import HumanScoreError

MAX_SPEED = 1000.0
"""Of the length of `qvel`, in m/s and rad/s. Only a simulation that has blown up gets this fast."""
AIRBORNE = 0.15
"""A first pose further above the floor than this, in metres for the G1, is in flight. Others are set down."""

_BLOWN_UP = itemgetter(
    *(int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{part}")) for part in ("QPOS", "QVEL", "QACC", "CTRL"))
)


@cache
def model_digest(robot: Robot, setup: str) -> str:
    """A digest of the compiled model and MuJoCo's version. Making it proves that the robot can stand."""
    World(np.zeros((3, len(robot.joints))), robot=robot, setup=setup).clearance()
    model = motor_model(robot, setup)
    digest = hashlib.sha256(mujoco.__version__.encode() + repr(model.opt).encode())
    physical = ("body_", "jnt_", "dof_", "geom_", "pair_", "exclude_", "eq_", "mesh_vert", "actuator_force")
    for name in dir(model):
        if name.startswith(physical):
            digest.update(getattr(model, name).tobytes())
    return digest.hexdigest()


class World:
    """One episode's physics. Torque is kp (target - q) - kd qdot, within the tracker's and robot's limits."""

    def __init__(
        self, gains: Array, friction: float | None = None, robot: Robot = G1, setup: str = "default"
    ) -> None:
        """`gains` has a row each for kp, kd and the torque limit."""
        mujoco.set_mju_user_warning(_ignore)  # `diverged` reads them; MuJoCo would write a log file.
        self.model = model = copy.copy(motor_model(robot, setup))
        self.substeps, self._airborne = SETUPS[setup].substeps, AIRBORNE * robot.scale
        self._floor = int(np.argmax(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE))
        self._floor_pairs = (model.pair_geom1 == self._floor) | (model.pair_geom2 == self._floor)
        self._set_gains(*gains)
        if friction is not None:
            model.pair_friction[self._floor_pairs, :2] = friction
            model.geom_friction[self._floor, 0] = friction
            model.geom_priority[self._floor] = model.geom_priority.max() + 1
            model.geom_condim[self._floor] = max(3, model.geom_condim[self._floor])
        self.data = mujoco.MjData(model)
        self.qpos, self.qvel = self.data.qpos, self.data.qvel
        self._warnings = self.data.warning.number
        self._foot_of = {
            (first, second): side
            for side, geoms in enumerate(foot_geoms(model, robot))
            for geom in geoms
            for first, second in ((self._floor, geom), (geom, self._floor))
        }

    def vary(self, mass: float, friction: float) -> None:
        """Multiply every body's mass and inertia, and every sliding friction. Call it before `place`."""
        model = self.model
        model.body_mass *= mass
        model.body_inertia *= mass
        for sliding in (model.pair_friction[:, :2], model.geom_friction[:, 0]):
            sliding[:] = np.clip(sliding * friction, *FRICTION_RANGE)
        mujoco.mj_setConst(model, self.data)

    def shifted(self, qpos: Array, offsets: Array | float) -> Array:
        """The pose with `offsets` added to its joints, but with none pushed past its limits."""
        model, angles = self.model, qpos[7:]
        low, high = np.where(model.jnt_limited[1:], model.jnt_range[1:].T, [[-np.inf], [np.inf]])
        return np.r_[qpos[:7], np.clip(angles + offsets, np.minimum(low, angles), np.maximum(high, angles))]

    def place(self, qpos: Array, qvel: Array) -> None:
        """Start in this state, with the lowest part of the body on the floor."""
        self.qpos[:], self.qvel[:] = qpos, qvel
        gap = self.clearance()
        if gap < self._airborne:
            self.qpos[2] -= gap

    def clearance(self) -> float:
        """The height in metres of the lowest part that the floor can stop."""
        mujoco.mj_kinematics(self.model, self.data)
        return min(
            mujoco.mj_geomDistance(self.model, self.data, self._floor, geom, 100.0, None)
            for geom in self.solid_geoms()
        )

    def solid_geoms(self) -> list[int]:
        """The robot's geoms that collide with the floor."""
        model, floor = self.model, self._floor
        solid = (model.geom_contype & model.geom_conaffinity[floor]) > 0
        solid |= (model.geom_conaffinity & model.geom_contype[floor]) > 0
        solid[model.pair_geom1[self._floor_pairs]] = solid[model.pair_geom2[self._floor_pairs]] = True
        geoms = np.flatnonzero(solid & (model.geom_bodyid > 0)).tolist()
        if not geoms:
            raise HumanScoreError(
                "No part of the --robot model collides with the floor. Name the scene file that holds its "
                "floor and contact pairs."
            )
        return geoms

    def advance(self, target: Array, substeps: int) -> None:
        """Drive the joints towards `target` for this many physics steps."""
        self.data.ctrl = target
        mujoco.mj_step(self.model, self.data, substeps)

    @property
    def diverged(self) -> bool:
        """Whether the state has stopped meaning anything, even if MuJoCo has since reset it."""
        return any(_BLOWN_UP(self._warnings.tolist())) or not math.hypot(*self.qvel.tolist()) < MAX_SPEED

    def read_feet(self) -> list[float]:
        """For each foot: 1 if it is on the floor, and its contact forces in N, summed, normal first."""
        feet, wrench = [0.0] * 8, np.empty(6)  # On so few numbers, plain floats are quicker than arrays.
        for index, (first, second) in enumerate(self.data.contact.geom.tolist()):
            side = self._foot_of.get((first, second))
            if side is not None:
                mujoco.mj_contactForce(self.model, self.data, index, wrench)
                (normal, along, across, *_), at = wrench.tolist(), 4 * side
                feet[at : at + 4] = 1.0, feet[at + 1] + normal, feet[at + 2] + along, feet[at + 3] + across
        return feet

    def _set_gains(self, kp: Array, kd: Array, limit: Array) -> None:
        model = self.model
        limit = np.minimum(limit, model.actuator_forcerange[:, 1])
        model.actuator_gainprm[:, 0] = kp
        model.actuator_biasprm[:, :3] = np.column_stack([np.zeros(len(kp)), -kp, -kd])
        model.actuator_forcerange[:] = np.column_stack([-limit, limit])


def _ignore(_message: str) -> None:
    pass
