"""The page that writes preference datasets and offers them for download."""

from typing import Any

import streamlit as st
from rich.filesize import decimal
from sqlalchemy import select

from annotate.people import Person, list_people
from annotate.progress import label_counts
from db.tables import motions
from db.workspace import Workspace
from humanscore.datasets.options import FORMATS, TABLE_FORMATS
from humanscore.jobs.runs import call
from humanscore.study.downloads import list_downloads, write_download
from humanscore.web.files import export_url
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import ago, aside, heading, note, one_page, tag
from humanscore.web.widgets.origins import SELECTIONS, selections
from humanscore.web.widgets.runs import follow, is_running, launch, show_end
from rm.training.split import SIDES

FILES_A_PAGE = 6
_FORMATS = {
    "csv": "CSV table",
    "jsonl": "JSON Lines table",
    "parquet": "Parquet table",
    "hf": "Hugging Face dataset, with trajectories (ZIP)",
    "humantracker": "HumanTracker folder, with clips (ZIP)",
}


def show(workspace: Workspace, person: Person) -> None:
    """Draw the page."""
    heading("Export", "Preference datasets, without undone labels or those of excluded people.")
    counts = Figures(workspace).read(label_counts)
    if not counts:
        note("There are no labels to export yet.")
    left, right = st.columns(2)
    with left.card("New export", height="content"):
        file_format = st.selectbox("Format", FORMATS, format_func=_FORMATS.__getitem__)
        labels = st.selectbox("Labels", selections(counts), format_func=SELECTIONS.__getitem__)
        options = {"format": file_format, "labels": labels} | _filters(workspace) | _contents(file_format)
        work = call(write_download, options)
        if st.button("Export", type="primary", disabled=not counts or is_running(workspace, work[0])):
            launch(workspace, work)
    with right.card("Downloads"):
        if run := follow(workspace, work[:1], "The export"):
            show_end(run, "The export", run.result())
        _downloads(workspace)


def _filters(workspace: Workspace) -> dict[str, Any]:
    with workspace.read() as connection:
        families = sorted(connection.scalars(select(motions.c.family).distinct()))
        names = [person.name for person in list_people(connection) if not person.excluded]
    with st.container(horizontal=True):
        chosen = {
            "family": st.multiselect("Families", families, placeholder="All"),
            "split": st.multiselect("Splits", SIDES, placeholder="All"),
        }
    chosen["annotator"] = st.multiselect("Annotators", names, placeholder="All")
    return chosen


def _contents(file_format: str) -> dict[str, Any]:
    is_table = file_format in TABLE_FORMATS
    return {
        "names": st.toggle("Annotators' names and notes, in place of pseudonyms", is_table),
        "by": "pair" if is_table and st.toggle("One row a pair, in place of one a label") else "label",
        "videos": file_format == "hf" and st.toggle("Each pair's video"),
        "relative_paths": file_format == "humantracker",
    }


def _downloads(workspace: Workspace) -> None:
    if not (files := [download.path for download in list_downloads(workspace)]):
        aside("Exports appear here, and stay in the workspace's exports folder until you delete them.")
    for file in one_page(files, FILES_A_PAGE, "files"):
        with st.container(horizontal=True, vertical_alignment="center"):
            about = f"{decimal(file.stat().st_size)}, {ago(file.stat().st_mtime)}"
            st.html(tag("div", file.name, tag("p", about, class_="hs-aside")))
            link = tag(
                "a", "Download", href=export_url(workspace, file), download=file.name, class_="hs-download"
            )
            st.html(link, width="content")
            st.button("Delete", f"delete-{file.name}", type="tertiary", on_click=file.unlink, args=(True,))
