"""The worst clips behind a cell of the leaderboard, each with its video and its timeline."""

from typing import Any

import streamlit as st

from db.workspace import Workspace
from humanscore.results.charts import timeline_chart
from humanscore.study.leaderboard.columns import COLUMNS, number
from humanscore.study.leaderboard.result import Leaderboard
from humanscore.study.leaderboard.worst import FLAGS, WorstClip, worst_clips
from humanscore.study.models.timelines import timelines
from humanscore.web.widgets import plots
from humanscore.web.widgets.markup import aside, choices, note, picked, tag
from humanscore.web.widgets.memory import kept, recall, remember
from humanscore.web.widgets.runs import result_of
from humanscore.web.widgets.videos import clip_video
from rollouts.flag_kinds import describe_flags
from rollouts.g1 import FPS, WINDOW

CLIPS_SHOWN = 8


def open_cell(tracker: str | None, family: str | None, column: str | None) -> None:
    """Go to a cell's clips, or with no tracker back to the table."""
    for name, value in {"family": family, "metric": column, "clip": 0, "moment": None}.items():
        remember(name, value)
    remember("tracker", tracker, step=True)
    st.rerun()


def show_worst(workspace: Workspace, board: Leaderboard) -> bool:
    """Draw the chosen cell's clips in place of the table. Return whether a cell is chosen."""
    tracker, family = (
        recall("tracker", None, board.entries.trackers),
        recall("family", None, board.families[:-1]),
    )
    column = recall("metric", None, [*board.columns, FLAGS])
    if not (tracker and column):
        return False
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Back to the table", icon=":material/arrow_back:"):
            open_cell(None, None, None)
        order = "time flagged" if column == FLAGS else COLUMNS[column].heading
        st.html(tag("b", f"Worst clips of {tracker} in {family or 'all families'}, by {order}"))
    if clips := worst_clips(workspace, board, tracker, family, column, CLIPS_SHOWN):
        _show_clips(workspace, board, clips, column)
    else:
        note(f"{tracker} has no such rollout.")
    aside(f"The {board.setting}.")
    return True


def _show_clips(workspace: Workspace, board: Leaderboard, clips: list[WorstClip], column: str) -> None:
    current = min(recall("clip", 0, range(CLIPS_SHOWN)), len(clips) - 1)
    left, middle, right = st.columns([3, 5, 5], gap="medium")
    with left:
        options = [(index, clip.motion, _about(clip, column)) for index, clip in enumerate(clips)]
        if clicked := picked(choices(options, current), "clips"):
            remember("moment", None)
            remember("clip", int(clicked))
            st.rerun()
    clip, moment = clips[current], None
    with right:
        if board.model is None:
            note("With a trained model, a timeline here shows which moments cost this rollout most.")
        else:
            stored = [(each.content_id, each.length, each.fps) for each in clips]
            if found := result_of(workspace, "Scoring each second", timelines, board.model, stored):
                moment = _timeline(found[current])
    with middle:
        clip_video(workspace, clip.content_id, *_frames(clip, moment))
        aside(f"{clip.motion}: {_about(clip, column, 'mpjpe')}.")


def _about(clip: WorstClip, *columns: str) -> str:
    figures = [
        f"{COLUMNS[name].title} {number(clip.figures[name], COLUMNS[name])} {COLUMNS[name].unit}".strip()
        for name in dict.fromkeys(("humanscore", *columns))
        if name in clip.figures
    ]
    outcome = "completes" if clip.failed_at is None else f"fails at {clip.failed_at / FPS:.1f} s"
    return ", ".join(filter(None, [*figures, outcome, describe_flags(clip.flags)]))


def _timeline(timeline: dict[str, Any]) -> dict[str, Any] | None:
    """Draw it, and return the moment that the researcher chose to watch, if any."""
    if "error" in timeline:
        note(timeline["error"], tone="error")
        return None
    plots.altair(timeline_chart(timeline), 300)
    worst = timeline["worst"]
    names = [
        f"{moment['start']:.1f} to {moment['end']:.1f} s ({moment['humanscore']:.0f})" for moment in worst
    ]
    places = range(len(worst))
    chosen = st.pills(
        "Watch a costly moment (its score)",
        places,
        format_func=names.__getitem__,
        **kept("moment", None, places),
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
    return start, min(clip.length, start + WINDOW), first
