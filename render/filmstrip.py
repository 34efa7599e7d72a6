"""A few moments of each clip as one picture, for a paper."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from render.captions import Caption
from render.look import Look
from render.panes import Panes
from render.picture import Picture
from render.shot import plan_shot
from rollouts.g1 import FPS
from rollouts.rollout import Rollout
from rollouts.utils.atomic import atomic_path


def write_filmstrip(
    clips: Sequence[Rollout], path: Path, look: Look, moments: int, names: Sequence[str] = (), start: int = 0
) -> None:
    """Write a PNG with a row for each clip, and a column for each of `moments` from first frame to last.

    `start` is the number of the clips' first frame, for the times over the top row.
    """
    shot = plan_shot(clips, look)
    frames = np.unique(np.linspace(0, shot.frames - 1, moments).round().astype(int)).tolist()
    sheet = Picture(look.width * len(frames), look.height * len(clips))
    with closing(Panes(shot, look)) as panes:
        for row, column in np.ndindex(len(clips), len(frames)):
            pane = panes.paint(row, frames[column])
            if names and not column:
                Caption(names[row], look.width, look.height).paint(pane)
            if not row:
                Caption(
                    f"{(start + frames[column]) / FPS:.2f} s", look.width, look.height, "top right"
                ).paint(pane)
            sheet.paste(pane, column * look.width, row * look.height)
    with atomic_path(path) as partial:
        Image.fromarray(sheet.rgb()).save(partial, "PNG")
