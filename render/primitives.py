"""Triangles for MuJoCo's primitive shapes, from which some robots are drawn."""

from itertools import product

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from rollouts.robots.rotations import Array

_AROUND = np.exp(2j * np.pi * np.arange(24) / 24)
_RING = np.column_stack([_AROUND.real, _AROUND.imag, np.zeros(len(_AROUND))])
_UP = np.array([0, 0, 1.0])
_DOME = np.vstack(
    [*(_RING * np.cos(rise) + _UP * np.sin(rise) for rise in np.radians(range(0, 90, 15))), _UP]
)
_FLIP = np.array([1, 1, -1])

SHAPES = {
    int(mujoco.mjtGeom.mjGEOM_SPHERE): lambda size: _DOME * size[0],
    int(mujoco.mjtGeom.mjGEOM_ELLIPSOID): lambda size: _DOME * size,
    int(mujoco.mjtGeom.mjGEOM_CAPSULE): lambda size: _DOME * size[0] + _UP * size[1],
    int(mujoco.mjtGeom.mjGEOM_CYLINDER): lambda size: _RING * size[0] + _UP * size[1],
    int(mujoco.mjtGeom.mjGEOM_BOX): lambda size: np.array([*product((-1, 1), (-1, 1), (1,))]) * size,
}
"""The points of each shape's upper half, from its `geom_size`."""


def primitive_mesh(shape: int, size: Array) -> tuple[Array, Array]:
    """The points and the triangles, anticlockwise from outside, in the geom's frame."""
    upper = SHAPES[int(shape)](size)
    points = np.vstack([upper, upper * _FLIP])
    faces = ConvexHull(points).simplices
    a, b, c = points[faces.T]
    inward = (np.cross(b - a, c - a) * a).sum(axis=1) < 0
    faces[inward] = faces[inward, ::-1]
    return points, faces
