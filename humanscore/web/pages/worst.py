"""The worst clips behind a cell of the leaderboard, each with its video and its timeline."""

from pathlib import Path
from typing import Any

import streamlit as st

from db.workspace import Workspace
from humanscore.results.charts import timeline_chart
from humanscore.study.leaderboard.board import Leaderboard
from humanscore.study.leaderboard.formats import HEADINGS
from humanscore.study.leaderboard.worst import WorstClip, worst_clips
from humanscore.study.timelines import timelines
from humanscore.web.widgets import plots
from humanscore.web.widgets.markup import aside, choices, note, picked, tag
from humanscore.web.widgets.runs import result_of
from humanscore.web.widgets.videos import clip_video
from rollouts.g1 import FPS, WINDOW

CLIPS_SHOWN = 8


def show_worst(
    workspace: Workspace,
    board: Leaderboard,
    model: Path | None,
    tracker: str,
    family: str | None,
    metric: str,
) -> None:
    """Draw a cell's clips in place of the table."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Back to the table", icon=":material/arrow_back:", on_click=st.query_params.clear)
        st.html(tag("b", f"Worst clips of {tracker} in {family or 'all families'}, by {HEADINGS[metric]}"))
    clips = worst_clips(board, tracker, family, metric, CLIPS_SHOWN)
    key = f"clip-{tracker}-{family}-{metric}"
    current = min(st.session_state.get(key, 0), len(clips) - 1)
    left, middle, right = st.columns([3, 5, 5], gap="medium")
    with left:
        options = [(index, clip.episode.motion, _about(clip)) for index, clip in enumerate(clips)]
        if clicked := picked(choices(options, current), "clips"):
            st.session_state[key] = int(clicked)
            st.rerun()
    clip, moment = clips[current], None
    with right:
        if model is None:
            note("With a trained model, a timeline here shows which moments cost this rollout most.")
        else:
            stored = [(c.episode.content_id, c.episode.length) for c in clips]
            if found := result_of(workspace, "Scoring each second", timelines, model.stem, stored):
                moment = _timeline(found[current], f"moment-{clip.episode.id}")
    with middle:
        clip_video(workspace, clip.episode.content_id, *_frames(clip, moment))
        aside(f"{clip.episode.motion}: {_about(clip)}, MPJPE {clip.episode.mpjpe:.3f} rad.")


def _about(clip: WorstClip) -> str:
    episode = clip.episode
    outcome = "completes" if episode.success else f"fails at {episode.frames_executed / FPS:.1f} s"
    return outcome if clip.humanscore is None else f"HumanScore {clip.humanscore:.1f}, {outcome}"


def _timeline(timeline: dict[str, Any], key: str) -> dict[str, Any] | None:
    """Draw it, and return the moment that the researcher chose to watch, if any."""
    if "error" in timeline:
        note(timeline["error"], tone="error")
        return None
    plots.altair(timeline_chart(timeline), 300)
    worst = timeline["worst"]
    names = [
        f"{moment['start']:.1f} to {moment['end']:.1f} s ({moment['humanscore']:.0f})" for moment in worst
    ]
    chosen = st.pills(
        "Watch a costly moment (its score)", range(len(worst)), format_func=names.__getitem__, key=key
    )
    return None if chosen is None else worst[chosen]


def _frames(clip: WorstClip, moment: dict[str, Any] | None) -> tuple[int, int, int]:
    """A video's start, end and first frame to play. A moment outside the clip gets a window of its own."""
    if moment is None:
        return clip.start, clip.end, clip.start
    first, last = (round(moment[edge] * FPS) for edge in ("start", "end"))
    if clip.start <= first and last <= clip.end:
        return clip.start, clip.end, first
    start = max(0, first - 2 * FPS)
    return start, min(clip.episode.length, start + WINDOW), first
