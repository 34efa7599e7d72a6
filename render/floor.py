"""The floor: a grid of tiles fixed in the world, which fades into the backdrop with distance."""

import numpy as np

from render.camera import lens
from render.look import Look
from render.picture import Picture, yuv
from render.raster import draw_floor
from rollouts.robots.rotations import Array

TILE = 0.25
"""A tile's side, in metres. Tiles survive compression where thin lines would break up and flicker."""
_BACKDROP = yuv((241, 244, 249))
_FLOOR_CONTRAST, _TILE_CONTRAST = 17, 10
_HAZE = (0.95, 2.3)
"""Where the fade begins and ends, in multiples of the camera's distance."""


class Floor:
    """One pane's floor. It is painted afresh only when the camera has moved."""

    def __init__(self, look: Look, distance: float) -> None:
        self._picture = Picture(look.width, look.height)
        self._picture.chroma[:] = _BACKDROP[1:, None, None].round()
        self._eye = np.full(3, np.nan)
        self._haze = distance * np.array(_HAZE)
        unproject = np.linalg.inv(lens(look.width, look.height))
        self._across = unproject[:, 0]
        self._rays = (np.arange(look.height + 1)[:, None] * [0, 1, 0] + [0.5, 0.5, 1]) @ unproject.T

    def paint(self, eye: Array, pane: Picture) -> None:
        """Cover `pane` with the floor as seen from `eye`."""
        if not np.array_equal(eye, self._eye):
            draw_floor(self._rows(eye), self._picture.luma)
            self._eye = eye
        pane.data[:] = self._picture.data

    def _rows(self, eye: Array) -> Array:
        """The table that `draw_floor` reads."""
        depth = np.clip(eye[2], 0.01, 100) / np.maximum(-self._rays[:, 2], 1e-3)
        first = (depth[:, None] * self._rays[:, :2] + eye[:2] % (2 * TILE)) / TILE
        step = depth[:, None] * self._across[:2] / TILE
        axes = np.stack([first[:-1], step[:-1], np.diff(first, axis=0), np.diff(step, axis=0)], axis=2)
        near = np.interp(1 / depth[:-1], 1 / self._haze[::-1], [0, 1])
        near = near * near * (3 - 2 * near)
        shading = [_BACKDROP[0] - _FLOOR_CONTRAST * near, _TILE_CONTRAST * near]
        return np.column_stack([axes.reshape(-1, 8), *shading]).astype(np.float32)
