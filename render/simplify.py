"""From a model's CAD meshes and primitive shapes to a few thousand smoothly shaded triangles."""

from dataclasses import dataclass, replace
from pathlib import Path

import fast_simplification
import mujoco
import numpy as np
from scipy.sparse import csr_array

from render.primitives import SHAPES, primitive_mesh
from render.skin import outer_skin
from rollouts.robots import Robot
from rollouts.robots.mjcf import bare_model, bodies_under, compile_robot, robot_spec
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

_CREASE = np.cos(np.radians(50))
_MM = 1000
"""The simplifier's error thresholds are absolute, and suit millimetres."""
_FEWEST_FACES = 24
_LETTERING = "logo_link"
"""Its strokes are narrower than a pixel, and would only flicker."""
_STAND_IN = [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1], [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]
_DARKEST, _DARKEST_ROBOT, _LIGHTEST = 0.2, 0.45, 0.75
"""A black robot would show no shape, and a white one would be lost in the backdrop."""
_VISIBLE_GROUPS = 3
"""MuJoCo shows geom groups 0 to 2 unless told otherwise."""


@dataclass(frozen=True)
class _Part:
    body: int
    grey: float
    points: Array
    faces: Array

    @property
    def normals(self) -> Array:
        """Of the faces, each twice as long as its face is large."""
        a, b, c = self.points[self.faces.T]
        return np.cross(b - a, c - a)


def simplified_robot(robot: Robot, levels: dict[str, int]) -> dict[str, dict[str, Array]]:
    """The arrays of a `Mesh` for each level, given about how many faces it may have, finest first."""
    parts = _parts(robot)
    if not parts:
        raise HumanScoreError(f"{robot.mjcf}: no body has a mesh or a shape to draw.")
    shares = np.array([np.linalg.norm(part.normals, axis=1).sum() ** 0.75 for part in parts])
    meshes, model = {}, bare_model(robot)
    for level, faces in levels.items():
        budgets = np.maximum(faces * shares / shares.sum(), _FEWEST_FACES)
        parts = [_decimated(part, int(budget)) for part, budget in zip(parts, budgets, strict=True)]
        meshes[level] = _joined(parts, len(bodies_under(model, model.body(robot.root).id)))
    return meshes


def visible_geoms(model: mujoco.MjModel, robot: Robot) -> Array:
    """The robot's geoms that MuJoCo would show, or its hidden ones if it would show none."""
    drawable = np.isin(model.geom_type, [int(mujoco.mjtGeom.mjGEOM_MESH), *SHAPES])
    drawable &= model.body_rootid[model.geom_bodyid] == model.body(robot.root).id
    shown = drawable & (model.geom_group < _VISIBLE_GROUPS) & (model.geom_rgba[:, 3] > 0)
    # A body's collision shapes are often left visible, around or inside its mesh.
    collides = (model.geom_contype | model.geom_conaffinity) > 0
    shown &= ~(collides & np.isin(model.geom_bodyid, model.geom_bodyid[shown & ~collides]))
    return np.flatnonzero(shown if shown.any() else drawable)


def geom_greys(model: mujoco.MjModel, robot: Robot) -> Array:
    """How light each geom is, 0 to 1. Robots are drawn in grey, so that colour always means the reference."""
    colours, painted = model.geom_rgba.copy(), model.geom_matid >= 0
    colours[painted] = model.mat_rgba[model.geom_matid[painted]]
    greys = colours[:, :3].mean(axis=1)
    lift = max(_DARKEST_ROBOT - np.median(greys[visible_geoms(model, robot)]), 0)
    return np.clip(greys + lift, _DARKEST, _LIGHTEST)


def _parts(robot: Robot) -> list[_Part]:
    """Compiling all the meshes at once would take 300 MB, so each is compiled among stand-ins."""
    model = _model_with_one_mesh(robot, None)
    geoms = visible_geoms(model, robot)
    shapes = np.isin(model.geom_type[geoms], list(SHAPES))
    parts = [
        _part(model, robot, geom, *primitive_mesh(model.geom_type[geom], model.geom_size[geom]))
        for geom in geoms[shapes]
    ]
    meshes = geoms[~shapes]
    for mesh in np.unique(model.geom_dataid[meshes]):
        if (name := model.mesh(mesh).name) != _LETTERING:
            whole = _model_with_one_mesh(robot, name)
            points = whole.mesh_vert[whole.mesh_vertadr[mesh] :][: whole.mesh_vertnum[mesh]]
            faces = whole.mesh_face[whole.mesh_faceadr[mesh] :][: whole.mesh_facenum[mesh]]
            for geom in meshes[model.geom_dataid[meshes] == mesh]:
                part = _part(whole, robot, geom, points, faces)
                parts.append(_Part(part.body, part.grey, *outer_skin(part.points, part.faces)))
    return sorted(parts, key=lambda part: part.body)


def _model_with_one_mesh(robot: Robot, kept: str | None) -> mujoco.MjModel:
    spec = robot_spec(robot)
    for mesh in spec.meshes:
        mesh.name = mesh.name or Path(mesh.file).stem
        if mesh.name != kept:
            mesh.file, mesh.content_type = "", ""
            mesh.uservert, mesh.userface = _STAND_IN
    return compile_robot(spec)


def _part(model: mujoco.MjModel, robot: Robot, geom: int, points: Array, faces: Array) -> _Part:
    rotation = np.empty(9)
    mujoco.mju_quat2Mat(rotation, model.geom_quat[geom])
    points = (points @ rotation.reshape(3, 3).T + model.geom_pos[geom]) / robot.scale
    return _Part(
        model.geom_bodyid[geom] - model.body(robot.root).id, geom_greys(model, robot)[geom], points, faces
    )


def _decimated(part: _Part, budget: int) -> _Part:
    if len(part.faces) <= budget:
        return part
    points, faces = fast_simplification.simplify(part.points * _MM, part.faces, target_count=budget)
    return replace(part, points=points / _MM, faces=faces)


def _shaded(part: _Part) -> tuple[Array, Array]:
    """Vertices, N x 7, and faces. A corner's normal is its neighbours' mean, but not across a crease."""
    normals = part.normals
    directions = _unit(normals)
    corners = part.faces.ravel()
    at_point = csr_array((np.ones(len(corners)), (np.arange(len(corners)), corners)))
    mine, theirs = (at_point @ at_point.T).nonzero()
    smooth = (directions[mine // 3] * directions[theirs // 3]).sum(axis=1) > _CREASE
    summed = np.zeros((len(corners), 3))
    np.add.at(summed, mine[smooth], normals[theirs[smooth] // 3])
    rows = np.c_[part.points[corners], _unit(summed).round(2), np.full(len(corners), part.grey)]
    vertices, index = np.unique(rows, axis=0, return_inverse=True)
    return vertices, index.reshape(-1, 3)


def _joined(parts: list[_Part], bodies: int) -> dict[str, Array]:
    vertices, faces = zip(*map(_shaded, parts), strict=True)
    counts = [len(rows) for rows in vertices]
    offsets = np.cumsum([0, *counts])
    return {
        "vertices": np.ascontiguousarray(np.concatenate(vertices).T, dtype=np.float32),
        "starts": offsets[np.searchsorted([part.body for part in parts], np.arange(bodies + 1))],
        "faces": np.concatenate([f + at for f, at in zip(faces, offsets, strict=False)]).astype(np.uint32),
    }


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)
