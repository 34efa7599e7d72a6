"""Heavy work that only a page wants, done in a process of its own: timelines, and packing an export.

Run as a program, it takes an errand's name and its arguments as JSON, and prints the result as JSON.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from humanscore.jobs.priority import RENDERING, lower_priority
from rollouts.clips import Clip
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError


def timelines(model: str, rollouts: list[tuple[str, int]]) -> list[dict[str, Any]]:
    """For each stored rollout and its length: the timeline, or the model's refusal as `error`."""
    from rm.scoring import load_model

    clips = [Clip(Path(path), 0, frames) for path, frames in rollouts]
    return [
        {"error": str(score)} if isinstance(score, HumanScoreError) else score.timeline or {}
        for score in load_model(model).attempt(clips, timelines=True)
    ]


def pack(folder: str, archive: str) -> None:
    """Put a ZIP file of the folder in its place."""
    source = Path(folder)
    with atomic_path(Path(archive)) as partial:
        shutil.make_archive(str(partial.with_suffix("")), "zip", source.parent, source.name)
    shutil.rmtree(source)


if __name__ == "__main__":
    lower_priority(RENDERING)
    errand: Any = {"timelines": timelines, "pack": pack}[sys.argv[1]]
    try:
        print(json.dumps(errand(*json.loads(sys.argv[2]))))
    except (HumanScoreError, OSError) as error:
        sys.exit(str(error))
