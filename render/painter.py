"""The default painter: floor, shadow, ghost and robot, drawn on the CPU with no OpenGL."""

import numpy as np

from render import raster
from render.camera import FORWARD, RIGHT, lens
from render.look import Look
from render.meshes import Mesh, robot_surface
from render.picture import Picture, ink
from render.shot import Take
from rollouts.robots.rotations import Array

ROBOT_INK = ink((0, 0, 0), (255, 255, 255))
GHOST_INK = ink((215, 95, 0), (255, 205, 120), opacity=0.42)
_SHADOW_INK = ink((190, 194, 202), (40, 44, 52), opacity=0.74)
_CONTACT_INK = ink((20, 170, 90), (20, 170, 90), opacity=0.55)

_VERTICAL = np.array([0.0, 0.0, 1.0])
_LEVEL = np.cross(_VERTICAL, RIGHT)
_SHADOW_DRIFT = 0.22 * RIGHT + 0.16 * _LEVEL
"""How far along the floor a point's shadow falls, for each metre of its height."""
_ONTO_FLOOR = np.eye(3) + np.outer(_SHADOW_DRIFT - _VERTICAL, _VERTICAL)
_SHADOW_FADE = 0.12
"""A shadow is darkest where the robot touches the floor, and has half faded at this height."""
_MARKER_RADIUS = 0.15


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


KEY_LIGHT = _unit(_VERTICAL - 0.7 * RIGHT - 0.7 * _LEVEL)
"""Towards the light: above the camera's left shoulder."""
_LIGHTS = np.array([KEY_LIGHT, _VERTICAL, -FORWARD, _unit(KEY_LIGHT - FORWARD)])


class Painter:
    """Adds the robot, and what goes with it, to the floor that `pane` holds."""

    def __init__(self, look: Look) -> None:
        self.look = look
        self.pane = Picture(look.width, look.height)
        self._surface = robot_surface(look.robot)
        self._lens = lens(look.width, look.height)
        self._undersides = np.ascontiguousarray(self._surface.coarse.faces[:, ::-1])
        self._samples = np.zeros((look.height, look.width * raster.SAMPLES), dtype=np.int32)
        self._spans = np.tile(np.array([look.width, 0], dtype=np.int32), (look.height, 1))
        self._places = np.tile(raster.SAMPLE_OFFSETS, look.width)
        self._places[0] += np.repeat(np.arange(look.width), raster.SAMPLES)

    def close(self) -> None:
        """Release what a painter holds besides memory. This one holds nothing."""

    def paint(self, take: Take, frame: int) -> None:
        """Paint a recorded frame. The robot goes on last, so that nothing can hide it."""
        self._paint_shadow(take, frame)
        if self.look.contacts:
            self._paint_contacts(take, frame)
        if self.look.ghost:
            self.paint_ghost(take, frame)
        self.paint_robot(take, frame)

    def paint_ghost(self, take: Take, frame: int) -> None:
        """Add the reference."""
        self._paint_solid(self._surface.coarse, take.ghost.at(frame), take.eye[frame], GHOST_INK)

    def paint_robot(self, take: Take, frame: int) -> None:
        """Add the robot."""
        self._paint_solid(self._surface.fine, take.robot.at(frame), take.eye[frame], ROBOT_INK)

    def _paint_solid(self, mesh: Mesh, pose: tuple[Array, Array], eye: Array, colour: Array) -> None:
        points = self._projected(mesh, *pose, eye, self._lens)
        raster.light(mesh.vertices, mesh.starts, (_LIGHTS @ pose[0]).astype(np.float32), points[3])
        self._paint_layer(points, mesh.faces, colour)

    def _paint_shadow(self, take: Take, frame: int) -> None:
        view = self._lens @ _ONTO_FLOOR
        points = self._projected(self._surface.coarse, *take.robot.at(frame), take.eye[frame], view)
        points[2] = points[3] = 56 + 198 * _SHADOW_FADE / (_SHADOW_FADE + points[4].clip(min=0))
        points[4] = 0  # A foot that has sunk into the floor still casts its shadow.
        self._paint_layer(points, self._undersides, _SHADOW_INK)

    def _paint_contacts(self, take: Take, frame: int) -> None:
        for foot in take.robot.poses.feet[frame, take.contact[frame]]:
            under = foot[None] * [1, 1, 0]
            points = self._projected(_MARKER, np.eye(3)[None], under, take.eye[frame], self._lens)
            points[3] = 1
            self._paint_layer(points, _MARKER.faces, _CONTACT_INK)

    def _projected(self, mesh: Mesh, rotation: Array, position: Array, eye: Array, view: Array) -> Array:
        """`view` is the lens, times whatever moves the world's points first."""
        rows = np.concatenate([view, _VERTICAL[None]])
        matrices = np.empty((len(rotation), 4, 4), dtype=np.float32)
        matrices[..., :3] = rows @ rotation
        matrices[..., 3] = position @ rows.T - np.append(self._lens @ eye, 0)
        points = np.empty((5, mesh.vertices.shape[1]), dtype=np.float32)
        raster.project(mesh.vertices, mesh.starts, matrices, points)
        return points

    def _paint_layer(self, points: Array, faces: Array, colour: Array) -> None:
        raster.fill(points, faces, self._places, self._samples, self._spans)
        raster.blend(self._samples, self._spans, colour, self.pane.luma, self.pane.chroma)


def _disc(radius: float, sides: int = 48) -> Mesh:
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    vertices = np.zeros((7, sides), dtype=np.float32)
    vertices[:2] = radius * np.cos(angles), radius * np.sin(angles)
    faces = np.array([(0, corner, corner + 1) for corner in range(1, sides - 1)], dtype=np.uint32)
    return Mesh(vertices, np.array([0, sides]), faces)


_MARKER = _disc(_MARKER_RADIUS)
