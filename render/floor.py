"""The floor: a grid fixed in the world, which fades into the backdrop with distance."""

import numpy as np

from render.picture import Picture, yuv
from render.raster import draw_floor
from rollouts.geometry import Array

CELL = 0.25
"""Metres between grid lines."""
_LINE = 0.009
_PATTERN = 4 * CELL
_FLOOR, _BACKDROP = yuv((222, 227, 234)), yuv((243, 245, 249))
_LINE_CONTRAST, _TILE_CONTRAST = 58, 4
_HAZE = (1.1, 3.2)
"""Where the fade begins and ends, in multiples of the camera's distance."""


class Floor:
    """Paints the floor through `lens`, and repaints it only when the camera has moved."""

    def __init__(self, lens: Array, width: int, height: int, distance: float) -> None:
        self._picture = Picture(width, height)
        self._eye = np.full(3, np.nan)
        self._distance = distance
        rays = np.linalg.inv(lens)
        self._across = rays[:, 0]
        self._rays = (
            np.c_[np.full(height + 1, 0.5), np.arange(height + 1) + 0.5, np.ones(height + 1)] @ rays.T
        )

    def paint(self, eye: Array, pane: Picture) -> None:
        """Cover `pane` with the floor as seen from `eye`."""
        if abs(eye[2] - self._eye[2]) > 1e-6 or np.isnan(self._eye[2]):
            self._rows = self._rows_from(eye[2])
            self._eye = np.array([np.nan, np.nan, eye[2]])
        if not np.array_equal(eye[:2], self._eye[:2]):
            rows = self._rows.copy()
            rows[:, [0, 4]] += eye[:2] % _PATTERN / CELL
            draw_floor(rows, _LINE / 2 / CELL, self._picture.luma)
            self._eye[:2] = eye[:2]
        pane.data[:] = self._picture.data

    def _rows_from(self, height: float) -> Array:
        """What `draw_floor` needs for a camera this high over the origin. It also sets each row's hue."""
        depth = np.clip(height, 0.01, 100) / np.maximum(-self._rays[:, 2], 1e-3)
        first = depth[:, None] * self._rays[:, :2] / CELL
        step = depth[:, None] * self._across[:2] / CELL
        axes = np.stack([first[:-1], step[:-1], np.diff(first, axis=0), np.diff(step, axis=0)], axis=2)
        near = np.interp(1 / depth[:-1], 1 / (self._distance * np.array(_HAZE[::-1])), [0, 1])
        near = near * near * (3 - 2 * near)
        colour = _BACKDROP + near[:, None] * (_FLOOR - _BACKDROP)
        self._picture.chroma[:] = colour[::2, 1:].T.round()[..., None]
        shading = [colour[:, 0], _LINE_CONTRAST * near, _TILE_CONTRAST * near]
        return np.column_stack([axes.reshape(-1, 8), *shading]).astype(np.float32)
