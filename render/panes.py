"""One whole pane of a shot: floor, robots, notices and gutter."""

from functools import lru_cache

from render.captions import Caption, paint_notice
from render.floor import Floor
from render.look import Look
from render.painter import Painter
from render.picture import Picture
from render.shot import Shot
from rollouts.g1 import FPS

_EDGES, _WHITE = [0, 1, -2, -1], 235
"""A white gutter parts the floors. Each pane has it on both sides, so that it tells no pane's place."""


class Panes:
    """Paints any pane of a shot at any frame. Close it after use."""

    def __init__(self, shot: Shot, look: Look) -> None:
        self._shot, self._look = shot, look
        self._floors = [Floor(look, shot.distance) for _ in shot.takes]
        self._painter = make_painter(look)
        self.close = self._painter.close

    def paint(self, index: int, frame: int) -> Picture:
        """The pane of take `index`. It is one buffer, painted over each time."""
        take, pane = self._shot.takes[index], self._painter.pane
        self._floors[index].paint(take.eye[min(frame, len(take.eye) - 1)], pane)
        if frame < take.recorded:
            self._painter.paint(take, frame)
            if self._look.ghost and take.ghost_is_moved[frame]:
                _drift_caption(f"{take.drift[frame]:.1f}", self._look.width, self._look.height).paint(pane)
        else:
            when = f"at {take.recorded / FPS:.2f} s" if take.recorded else "before this clip"
            paint_notice(f"Rollout ended {when}", pane)
        pane.luma[:, _EDGES] = _WHITE
        return pane


def make_painter(look: Look) -> Painter:
    """The painter that `look` names. Close it after use."""
    if look.painter == "numba":
        return Painter(look)
    from render.mujoco_painter import MujocoPainter

    return MujocoPainter(look)


@lru_cache(maxsize=64)
def _drift_caption(metres: str, width: int, height: int) -> Caption:
    return Caption(f"Ghost is {metres} m away", width, height, "bottom left")
