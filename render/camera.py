"""A three-quarter view that keeps robots in frame and moves as little as it can."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rollouts.g1 import FPS
from rollouts.robots.rotations import Array

FIELD_OF_VIEW = 30.0
"""Vertical, in degrees."""
AZIMUTH, ELEVATION = np.radians(52), np.radians(17)
"""Where the camera stands, seen from a robot that faces along x."""

FORWARD = -np.array([np.cos(AZIMUTH), np.sin(AZIMUTH), np.tan(ELEVATION)]) * np.cos(ELEVATION)
RIGHT = np.array([-np.sin(AZIMUTH), np.cos(AZIMUTH), 0])
UP = np.cross(RIGHT, FORWARD)
AWAY = np.cross([0, 0, 1], RIGHT)
"""Along the floor, into the picture."""

_SLOPE = np.tan(np.radians(FIELD_OF_VIEW / 2))
_FILL = 0.92
"""The share of the pane that a robot may reach."""
_CLOSEST = 2.6
_FARTHEST = 7.0
"""Beyond this distance, in metres, the camera follows tightly and does not back away."""
_SMOOTHING = (1.0, 0.5)
"""Seconds over which a robot's path is averaged, when a tripod will not do."""
_TIGHT_SMOOTHING = 0.1
_CALM_COST = 1.08
"""How much farther away the camera may stand for the sake of moving less."""
_TELEPORT = 0.3
"""A step of this many metres in a frame is no movement to follow: the camera cuts with it."""
_HIGHEST_JUMP = 2.0


@dataclass(frozen=True)
class Framing:
    """For each robot, the camera's position on every frame; and the distance that all share, in metres."""

    eyes: list[Array]
    distance: float


def lens(width: int, height: int) -> Array:
    """3 x 3: takes a point's offset from the camera to its pixel x and y times its depth, and its depth."""
    focal = height / 2 / _SLOPE
    return np.array([focal * RIGHT + width / 2 * FORWARD, height / 2 * FORWARD - focal * UP, FORWARD])


def frame_robots(outlines: Sequence[Array], aspect: float, closeness: float = 1.0) -> Framing:
    """Follow each outline (frames x points x 3) from one angle, height and distance.

    The order of the outlines plays no part. `aspect` is a pane's width over its height. A `closeness`
    below 1 lets the camera come nearer than a whole robot needs.
    """
    centres = [_centre(outline) for outline in outlines]
    calmest_first = [
        [_tripod(np.concatenate(centres), len(centre)) for centre in centres],
        [_tripod(centre, len(centre)) for centre in centres],
        *([followed(centre, seconds) for centre in centres] for seconds in _SMOOTHING),
    ]
    options = [_framing(outlines, paths, aspect, closeness) for paths in calmest_first]
    closest = min(option.distance for option in options)
    if closest > _FARTHEST:
        return _framing(
            outlines, [followed(centre, _TIGHT_SMOOTHING) for centre in centres], aspect, closeness
        )
    return next(option for option in options if option.distance <= closest * _CALM_COST)


def _framing(outlines: Sequence[Array], paths: list[Array], aspect: float, closeness: float) -> Framing:
    """The nearest stand from which every outline is in frame while the camera keeps pace with its path."""
    offsets = [
        (outline - path[:, None]).reshape(-1, 3) for outline, path in zip(outlines, paths, strict=True)
    ]
    points = np.concatenate([*offsets, np.zeros((1, 3))])
    across, up, ahead = points @ RIGHT, points @ UP, points @ FORWARD
    slope = _SLOPE * _FILL
    top, bottom = (up - slope * ahead).max(), (up + slope * ahead).min()
    distance = max(
        (top - bottom) / (2 * slope), (np.abs(across) / (slope * aspect) - ahead).max(), _CLOSEST * closeness
    )
    stand = (top + bottom) / 2 * UP - distance * FORWARD
    return Framing([path + stand for path in paths], float(distance))


def _centre(outline: Array) -> Array:
    """The point on the floor under the robot. It leaves the floor only with one that has been flung away."""
    centre = (outline.min(axis=1) + outline.max(axis=1)) / 2
    centre[:, 2] -= np.clip(centre[:, 2], 0, _HIGHEST_JUMP)
    return centre


def _tripod(centres: Array, frames: int) -> Array:
    return np.broadcast_to((centres.min(axis=0) + centres.max(axis=0)) / 2, (frames, 3))


def followed(centre: Array, seconds: float) -> Array:
    """A path, frames x 3, averaged over about this many seconds. A jump in it stays a jump."""
    steps = np.diff(centre, axis=0, prepend=centre[:1])
    steps[np.abs(steps).max(axis=1) > _TELEPORT] = 0
    walked = steps.cumsum(axis=0)
    return centre - walked + _smoothed(walked, seconds * FPS)


def _smoothed(path: Array, sigma: float) -> Array:
    """A Gaussian average that keeps a steady walk steady up to both ends."""
    reach = int(4 * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    padded = np.pad(path, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    return np.stack([np.convolve(axis, weights / weights.sum(), mode="valid") for axis in padded.T], axis=1)
