"""Where a robot's bodies are, for a sequence of poses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rollouts.g1 import CONTACT_HEIGHT
from rollouts.robots.robot import G1, Robot
from rollouts.robots.rotations import Array, about_z, root_rotation
from rollouts.robots.tree import Frames, body_frames, kinematic_tree

CHUNK = 1024
"""So many poses are worked on at once: their links fit the processor's cache."""


@dataclass(frozen=True)
class Poses:
    """Body `position` (frames x bodies x 3), `rotation` (... x 3 x 3) and soles' middles (frames x 2 x 3)."""

    position: Array
    rotation: Array
    feet: Array
    scale: float = 1.0

    @property
    def contact(self) -> Array:
        """Frames x 2: the authors' rule for contact, a foot below 5 cm."""
        return self.feet[..., 2] < CONTACT_HEIGHT * self.scale

    def in_heading_frame(self) -> "Poses":
        """The poses seen from the floor under the first body, with x along that body's heading."""
        turn = about_z(np.arctan2(self.rotation[:, 0, 1, 0], self.rotation[:, 0, 0, 0]))
        origin = self.position[:, :1] * [1, 1, 0]
        return Poses(
            (self.position - origin) @ turn,
            turn.swapaxes(1, 2)[:, None] @ self.rotation,
            (self.feet - origin) @ turn,
            self.scale,
        )


def body_poses(qpos: Array, bodies: Sequence[str | int] | None = None, robot: Robot = G1) -> Poses:
    """World poses of bodies given by name or by id; by default of the 14 keypoints, root first."""
    tree = kinematic_tree(robot)
    wanted = tree.keypoints if bodies is None else body_frames(robot, bodies)
    shape = (len(qpos), len(wanted.link), 3)
    poses = Poses(np.empty(shape), np.empty((*shape, 3)), np.empty((len(qpos), 2, 3)), robot.scale)
    for start in range(0, len(qpos), CHUNK):
        part = slice(start, start + CHUNK)
        links = link_poses(qpos[part], robot)
        placed = place(links, wanted).transpose(2, 0, 1, 3)
        poses.position[part], poses.rotation[part] = placed[..., 3], placed[..., :3]
        poses.feet[part] = place(links, tree.feet)[..., 3].transpose(2, 0, 1)
    return poses


def link_poses(qpos: Array, robot: Robot) -> Array:
    """Links x 3 x frames x 4: each link's world pose, as the three rows of its rotation and position.

    In this layout a joint costs one matrix product over all frames, and one complex product for its turn.
    """
    tree = kinematic_tree(robot)
    angles = qpos[:, 7:].T.astype(np.float64)
    turns = np.empty(angles.shape, np.complex128)
    turns.real, turns.imag = np.cos(angles), -np.sin(angles)
    links = np.empty((len(angles) + 1, 3, len(qpos), 4))
    links[0, ..., :3], links[0, ..., 3] = root_rotation(qpos).swapaxes(0, 1), qpos[:, :3].T
    rows, planes = links.reshape(len(links), -1, 4), links.view(np.complex128)[..., 0]
    for joint, (parent, slides) in enumerate(
        zip(tree.joints.link.tolist(), tree.slides.tolist(), strict=True)
    ):
        np.dot(rows[parent], tree.joints.pose[joint], out=rows[joint + 1])
        if slides:
            links[joint + 1, ..., 3] += links[joint + 1, ..., 2] * angles[joint]
        else:
            planes[joint + 1] *= turns[joint]
    return links


def place(links: Array, frames: Frames) -> Array:
    """The world poses of frames that are fixed to `links`, in the layout of `link_poses`."""
    return links[frames.link] @ frames.pose[:, None]
