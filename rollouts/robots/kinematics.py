"""Where the G1's bodies are, for a sequence of poses."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import mujoco
import numpy as np

from rollouts.g1 import CONTACT_HEIGHT, FOOT_SITES, KEYPOINTS
from rollouts.robots.mjcf import bare_model
from rollouts.robots.rotations import Array, about_z


@dataclass(frozen=True)
class Poses:
    """Body `position` (frames x bodies x 3), `rotation` (... x 3 x 3) and foot sites (frames x 2 x 3)."""

    position: Array
    rotation: Array
    feet: Array

    @property
    def contact(self) -> Array:
        """Frames x 2: whether each foot is low enough to count as on the floor."""
        return self.feet[..., 2] < CONTACT_HEIGHT

    def in_heading_frame(self) -> "Poses":
        """The poses seen from the floor under the first body, with x along that body's heading."""
        turn = about_z(np.arctan2(self.rotation[:, 0, 1, 0], self.rotation[:, 0, 0, 0]))
        origin = self.position[:, :1] * [1, 1, 0]
        return Poses(
            (self.position - origin) @ turn,
            turn.swapaxes(1, 2)[:, None] @ self.rotation,
            (self.feet - origin) @ turn,
        )


def body_poses(qpos: Array, bodies: tuple[str, ...] = KEYPOINTS, robot: Path | None = None) -> Poses:
    """World poses of the named bodies; by default the 14 keypoints, pelvis first."""
    model = bare_model(robot)
    data = _scratch(robot, threading.get_ident())
    state, xpos, xmat, site_xpos = data.qpos, data.xpos, data.xmat, data.site_xpos
    position, rotation, sites = (np.empty((len(qpos), *view.shape)) for view in (xpos, xmat, site_xpos))
    for frame, pose in enumerate(qpos):
        state[:] = pose
        mujoco.mj_kinematics(model, data)
        position[frame], rotation[frame], sites[frame] = xpos, xmat, site_xpos
    ids = [model.body(name).id for name in bodies]
    feet = [model.site(name).id for name in FOOT_SITES]
    return Poses(position[:, ids], rotation[:, ids].reshape(len(qpos), len(ids), 3, 3), sites[:, feet])


@lru_cache(maxsize=8)
def _scratch(robot: Path | None, _thread: int) -> mujoco.MjData:
    """Making an MjData costs as much as a hundred frames, so each thread keeps its own."""
    return mujoco.MjData(bare_model(robot))
