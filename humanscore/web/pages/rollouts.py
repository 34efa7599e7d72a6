"""The page that takes in rollouts, and retires broken ones."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from annotate.people import Person
from db.workspace import Workspace
from humanscore.jobs.runs import call
from humanscore.study import uploads
from humanscore.study.retirement import MAX_REASON, RETIRED_ROLLOUT, RetiredItem
from humanscore.study.study import Study
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import aside, heading, note, one_page, row_text, tiles
from humanscore.web.widgets.memory import kept
from humanscore.web.widgets.runs import follow, is_running, launch, show_end
from rollouts.robots.loading import BUILT_IN
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted

ROWS = 6
_SOURCES = {"files": "Files or a ZIP", "folder": "A folder"}
_ADDING = call(uploads.add_batch)


def show(study: Study, person: Person) -> None:
    """Draw the page."""
    heading("Rollouts", "Add trackers' rollouts, and retire broken ones.")
    status, retired = Figures(study.workspace).get("status", study.status), study.retired()
    left, right = st.columns(2)
    with left.card("Add rollouts", height="content"):
        _add(study.workspace)
    with right:
        tiles(
            ("Rollouts", f"{status.rollouts:,}", f"of {counted(status.trackers, 'tracker')}"),
            ("Motions", f"{status.motions:,}", f"{counted(status.pairs, 'pair')}; add more on Progress"),
        )
    if status.rollouts:
        with right.card("Retire a rollout", height="content"):
            _search(study)
    if retired.items:
        with right.card("Retired", height="content"):
            _retired(study, retired.items)


def _add(workspace: Workspace) -> None:
    aside(
        "A rollout is a file, usually NPZ, with qpos, ref_qpos and fps. In a folder or a ZIP file, "
        "tracker/family/motion.npz names it. For loose files, give the names below."
    )
    source = st.segmented_control(
        "Upload",
        _SOURCES,
        required=True,
        format_func=_SOURCES.__getitem__,
        label_visibility="collapsed",
        **kept("source", "files", _SOURCES),
    )
    batch = st.session_state.setdefault("batches", 0)  # A new key empties the uploader.
    files = st.file_uploader(
        "Rollout files",
        uploads.SUFFIXES,
        accept_multiple_files="directory" if source == "folder" else True,
        key=f"upload-{source}-{batch}",
        label_visibility="collapsed",
    )
    if files:
        aside(f"{counted(len(files), 'file')} chosen.")
    with st.form("add", border=False):
        with st.container(horizontal=True):
            st.text_input("Tracker", key="add-tracker", placeholder="From the folder")
            st.text_input("Family", key="add-family", placeholder="From the folder")
        with st.container(horizontal=True):
            st.number_input("Frame rate", 1.0, 10_000.0, None, key="add-fps", placeholder="From the file")
            st.selectbox(
                "Quaternion order", ("wxyz", "xyzw"), None, key="add-quat", placeholder="From the file"
            )
        st.selectbox(
            "Robot", BUILT_IN, None, str.upper, "add-robot", placeholder="From the file or the study"
        )
        busy = is_running(workspace, *_ADDING)
        st.form_submit_button(
            "Add rollouts", type="primary", disabled=busy, on_click=doing("", _send, workspace, files)
        )
    if run := follow(workspace, _ADDING, "Adding rollouts"):
        if (told := run.result()) is None:
            show_end(run, "Adding rollouts")
        for tone, lines in (told or {}).items():
            note(*lines, tone=tone)


def _send(workspace: Workspace, files: Sequence[Any]) -> None:
    if not files:
        raise HumanScoreError("Choose files first, and wait until they are uploaded.")
    options = {
        name: st.session_state[f"add-{name}"] or None
        for name in ("tracker", "family", "fps", "quat", "robot")
    }
    batch = uploads.receive(workspace, [(file.name, file) for file in files])
    launch(workspace, call(uploads.add_batch, batch, options))
    st.session_state["batches"] += 1


def _search(study: Study) -> None:
    with st.container(horizontal=True):
        words = st.text_input("Find", placeholder="Tracker or motion", **kept("find", "")).strip()
        st.text_input("Reason", max_chars=MAX_REASON, key="reason", placeholder="Optional")
    if not words:
        aside(
            "It leaves queues, training, rankings and exports with its pairs. Their labels are kept. "
            + RETIRED_ROLLOUT
        )
        return
    found = study.find_rollouts(words, ROWS + 1)

    def retire(rollout: int) -> None:
        study.retire(rollout=rollout, reason=st.session_state["reason"])

    for rollout, name, success in found[:ROWS]:
        with st.container(horizontal=True, vertical_alignment="center"):
            row_text(name, "Completes" if success else "Fails")
            st.button(
                "Retire", f"retire-{rollout}", on_click=doing("The rollout is retired.", retire, rollout)
            )
    if not 0 < len(found) <= ROWS:
        aside("There are more. Add a word to narrow them." if found else "No rollout in use matches.")


def _retired(study: Study, items: Sequence[RetiredItem]) -> None:
    for item in one_page(items, ROWS, "retired"):
        with st.container(horizontal=True, vertical_alignment="center"):
            row_text(
                f"Pair {item.id}" if item.kind == "pair" else item.name, item.reason or "No reason given"
            )
            back = doing("It is back.", study.retire, undo=True, **{item.kind: item.id})
            st.button("Bring back", f"back-{item.kind}-{item.id}", on_click=back)
