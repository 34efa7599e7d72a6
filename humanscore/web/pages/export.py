"""The page that writes preference datasets and offers them for download."""

from typing import Any

import streamlit as st
from rich.filesize import decimal

from annotate.people import Person
from db.workspace import Workspace
from humanscore.datasets.options import FORMATS, TABLE_FORMATS
from humanscore.jobs.runs import call
from humanscore.study.downloads import list_downloads, remove_unfinished, write_download
from humanscore.study.study import Study
from humanscore.web.files import file_url
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import ago, aside, download_link, heading, note, one_page, row_text, tag
from humanscore.web.widgets.memory import kept
from humanscore.web.widgets.origins import SELECTIONS, selections
from humanscore.web.widgets.runs import follow, is_running, launch, show_end
from rm.training.split import SPLITS

FILES_A_PAGE = 6
_FORMATS = {
    "csv": "CSV table",
    "jsonl": "JSON Lines table",
    "parquet": "Parquet table",
    "hf": "Hugging Face dataset, with trajectories (ZIP)",
    "humantracker": "HumanTracker folder, with clips (ZIP)",
}
_PEOPLE = {True: "Holds names and notes", False: "Pseudonyms only", None: "May hold names"}


def show(study: Study, person: Person) -> None:
    """Draw the page."""
    heading("Export", "Preference datasets, without undone labels, retired pairs or excluded people.")
    figures = Figures(study.workspace)
    present = figures.get("origins", study.origins)
    if not present:
        note("There are no labels to export yet.")
    left, right = st.columns(2)
    with left.card("New export", height="content"):
        file_format = st.selectbox(
            "Format", FORMATS, format_func=_FORMATS.__getitem__, **kept("format", FORMATS[0], FORMATS)
        )
        origins = selections(present)
        labels = st.selectbox(
            "Labels", origins, format_func=SELECTIONS.__getitem__, **kept("labels", origins[0], origins)
        )
        options = _filters(study, figures) | _contents(study, file_format)
        work = call(write_download, {"format": file_format, "labels": labels} | options)
        if st.button("Export", type="primary", disabled=not present or is_running(study.workspace, work[0])):
            launch(study.workspace, work)
            st.rerun()
    with right.card("Downloads"):
        if run := follow(study.workspace, work[:1], "The export"):
            remove_unfinished(study.workspace, run.ended_at or 0)
            show_end(run, "The export", run.result() or "")
        _downloads(study.workspace)


def _filters(study: Study, figures: Figures) -> dict[str, Any]:
    def some(label: str, name: str, options: Any, link: bool = True) -> dict[str, Any]:
        return {name: st.multiselect(label, options, placeholder="All", **kept(name, [], options, link=link))}

    names = [member.name for member in study.people().members if not member.excluded]
    families = sorted(figures.get("progress", study.progress).families)
    with st.container(horizontal=True):
        chosen = some("Families", "family", families) | some("Splits", "split", SPLITS)
    return chosen | some("Annotators", "annotator", names, link=False)


def _contents(study: Study, file_format: str) -> dict[str, Any]:
    def switch(label: str, name: str, default: bool = False, link: bool = True) -> bool:
        return st.toggle(label, **kept(name, default, link=link))

    is_table = file_format in TABLE_FORMATS
    named = is_table and not study.recruit_links()  # Worker ids are personal.
    return {
        # No link may turn names on for the person who opens it.
        "names": switch("Annotators' names and notes, in place of pseudonyms", "names", named, link=False),
        "by": "pair" if is_table and switch("One row a pair, in place of one a label", "pairs") else "label",
        "videos": file_format == "hf" and switch("Each pair's video", "videos"),
        "relative_paths": file_format == "humantracker",
    }


def _downloads(workspace: Workspace) -> None:
    if not (downloads := list_downloads(workspace)):
        aside("Exports appear here, and stay in the workspace's exports folder until you delete them.")
    for path, size, created_at, names in one_page(downloads, FILES_A_PAGE, "files"):
        with st.container(horizontal=True, vertical_alignment="center"):
            row_text(path.name, tag("b", _PEOPLE[names]), f", {decimal(size)}, {ago(created_at)}")
            download_link("Download", file_url(workspace, path))
            delete = doing("The export is deleted.", path.unlink, missing_ok=True)
            st.button("Delete", f"delete-{path.name}", type="tertiary", on_click=delete)
