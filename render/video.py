"""Clips in, one side-by-side video out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from render.captions import Caption, paint_notice
from render.encoder import encode
from render.look import Look
from render.painter import Painter
from render.picture import Picture
from render.shot import Shot, plan_shot
from rollouts.g1 import FPS
from rollouts.geometry import Array
from rollouts.rollout import Rollout


def write_video(clips: Sequence[Rollout], path: Path, look: Look, names: Sequence[str] = ()) -> None:
    """Write the clips side by side as an MP4 or a GIF, with no text but `names`, one for each pane."""
    encode(paint_frames(plan_shot(clips, look), look, names), look.width * len(clips), look.height, path)


def paint_frames(shot: Shot, look: Look, names: Sequence[str] = ()) -> Iterator[Array]:
    """Yield each frame's `Picture.data`. It is one buffer, painted over each time."""
    if look.painter == "mujoco":
        from render.mujoco_painter import MujocoPainter

        painters: list[Painter] = [MujocoPainter(take, shot.distance, look) for take in shot.takes]
    else:
        painters = [Painter(take, shot.distance, look) for take in shot.takes]
    captions = [Caption(name, look.width, look.height, down=0) for name in names]
    picture = Picture(look.width * len(painters), look.height)
    for frame in range(shot.frames):
        for index, painter in enumerate(painters):
            recorded = len(painter.take.robot)
            if frame > recorded:
                continue
            if frame < recorded:
                painter.paint(frame)
            else:
                painter.paint_floor(-1)
                when = f"at {recorded / FPS:.2f} s" if recorded else "before this clip"
                paint_notice(f"Rollout ended {when}", painter.pane)
            if captions:
                captions[index].paint(painter.pane)
            picture.paste(painter.pane, index * look.width)
        yield picture.data
