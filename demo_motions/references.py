"""Writing every reference motion to a folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from demo_motions import daily, dynamic, ground, interaction
from demo_motions.floorwork import Floorwork
from demo_motions.upright import Upright
from rollouts.g1 import FAMILIES, FPS
from rollouts.utils.atomic import atomic_path

CATALOGUE: dict[str, Sequence[Callable[[], Upright | Floorwork]]] = dict(
    zip(FAMILIES, (daily.MOTIONS, dynamic.MOTIONS, interaction.MOTIONS, ground.MOTIONS), strict=True)
)


def write_references(folder: Path) -> None:
    """Write `folder/<family>/<motion>.npz`, each with `qpos` at 50 Hz."""
    for family, motions in CATALOGUE.items():
        for motion in motions:
            qpos = motion().poses()
            qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
            with atomic_path(folder / family / f"{motion.__name__}.npz") as partial:
                np.savez(partial, qpos=qpos, fps=FPS)
