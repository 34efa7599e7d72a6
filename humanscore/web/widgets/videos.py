"""Videos on the researcher pages. A missing one is rendered when it is first asked for."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from db.workspace import Workspace
from humanscore.study.videos import clip_video_path, video_path
from humanscore.web.files import video_url
from humanscore.web.widgets.markup import tag
from humanscore.web.widgets.runs import obtain
from render.mp4 import is_whole
from rollouts.g1 import FPS


def pair_video(workspace: Workspace, pair_id: int, key: str, captions: Sequence[str]) -> None:
    """A pair, with candidate a on the left and a caption over each side."""
    _show(workspace, video_path(workspace, key), f"--pair={pair_id}", captions)


def clip_video(workspace: Workspace, content_id: str, start: int, end: int, first: int) -> None:
    """Some frames of one rollout, which begin to play at the frame `first`."""
    path = clip_video_path(workspace, workspace.clip(content_id, start, end))
    _show(workspace, path, f"--clip={content_id}:{start}:{end}", [stretch(start, end)], (first - start) / FPS)


def stretch(start: int, end: int) -> str:
    """Frames as the seconds of their motion: `5 to 10 s`."""
    return f"{start / FPS:g} to {end / FPS:g} s"


def _show(workspace: Workspace, path: Path, option: str, captions: Sequence[str], seek: float = 0) -> None:
    if not is_whole(path):
        obtain(workspace, ["render", option, "--jobs=1"], "Rendering the video")
        return
    switches = dict.fromkeys(("controls", "autoplay", "loop", "muted", "playsinline"), "")
    video = tag("video", src=f"{video_url(workspace, path)}#t={seek:g}", **switches)
    above = tag("figcaption", *(tag("span", caption) for caption in captions))
    st.html(tag("figure", above, video, class_="hs-video hs-two" if len(captions) == 2 else "hs-video"))
