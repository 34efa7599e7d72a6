"""Points on the G1's body, and inverse kinematics that takes them to goals."""

from collections.abc import Mapping
from typing import NamedTuple

import mujoco
import numpy as np

from rollouts.g1 import SIDES
from rollouts.robots.mjcf import bare_model
from rollouts.robots.rotations import Array

_ITERATIONS, _DAMPING, _LONGEST_STEP = 25, 2e-4, 0.2


class Point(NamedTuple):
    """A ball on a body, which follows the model's collision shapes."""

    body: str
    centre: tuple[float, float, float]
    radius: float


POINTS = {
    "seat": Point("pelvis", (0, 0, -0.09), 0.072),
    "back": Point("torso_link", (0.01, 0, 0.2), 0.09),
    "head": Point("torso_link", (0, 0, 0.43), 0.06),
}
for side, outwards in zip(SIDES, (1, -1), strict=True):
    POINTS |= {
        f"{side}_heel": Point(f"{side}_ankle_roll_link", (-0.045, 0, -0.015), 0.02),
        f"{side}_toe": Point(f"{side}_ankle_roll_link", (0.12, 0, -0.015), 0.02),
        f"{side}_edge": Point(f"{side}_ankle_roll_link", (0.05, 0.026 * outwards, -0.025), 0.01),
        f"{side}_knee": Point(f"{side}_knee_link", (0.01, 0, 0), 0.045),
        f"{side}_elbow": Point(f"{side}_elbow_link", (-0.01, 0, -0.01), 0.035),
        f"{side}_hand": Point(f"{side}_wrist_yaw_link", (0.15, -0.02 * outwards, 0), 0.035),
    }
SOLE = ("heel", "toe", "edge")
MASS = "mass"
"""The goal of this name is for the centre of mass."""


class Skeleton:
    """The G1's kinematics."""

    def __init__(self) -> None:
        self.model = bare_model()
        self.data = mujoco.MjData(self.model)
        self._bodies = {name: self.model.body(point.body).id for name, point in POINTS.items()}

    def locate(self, qpos: Array) -> dict[str, Array]:
        """The world position of each point and of the centre of mass."""
        data = self.data
        data.qpos = qpos
        mujoco.mj_kinematics(self.model, data)
        mujoco.mj_comPos(self.model, data)
        bodies = list(self._bodies.values())
        centres = np.array([point.centre for point in POINTS.values()])[..., None]
        places = data.xpos[bodies] + (data.xmat[bodies].reshape(-1, 3, 3) @ centres)[..., 0]
        return {**dict(zip(POINTS, places, strict=True)), MASS: data.subtree_com[1].copy()}

    def reach(self, guess: Array, goals: Mapping[str, Array], freedom: Array) -> Array:
        """A pose near `guess` with points at their `goals` and none under the floor.

        A goal's NaN coordinates are left free. `freedom` says how readily each of the 35 degrees moves.
        """
        qpos, goals = guess.copy(), dict(goals)
        low, high = self.model.jnt_range[1:].T
        for _ in range(_ITERATIONS):
            places = self.locate(qpos)
            sunk = [name for name, point in POINTS.items() if places[name][2] < point.radius - 1e-3]
            goals = {name: on_floor(name) for name in sunk} | goals
            error = np.concatenate([goal - places[name] for name, goal in goals.items()])
            wanted = ~np.isnan(error)
            if np.abs(error[wanted]).max() < 1e-5:
                break
            jacobian = np.vstack([self._jacobian(name, places[name]) for name in goals])[wanted] * freedom
            normal = jacobian.T @ jacobian + _DAMPING * np.eye(len(freedom))
            step = freedom * np.linalg.solve(normal, jacobian.T @ error[wanted])
            mujoco.mj_integratePos(self.model, qpos, step, _LONGEST_STEP / max(_LONGEST_STEP, *np.abs(step)))
            qpos[7:] = qpos[7:].clip(low, high)
        return qpos

    def _jacobian(self, name: str, place: Array) -> Array:
        jacobian = np.zeros((3, self.model.nv))
        if name == MASS:
            mujoco.mj_jacSubtreeCom(self.model, self.data, jacobian, 1)
        else:
            mujoco.mj_jac(self.model, self.data, jacobian, None, place, self._bodies[name])
        return jacobian


def on_floor(name: str) -> Array:
    """The goal of resting this point anywhere on the floor."""
    return np.array([np.nan, np.nan, POINTS[name].radius])
