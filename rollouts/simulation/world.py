"""The simulated G1 on its floor, driven by PD motors."""

import copy
import hashlib
import math
from functools import cache

import mujoco
import numpy as np

from rollouts.g1 import FOOT_SITES, FPS, JOINTS
from rollouts.robots import G1, Robot
from rollouts.robots.mjcf import compile_robot, robot_spec
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

SUBSTEPS = 10
TIMESTEP = 1 / (FPS * SUBSTEPS)
MAX_SPEED = 1000.0
"""Of the length of `qvel`, in m/s and rad/s. Only a simulation that has blown up gets this fast."""
AIRBORNE = 0.15
"""A first pose further above the floor than this, in metres, is in flight. A lower one is set down."""

_BLOWN_UP = [
    int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{part}")) for part in ("QPOS", "QVEL", "QACC", "CTRL")
]


@cache
def motor_model(robot: Robot) -> mujoco.MjModel:
    """The robot with a floor and one PD actuator a joint, whose gains `World` sets. Do not change it.

    MuJoCo runs the PD loop itself, so a control step is one call.
    """
    spec = robot_spec(robot, visuals=False)
    for item in (*spec.keys, *spec.sensors, *spec.actuators):
        spec.delete(item)
    for joint in JOINTS:
        spec.add_actuator(
            target=f"{joint}_joint",
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
        )
    if not any(geom.type == mujoco.mjtGeom.mjGEOM_PLANE for geom in spec.geoms):
        floor = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        floor.contype, floor.conaffinity, floor.condim = 1, 1, 3
    spec.option.timestep = TIMESTEP
    # The default model stops its solver early, for GPUs. On a slippery floor that alone blows it up.
    spec.option.iterations, spec.option.ls_iterations = 100, 50
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # MuJoCo can crash if it steps on from a state that has blown up. Let it reset; `World.diverged` tells.
    spec.option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
    return compile_robot(spec)


def model_digest(robot: Robot) -> str:
    """A digest of the compiled model and MuJoCo's version. Making it proves that the robot can stand."""
    World(np.zeros((3, len(JOINTS))), robot=robot).clearance()
    model = motor_model(robot)
    digest = hashlib.sha256(mujoco.__version__.encode() + repr(model.opt).encode())
    for name in dir(model):
        if name.startswith(("body_", "jnt_", "dof_", "geom_", "pair_", "exclude_", "eq_", "mesh_vert")):
            digest.update(getattr(model, name).tobytes())
    return digest.hexdigest()


class World:
    """One episode's physics. Torque is kp (target - q) - kd qdot, within the tracker's and robot's limits."""

    def __init__(self, gains: Array, friction: float | None = None, robot: Robot = G1) -> None:
        """`gains` has a row each for kp, kd and the torque limit."""
        mujoco.set_mju_user_warning(_ignore)  # `diverged` reads them; MuJoCo would write a log file.
        self.model = model = copy.copy(motor_model(robot))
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
            for side, site in enumerate(FOOT_SITES)
            for geom in np.flatnonzero(model.geom_bodyid == model.site(site).bodyid).tolist()
            for first, second in ((self._floor, geom), (geom, self._floor))
        }

    def place(self, qpos: Array, qvel: Array) -> None:
        """Start in this state, with the lowest part of the body on the floor."""
        self.qpos[:], self.qvel[:] = qpos, qvel
        gap = self.clearance()
        if gap < AIRBORNE:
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
        warnings = self._warnings.tolist()
        return any(warnings[kind] for kind in _BLOWN_UP) or not math.hypot(*self.qvel.tolist()) < MAX_SPEED

    def read_feet(self) -> list[float]:
        """For each foot: 1 if it is on the floor, and its contact forces in N, summed, normal first."""
        feet, wrench = [0.0] * 8, np.empty(6)  # On so few numbers, plain floats are quicker than arrays.
        for index, (first, second) in enumerate(self.data.contact.geom.tolist()):
            side = self._foot_of.get((first, second))
            if side is not None:
                mujoco.mj_contactForce(self.model, self.data, index, wrench)
                feet[4 * side] = 1.0
                for column, force in enumerate(wrench.tolist()[:3], start=4 * side + 1):
                    feet[column] += force
        return feet

    def _set_gains(self, kp: Array, kd: Array, limit: Array) -> None:
        model = self.model
        limit = np.minimum(limit, np.where(model.jnt_actfrclimited, model.jnt_actfrcrange[:, 1], np.inf)[1:])
        model.actuator_gainprm[:, 0] = kp
        model.actuator_biasprm[:, :3] = np.column_stack([np.zeros(len(kp)), -kp, -kd])
        model.actuator_forcerange[:] = np.column_stack([-limit, limit])
        model.actuator_forcelimited[:], model.actuator_ctrllimited[:] = True, False


def _ignore(_message: str) -> None:
    pass
