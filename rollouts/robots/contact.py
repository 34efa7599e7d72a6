"""When the feet are on the floor and how fast they slide, from the soles' geometry and motion."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import mujoco
import numpy as np

from rollouts.robots.kinematics import CHUNK, link_poses
from rollouts.robots.mjcf import bare_model
from rollouts.robots.robot import Robot
from rollouts.robots.rotations import Array, rate
from rollouts.robots.shapes import geom_spheres, outermost, sole_geoms
from rollouts.robots.tree import body_frames, kinematic_tree

# Lengths are in metres and speeds in m/s, for a robot of the G1's height.
_LEAST_MARGIN, _MOST_MARGIN = 0.0001, 0.02
_RESTING_HEIGHT, _RESTING_SPEED = 0.005, 0.03
_STANCE_HEIGHT, _STANCE_SPEED = 0.05, 0.7


@dataclass(frozen=True)
class Footing:
    """Frames x 2, left first: the `height` of each foot's lowest point, and its sole's `centre` (... x 3).

    `level` is the cosine of each sole's tilt.
    """

    height: Array
    centre: Array
    level: Array
    scale: float

    @cached_property
    def speed(self) -> Array:
        """Of each sole's middle, across the floor, in m/s."""
        return floor_speed(self.centre)

    @cached_property
    def contact(self) -> Array:
        """Whether each foot of a simulated robot touches the floor.

        Simulators rest a foot a little above or below zero, and files round it. So a foot touches when it is
        as low as the supporting foot usually is, within the scatter of that. So does a still one just above.
        """
        lower = self.height.min(axis=1)
        low, usual, _ = quartiles(lower[np.abs(lower) < _MOST_MARGIN * self.scale])
        # The scatter is taken below the median, because feet in the air widen it above.
        margin = min(max(2 * (usual - low), _LEAST_MARGIN * self.scale), _MOST_MARGIN * self.scale)
        resting = self._low_and_slow(usual, _RESTING_HEIGHT, _RESTING_SPEED)
        return resting | (self.height < max(usual + margin, 0))

    @property
    def slip(self) -> Array:
        """Each foot's `speed` while it is in `contact`, and zero in the air."""
        return self.speed * self.contact

    def meant_contact(self, floor: float = 0.0) -> Array:
        """Whether a reference means each foot to be down. No floor stopped its feet, so speed tells most."""
        return self._low_and_slow(floor, _STANCE_HEIGHT, _STANCE_SPEED)

    def agrees_with(self, reference: "Footing", floor: float) -> Array:
        """Whether each foot's contact is what the reference means, or what the reference's foot does too."""
        frames = len(self.height)
        meant, touching = reference.meant_contact(floor)[:frames], reference.contact[:frames]
        return (self.contact == meant) | ((self.contact == touching) & (self.meant_contact(floor) == meant))

    def _low_and_slow(self, floor: float, height: float, speed: float) -> Array:
        return (self.height < floor + height * self.scale) & (self.speed < speed * self.scale)


def footing(qpos: Array, robot: Robot) -> Footing:
    """The feet of a sequence of poses."""
    chunks = (qpos[start : start + CHUNK] for start in range(0, len(qpos) or 1, CHUNK))
    return footing_of(
        np.concatenate([foot_columns(link_poses(each, robot), robot) for each in chunks]), robot
    )


def foot_columns(links: Array, robot: Robot) -> Array:
    """Frames x 2 x 5, from `link_poses`: each sole's middle, its lowest height and how level it is."""
    feet = kinematic_tree(robot).feet
    columns = np.empty((links.shape[2], 2, 5))
    for side, (carriers, centres, radii, up) in enumerate(sole_spheres(robot)):
        foot = links[feet.link[side]]
        columns[:, side, :3] = (foot @ feet.pose[side, :, 3]).T
        columns[:, side, 3] = ((links[carriers, 2] @ centres)[..., 0] - radii).min(axis=0)
        columns[:, side, 4] = foot[2] @ up
    return columns


def footing_of(columns: Array, robot: Robot) -> Footing:
    """The result of `foot_columns`, by name."""
    return Footing(columns[..., 3], columns[..., :3], columns[..., 4], robot.scale)


def floor_speed(points: Array) -> Array:
    """The horizontal speed in m/s of points that are frames x ... x 3."""
    velocity = rate(points[..., :2])
    return np.hypot(velocity[..., 0], velocity[..., 1])


def quartiles(values: Array) -> list[float]:
    """The three quartiles, each one of the values; zeros if there are none. `np.quantile` is much slower."""
    return (
        np.sort(values)[[len(values) * part // 4 for part in (1, 2, 3)]].tolist() if len(values) else [0] * 3
    )


class Sole(NamedTuple):
    """Spheres whose hull is a foot: the `link` of each, its `centre` there (N x 4 x 1) and `radius` (N x 1).

    `up` is the sole's normal in the foot's link. It and the centres are in homogeneous coordinates.
    """

    link: Array
    centre: Array
    radius: Array
    up: Array


@cache
def sole_spheres(robot: Robot) -> tuple[Sole, ...]:
    """The left and the right foot, as far as they can touch a floor."""
    model, tree = bare_model(robot), kinematic_tree(robot)
    standing = link_poses(model.qpos0[None], robot)
    soles = []
    for side, geoms in enumerate(sole_geoms(model, robot.feet)):
        rows = [_spheres_in_link(model, robot, geom) for geom in geoms]
        spheres = np.vstack(rows or [np.r_[tree.feet.link[side], tree.feet.pose[side, :, 3], 0]])
        up = standing[0, :, 0, 2] @ standing[tree.feet.link[side], :, 0] * [1, 1, 1, 0]
        soles.append(Sole(spheres[:, 0].astype(int), spheres[:, 1:5, None], spheres[:, 5:], up))
    return tuple(soles)


def _spheres_in_link(model: mujoco.MjModel, robot: Robot, geom: int) -> Array:
    spheres = geom_spheres(model, geom)
    spheres = spheres[outermost(spheres)]
    (link,), (pose,) = body_frames(robot, [model.geom_bodyid[geom]])
    centres = spheres[:, :3] @ pose[:, :3].T + pose[:, 3]
    return np.column_stack([np.full(len(spheres), link), centres, spheres[:, 3]])
