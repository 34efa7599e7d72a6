"""A robot's model as it is simulated: on a floor, with one PD actuator a joint."""

from collections.abc import Mapping
from functools import cache

import mujoco
import numpy as np

from rollouts.g1 import FPS
from rollouts.robots import Robot
from rollouts.robots.mjcf import bare_model, compile_robot, robot_spec
from rollouts.robots.rotations import Array
from rollouts.simulation.conditions import SETUPS, Setup
from rollouts.utils.errors import HumanScoreError

_UNLIMITED = 1e9


@cache
def motor_model(robot: Robot, setup: str) -> mujoco.MjModel:
    """MuJoCo runs the PD loop itself, so a control step is one call. `World` sets the gains in a copy."""
    if setup != "default" and not robot.is_g1:
        raise HumanScoreError(f"--setup {setup} is for the robot g1, not {robot.name}.")
    spec, settings = robot_spec(robot, visuals=False), SETUPS[setup]
    for material in spec.materials:  # Each episode copies the model, and textures would be most of it.
        material.textures = [""] * len(material.textures)
    for item in (*spec.keys, *spec.sensors, *spec.actuators, *spec.textures):
        spec.delete(item)
    _add_motors(spec, bare_model(robot), settings)
    for name, (mass, centre) in settings.bodies.items():
        spec.body(name).mass, spec.body(name).ipos = mass, centre
    if not any(geom.type == mujoco.mjtGeom.mjGEOM_PLANE for geom in spec.geoms):
        floor = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        floor.contype, floor.conaffinity, floor.condim = 1, 1, 3
    option, kinds = spec.option, mujoco.mjtIntegrator
    option.timestep = 1 / (FPS * settings.substeps)
    option.integrator = kinds.mjINT_IMPLICITFAST if settings.implicit_damping else kinds.mjINT_EULER
    # The default model stops its solver early, for GPUs. On a slippery floor that alone blows it up.
    option.iterations, option.ls_iterations = 100, 50
    # MuJoCo can crash if it steps on from a state that has blown up. Let it reset; `World.diverged` tells.
    option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
    return compile_robot(spec)


def _add_motors(spec: mujoco.MjSpec, original: mujoco.MjModel, settings: Setup) -> None:
    limits = _torque_limits(original)
    for index in range(1, original.njnt):
        joint = spec.joint(original.joint(index).name)
        joint.armature = _by_ending(settings.armatures, joint.name, joint.armature)
        joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
        limit = _by_ending(settings.torque_limits, joint.name, limits[index])
        spec.add_actuator(
            target=joint.name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcelimited=True,
            forcerange=[-limit, limit],
            ctrllimited=False,
        )


def _by_ending(values: Mapping[str, float], joint: str, otherwise: float) -> float:
    return next((values[end] for end in values if joint.removesuffix("_joint").endswith(end)), otherwise)


def _torque_limits(model: mujoco.MjModel) -> Array:
    """A model may limit a joint itself, its actuator's force, or the control of a plain motor."""
    limits = np.where(model.jnt_actfrclimited, np.abs(model.jnt_actfrcrange).max(axis=1), _UNLIMITED)
    by_force = np.where(model.actuator_forcelimited, np.abs(model.actuator_forcerange).max(axis=1), np.inf)
    is_plain = model.actuator_ctrllimited & (model.actuator_biastype == mujoco.mjtBias.mjBIAS_NONE)
    by_control = np.abs(model.actuator_ctrlrange * model.actuator_gainprm[:, :1]).max(axis=1)
    torques = np.minimum(by_force, np.where(is_plain, by_control, np.inf)) * np.abs(model.actuator_gear[:, 0])
    on_joint = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    np.minimum.at(limits, model.actuator_trnid[on_joint, 0], torques[on_joint])
    return limits
