"""The default painter: floor, shadow, ghost and robot, drawn on the CPU with no OpenGL."""

import numpy as np

from render import raster
from render.camera import AWAY, FORWARD, RIGHT, lens
from render.look import Look
from render.meshes import Mesh, robot_surface
from render.picture import Picture, ink
from render.shot import Take
from rollouts.robots.rotations import Array

ROBOT_INK = ink((0, 0, 0), (255, 255, 255))
GHOST_INK = ink((215, 95, 0), (255, 205, 120), opacity=0.42)
_SHADOW_INK = ink((190, 194, 202), (40, 44, 52), opacity=0.74)
_CONTACT_INK = ink((20, 170, 90), (20, 170, 90), opacity=0.55)

_TRAIL_INKS = [ink(colour, colour, opacity=0.9) for colour in ((30, 100, 220), (205, 40, 140))]
_TETHER_INK = ink((225, 120, 20), (225, 120, 20), opacity=0.6)
_VERTICAL = np.array([0.0, 0.0, 1.0])
_SHADOW_DRIFT = 0.22 * RIGHT + 0.16 * AWAY
"""How far along the floor a point's shadow falls, for each metre of its height."""
_ONTO_FLOOR = np.eye(3) + np.outer(_SHADOW_DRIFT - _VERTICAL, _VERTICAL)
_SHADOW_FADE = 0.12
"""A shadow is darkest where the robot touches the floor, and has half faded at this height."""
_MARKER_RADIUS = 0.15
_TRAIL_FRAMES, _TRAIL_WIDTH, _TETHER_WIDTH, _LONGEST_TETHER = 100, 0.012, 0.03, 8.0


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


KEY_LIGHT = _unit(_VERTICAL - 0.7 * RIGHT - 0.7 * AWAY)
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
            self._paint_tether(take, frame)
            self.paint_ghost(take, frame)
        if self.look.trails:
            path = take.robot.poses.feet[max(frame - _TRAIL_FRAMES, 0) : frame + 1].clip(
                min=[-np.inf, -np.inf, 0]
            )
            for side, colour in enumerate(_TRAIL_INKS):
                self._paint_line(path[:, side], _TRAIL_WIDTH, -FORWARD, take.eye[frame], colour)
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
            self._paint_flat(_MARKER, foot * [1, 1, 0], take.eye[frame], _CONTACT_INK)

    def _paint_tether(self, take: Take, frame: int) -> None:
        """A line on the floor from the robot to where a ghost that is drawn nearer really is."""
        if take.ghost_is_moved[frame]:
            start = take.robot.poses.position[frame, 0] * [1, 1, 0]
            way = (take.ghost.poses.position[frame, 0] - take.ghost_shift[frame] - start) * [1, 1, 0]
            way *= _LONGEST_TETHER / max(float(np.linalg.norm(way)), _LONGEST_TETHER)
            self._paint_line(
                np.linspace(start, start + way, 33), _TETHER_WIDTH, _VERTICAL, take.eye[frame], _TETHER_INK
            )

    def _paint_line(self, path: Array, width: float, normal: Array, eye: Array, colour: Array) -> None:
        """A ribbon along `path`, points x 3, whose flat side faces `normal`."""
        across = np.cross(normal, np.diff(path, axis=0))
        across *= width / 2 / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-9)
        first, last = path[:-1] - path[0], path[1:] - path[0]
        vertices = np.zeros((7, 4 * len(across)), dtype=np.float32)
        vertices[:3] = (
            np.stack([first - across, last - across, last + across, first + across], 1).reshape(-1, 3).T
        )
        faces = (4 * np.arange(len(across))[:, None, None] + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3)
        self._paint_flat(
            Mesh(vertices, np.array([0, 4 * len(across)]), faces.astype(np.uint32)), path[0], eye, colour
        )

    def _paint_flat(self, mesh: Mesh, position: Array, eye: Array, colour: Array) -> None:
        points = self._projected(mesh, np.eye(3)[None], position[None], eye, self._lens)
        points[3], points[4] = 1, 0  # One shade, and never hidden by the floor.
        self._paint_layer(points, mesh.faces, colour)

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
