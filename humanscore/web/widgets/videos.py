"""Videos on the researcher pages. A missing one is rendered when it is first asked for."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from db.workspace import Workspace
from humanscore.study.labelling.review import PairReview
from humanscore.study.videos import clip_video_path, video_path
from humanscore.web.files import file_url
from humanscore.web.widgets.markup import script, tag
from humanscore.web.widgets.runs import obtain
from render.mp4 import is_whole
from rollouts.g1 import FPS

_BUTTONS = {"play": "Pause", "back": "Frame back", "forward": "Next frame", "speed": "1\u00d7 speed"}
_BUTTONS |= {"out": "Zoom out", "in": "Zoom in"}


def pair_video(workspace: Workspace, pair: PairReview, captions: Sequence[str]) -> None:
    """A pair, with candidate a on the left and a caption over each side. It steps by frames and zooms."""
    if not (url := _url(workspace, video_path(workspace, pair.key), f"--pair={pair.pair}")):
        return
    frames = pair.end_frame - pair.start_frame
    controls = (
        *(tag("button", label, data_do=action) for action, label in _BUTTONS.items()),
        tag("input", type="range", max=frames - 1, value=0, aria_label="Frame"),
        tag("output", aria_live="off"),
    )
    markup = tag(
        "figure",
        tag("figcaption", tag("span"), tag("span")),
        tag("div", *[tag("div", tag("canvas"))] * 2, class_="hs-stage"),
        tag("div", *controls, class_="hs-controls"),
        tag("video", src=url, muted="", playsinline="", preload="auto", hidden=""),
        class_="hs-video",
        tabindex=0,
    )
    data = {"markup": markup, "captions": list(captions), "fps": FPS, "frames": frames}
    script("viewer")(key=f"viewer-{hash(url)}", data=data)


def clip_video(workspace: Workspace, content_id: str, start: int, end: int, first: int) -> None:
    """Some frames of one rollout, which begin to play at the frame `first`."""
    path = clip_video_path(workspace, workspace.clip(content_id, start, end))
    if url := _url(workspace, path, f"--clip={content_id}:{start}:{end}"):
        switches = dict.fromkeys(("controls", "autoplay", "loop", "muted", "playsinline"), "")
        video = tag("video", src=f"{url}#t={(first - start) / FPS:g}", **switches)
        st.html(tag("figure", tag("figcaption", tag("span", stretch(start, end))), video, class_="hs-video"))


def stretch(start: int, end: int) -> str:
    """Frames as the seconds of their motion: `5 to 10 s`."""
    return f"{start / FPS:g} to {end / FPS:g} s"


def _url(workspace: Workspace, path: Path, option: str) -> str | None:
    if is_whole(path):
        return file_url(workspace, path)
    obtain(workspace, ["render", option, "--jobs=1"], "Rendering the video")
    return None
