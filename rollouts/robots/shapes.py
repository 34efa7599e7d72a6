"""The extent of geoms, as spheres whose convex hull is each geom."""

from collections.abc import Iterable
from itertools import product

import mujoco
import numpy as np

from rollouts.robots.mjcf import geoms_under
from rollouts.robots.rotations import Array

_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
_ENDS = np.array([[0, 0, -1.0], [0, 0, 1]])
_RING = np.array([[np.cos(angle), np.sin(angle), 0] for angle in np.arange(16) * np.pi / 8])
_LATITUDES = np.radians([15, 45, 70, 85, 89])[:, None, None]
_DOWNWARDS = np.vstack([*(_RING * np.cos(_LATITUDES) - [0, 0, 1] * np.sin(_LATITUDES)), _ENDS[:1]])
_ALL_ROUND = np.vstack([_DOWNWARDS, -_DOWNWARDS])


def geom_spheres(model: mujoco.MjModel, geom: int) -> Array:
    """N x 4: centres in the frame of the geom's body, and radii."""
    types = mujoco.mjtGeom
    kind, size = types(model.geom_type[geom]), model.geom_size[geom]
    if kind == types.mjGEOM_MESH:
        mesh = model.mesh(model.geom_dataid[geom])
        centres = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
    elif kind in (types.mjGEOM_SPHERE, types.mjGEOM_CAPSULE):
        centres = _ENDS * size[1] * (kind == types.mjGEOM_CAPSULE)
    elif kind == types.mjGEOM_CYLINDER:
        centres = (_RING * size[0] + _ENDS[:, None] * size[1]).reshape(-1, 3)
    else:
        centres = (_ALL_ROUND if kind == types.mjGEOM_ELLIPSOID else _CORNERS) * size
    rotation = np.empty(9)
    mujoco.mju_quat2Mat(rotation, model.geom_quat[geom])
    radius = size[0] if kind in (types.mjGEOM_SPHERE, types.mjGEOM_CAPSULE) else 0
    placed = centres @ rotation.reshape(3, 3).T + model.geom_pos[geom]
    return np.column_stack([placed, np.full(len(placed), radius)])


def world_spheres(model: mujoco.MjModel, data: mujoco.MjData, geoms: Iterable[int]) -> Array:
    """The spheres of all these geoms, where `data` has their bodies."""
    parts = [np.empty((0, 4))]
    for geom in geoms:
        spheres, body = geom_spheres(model, geom), data.body(model.geom_bodyid[geom])
        spheres[:, :3] = spheres[:, :3] @ body.xmat.reshape(3, 3).T + body.xpos
        parts.append(spheres)
    return np.vstack(parts)


def outermost(spheres: Array) -> Array:
    """The indices of the few spheres that reach furthest in some direction."""
    return np.unique((spheres[:, :3] @ _ALL_ROUND.T + spheres[:, 3:]).argmax(axis=0))


def sole_geoms(model: mujoco.MjModel, feet: Iterable[str]) -> list[list[int]]:
    """For each foot, its geoms that can touch a floor. If none can, all of its geoms."""
    solid = (model.geom_contype | model.geom_conaffinity) > 0
    for first, second in ((model.pair_geom1, model.pair_geom2), (model.pair_geom2, model.pair_geom1)):
        solid[first[model.body_weldid[model.geom_bodyid[second]] == 0]] = True
    feet_geoms = [geoms_under(model, foot) for foot in feet]
    return [[geom for geom in geoms if solid[geom]] or geoms for geoms in feet_geoms]
