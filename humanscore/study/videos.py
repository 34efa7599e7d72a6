"""Where a study's videos lie, and whether they can be played. Importing this loads no painter."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from db.workspace import Workspace
from render.look import Look, PainterName
from render.mp4 import is_whole
from rollouts.clips import Clip
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError

LOOK_FILE = "video-settings.json"


def study_look(workspace: Workspace) -> Look:
    """How this study's videos look: the default, unless `render` was told otherwise."""
    path = workspace.root / LOOK_FILE
    try:
        stored = json.loads(path.read_bytes())
        painter: PainterName = "mujoco" if stored["painter"] == "mujoco" else "numba"
        return Look(painter=painter, ghost=stored["ghost"], robot=workspace.robot)
    except FileNotFoundError:
        return Look(robot=workspace.robot)
    except (ValueError, TypeError, KeyError) as error:
        raise HumanScoreError(f"{path}: damaged. Delete it to return to the default videos.") from error


def set_study_look(workspace: Workspace, look: Look) -> None:
    """Use this painter and ghost for every video from now on. Videos with another look stay on disk."""
    with atomic_path(workspace.root / LOOK_FILE) as partial:
        partial.write_text(json.dumps({"painter": look.painter, "ghost": look.ghost}))


def change_look(workspace: Workspace, painter: PainterName | None, ghost: bool | None) -> Look | None:
    """Keep whichever of these is given. Return the study's look if that changed it."""
    before = study_look(workspace)
    look = replace(before, painter=painter or before.painter, ghost=before.ghost if ghost is None else ghost)
    if look.painter == "mujoco":
        from render.opengl import choose_backend

        choose_backend()
    if look == before:
        return None
    set_study_look(workspace, look)
    return look


def render_settings(workspace: Workspace) -> str:
    """A short name for the study's look, to store with each label."""
    return study_look(workspace).name


def video_path(workspace: Workspace, key: str, look: Look | None = None) -> Path:
    """The video of the pair with this key: candidate a on the left, b on the right."""
    return _folder(workspace, look) / "pairs" / f"{key}.mp4"


def clip_video_path(workspace: Workspace, clip: Clip, look: Look | None = None) -> Path:
    """The one-pane video of a clip. `render.mp4.is_whole` says whether it can be played."""
    return _folder(workspace, look) / "clips" / f"{clip.key}.mp4"


def has_video(workspace: Workspace, key: str) -> bool:
    """Whether the pair's video is there in full."""
    return is_whole(video_path(workspace, key))


def count_videos(workspace: Workspace) -> int:
    """How many pairs have a video file. It opens none, so that it stays quick in a large study."""
    with suppress(FileNotFoundError), os.scandir(_folder(workspace, None) / "pairs") as entries:
        return sum(not entry.name.startswith(".") for entry in entries)
    return 0


def _folder(workspace: Workspace, look: Look | None) -> Path:
    return workspace.videos / (look or study_look(workspace)).name
