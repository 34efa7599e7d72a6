"""Starting background work from a page, and following it without redrawing the page."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from db.workspace import Workspace
from humanscore.jobs.runs import Run, call, recent_runs, refreshed, run_cached, start_run
from humanscore.web.widgets.markup import ago, duration, note

POLL_SECONDS = 1
MOST_AT_ONCE = 3
"""Of one kind that pages start unasked, so that clicking through a list cannot fill the memory."""


def wait(what: str, ready: Callable[[], object]) -> None:
    """Say what is going on, and draw the page again once `ready()` is true."""

    @st.fragment(run_every=POLL_SECONDS)
    def poll() -> None:
        if ready():
            st.rerun()
        note(what, tone="busy")

    poll()


def is_running(workspace: Workspace, *beginning: str) -> bool:
    """Whether any page has a run going whose arguments begin with these."""
    return any(run.state == "running" for run in recent_runs(workspace, *beginning))


def launch(workspace: Workspace, arguments: Sequence[str]) -> None:
    """Start a run that this page will `follow`."""
    _awaited().add(start_run(workspace, arguments).id)


def follow(
    workspace: Workspace, beginning: Sequence[str], title: str, detail: Callable[[Run], None] | None = None
) -> Run | None:
    """Show the run that begins so, with its `detail` and a Stop button. Return it once it has ended."""
    runs = recent_runs(workspace, *beginning)
    run = next((run for run in runs if run.state == "running"), runs[0] if runs else None)
    if run is None:
        return None

    @st.fragment(run_every=POLL_SECONDS)
    def poll() -> None:
        if refreshed(workspace, run).state != "running":
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center"):
            so_far = duration(time.time() - run.started_at)
            note(f"{title} has run for {so_far}. It goes on if you close this tab.", tone="busy")
            st.button("Stop", f"stop-{run.id}", on_click=run.stop)
        if detail:
            detail(run)

    if run.state == "running":
        _awaited().add(run.id)
        poll()
        return None
    if run.id in _awaited():  # It may have ended after the top of this page was drawn.
        _awaited().remove(run.id)
        st.rerun()
    return run


def show_end(run: Run, title: str, *more: str) -> None:
    """Say how a run ended, and `more` if it ended well."""
    if run.state == "done":
        note(f"{title} finished {ago(run.ended_at)}.", *more, tone="good")
    elif run.state == "interrupted":
        note(f"{title} was stopped before its end.", tone="warning")
    else:
        note(f"{title} failed {ago(run.ended_at)}.", run.output(), tone="error")


def obtain(workspace: Workspace, arguments: Sequence[str], title: str) -> None:
    """Run the command that makes what the page lacks. Each visit tries once, and after that only if asked."""
    tried: dict[tuple[str, ...], Run] = st.session_state.setdefault("tried", {})
    key = tuple(arguments)
    if key not in tried and _has_room(workspace, key[0], title):
        tried[key] = start_run(workspace, arguments)
    if key in tried:
        _await(workspace, refreshed(workspace, tried[key]), title, lambda: tried.pop(key, None))


def result_of(workspace: Workspace, title: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """The kept result of `function(workspace, *arguments)`. None while the wait is shown."""
    work = call(function, *arguments)
    if not recent_runs(workspace, *work, limit=1) and not _has_room(workspace, work[0], title):
        return None
    run = run_cached(workspace, function, *arguments)
    if (result := run.result()) is None:
        _await(workspace, run, title, lambda: start_run(workspace, work))
    return result


def _has_room(workspace: Workspace, kind: str, title: str) -> bool:
    def free() -> bool:
        asked = (run for run in recent_runs(workspace, kind) if "--ahead" not in run.arguments)
        return sum(run.state == "running" for run in asked) < MOST_AT_ONCE

    if not (room := free()):
        wait(f"{title} will start in a moment.", free)
    return room


def _await(workspace: Workspace, run: Run, title: str, again: Callable[[], Any]) -> None:
    if run.state == "running":
        wait(f"{title}\N{HORIZONTAL ELLIPSIS}", lambda: refreshed(workspace, run).state != "running")
        return
    if run.state == "done":
        note(f"{title} is needed again.")
    else:
        show_end(run, title)
    st.button("Try again", f"again-{run.id}", on_click=again)


def _awaited() -> set[int]:
    return st.session_state.setdefault("awaited", set())
