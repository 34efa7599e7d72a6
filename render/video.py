"""Clips in, one side-by-side video out."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from render.captions import Caption
from render.encoder import encode
from render.look import Look
from render.panes import Panes
from render.picture import Picture
from render.shot import Shot, plan_shot
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout


def write_video(clips: Sequence[Rollout], path: Path, look: Look, names: Sequence[str] = ()) -> None:
    """Write the clips side by side as an MP4 or a GIF. Nothing tells the panes apart but `names`."""
    with closing(paint_frames(plan_shot(clips, look), look, names)) as frames:
        encode(frames, *_size(len(clips), look), path, best=look.best, robot=look.robot.name)


def paint_frames(shot: Shot, look: Look, names: Sequence[str] = ()) -> Generator[Array, None, None]:
    """Yield each frame's `Picture.data`. It is one buffer, painted over each time."""
    captions = [Caption(name, look.width, look.height) for name in names]
    width, height = _size(len(shot.takes), look)
    picture = Picture(width, height)
    with closing(Panes(shot, look)) as panes:
        for frame in range(shot.frames):
            for index, take in enumerate(shot.takes):
                if frame <= take.recorded:  # After that, the pane keeps its notice.
                    pane = panes.paint(index, frame)
                    if captions:
                        captions[index].paint(pane)
                    row, left = divmod(index * look.width, width)
                    picture.paste(pane, left, row * look.height)
            yield picture.data


def _size(panes: int, look: Look) -> tuple[int, int]:
    """Panes stand in a row, but four make a square."""
    rows = 2 if panes == 4 else 1
    return look.width * panes // rows, look.height * rows
