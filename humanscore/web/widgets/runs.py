"""Starting commands from a page, and following them without redrawing it."""

import os
import time
from collections.abc import Callable, Sequence

import streamlit as st

from db.workspace import Workspace
from humanscore.jobs.runs import Run, recent_runs, start_run, stop_run
from humanscore.web.widgets.markup import ago, duration, note

POLL_SECONDS = 1
MOST_AT_ONCE = 3
"""Of one command that pages start unasked, so that clicking through a list cannot fill the memory."""
_RUNS_SEARCHED = 1000
_LOG_BYTES, _LOG_LINES = 4000, 6


def wait(what: str, ready: Callable[[], object]) -> None:
    """Say what is going on, and draw the page again once `ready()` is true."""

    @st.fragment(run_every=POLL_SECONDS)
    def poll() -> None:
        if ready():
            st.rerun()
        note(what, tone="busy")

    poll()


def runs_of(workspace: Workspace, command: str) -> list[Run]:
    """A command's recent runs, newest first."""
    return [run for run in recent_runs(workspace, _RUNS_SEARCHED) if run.arguments[0] == command]


def is_running(workspace: Workspace, command: str) -> bool:
    """Whether any page has this command going."""
    return any(run.state == "running" for run in runs_of(workspace, command))


def launch(workspace: Workspace, arguments: Sequence[str]) -> None:
    """Start a command, and draw the page again."""
    _awaited().add(start_run(workspace, arguments))
    st.rerun()


def follow(
    workspace: Workspace, command: str, title: str, detail: Callable[[Run], None] | None = None
) -> Run | None:
    """Show the command's current run, with its `detail` and a Stop button, or else how its last one ended."""
    runs = runs_of(workspace, command)
    run = next((run for run in runs if run.state == "running"), runs[0] if runs else None)
    if run is None:
        return None

    @st.fragment(run_every=POLL_SECONDS)
    def poll() -> None:
        if _now(workspace, run).state != "running":
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center"):
            so_far = duration(time.time() - run.started_at)
            note(f"{title} has run for {so_far}. It goes on if you close this tab.", tone="busy")
            st.button("Stop", f"stop-{run.id}", on_click=stop_run, args=(workspace, run.id))
        if detail:
            detail(run)

    if run.state == "running":
        _awaited().add(run.id)
        poll()
    elif run.id in _awaited():  # It may have ended after the top of this page was drawn.
        _awaited().remove(run.id)
        st.rerun()
    elif run.state == "done":
        note(f"{title} finished {ago(run.ended_at)}.", tone="good")
    else:
        _show_failure(run, title)
    return run


def obtain(workspace: Workspace, arguments: Sequence[str], title: str) -> None:
    """Run the command that makes what the page lacks. Each visit tries once, and after that only if asked."""
    tried: dict[tuple[str, ...], Run] = st.session_state.setdefault("tried", {})
    key = tuple(arguments)

    def has_room() -> bool:
        return sum(run.state == "running" for run in runs_of(workspace, key[0])) < MOST_AT_ONCE

    if key not in tried:
        if not has_room():
            wait(f"{title} will start in a moment.", has_room)
            return
        run_id = start_run(workspace, arguments)
        tried[key] = next(run for run in runs_of(workspace, key[0]) if run.id == run_id)
    if tried[key].state == "running":

        def ended() -> bool:
            tried[key] = _now(workspace, tried[key])
            return tried[key].state != "running"

        wait(f"{title}\N{HORIZONTAL ELLIPSIS}", ended)
        return
    if tried[key].state == "done":
        note(f"{title} is needed again.")
    else:
        _show_failure(tried[key], title)
    if st.button("Try again", f"again-{tried[key].id}"):
        del tried[key]
        st.rerun()


def output(run: Run) -> str:
    """The end of what a run has printed."""
    if not run.log.exists():
        return ""
    with run.log.open("rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
        return "\n".join(log.read().decode(errors="replace").strip().splitlines()[-_LOG_LINES:])


def _awaited() -> set[int]:
    return st.session_state.setdefault("awaited", set())


def _now(workspace: Workspace, run: Run) -> Run:
    return next((other for other in runs_of(workspace, run.arguments[0]) if other.id == run.id), run)


def _show_failure(run: Run, title: str) -> None:
    if run.state == "interrupted":
        note(f"{title} was stopped before its end.", tone="warning")
    else:
        note(f"{title} failed {ago(run.ended_at)}.", output(run), tone="error")
