"""Clips in, one side-by-side video out."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from render.captions import Caption, paint_notice
from render.encoder import encode
from render.floor import Floor
from render.look import Look
from render.painter import Painter
from render.picture import Picture
from render.shot import Shot, plan_shot
from rollouts.g1 import FPS
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout

_EDGES, _WHITE = [0, 1, -2, -1], 235
"""A white gutter parts the two floors. Each pane has it on both sides, so that it tells no pane's place."""


def write_video(clips: Sequence[Rollout], path: Path, look: Look, names: Sequence[str] = ()) -> None:
    """Write the clips side by side as an MP4 or a GIF, with no text but `names`, one for each pane."""
    with closing(paint_frames(plan_shot(clips, look), look, names)) as frames:
        encode(frames, look.width * len(clips), look.height, path, best=look.best)


def paint_frames(shot: Shot, look: Look, names: Sequence[str] = ()) -> Generator[Array, None, None]:
    """Yield each frame's `Picture.data`. It is one buffer, painted over each time."""
    floors = [Floor(look, shot.distance) for _ in shot.takes]
    captions = [Caption(name, look.width, look.height) for name in names]
    picture = Picture(look.width * len(shot.takes), look.height)
    with closing(make_painter(look)) as painter:
        for frame in range(shot.frames):
            for index, take in enumerate(shot.takes):
                if frame > take.recorded:
                    continue
                floors[index].paint(take.eye[min(frame, len(take.eye) - 1)], painter.pane)
                if frame < take.recorded:
                    painter.paint(take, frame)
                else:
                    when = f"at {frame / FPS:.2f} s" if frame else "before this clip"
                    paint_notice(f"Rollout ended {when}", painter.pane)
                if captions:
                    captions[index].paint(painter.pane)
                painter.pane.luma[:, _EDGES] = _WHITE
                picture.paste(painter.pane, index * look.width)
            yield picture.data


def make_painter(look: Look) -> Painter:
    """The painter that `look` names. Close it after use."""
    if look.painter == "numba":
        return Painter(look)
    from render.mujoco_painter import MujocoPainter

    return MujocoPainter(look)
