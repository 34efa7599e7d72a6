"""The page that writes preference datasets and offers them for download."""

import time
from pathlib import Path

import streamlit as st
from rich.filesize import decimal
from sqlalchemy import select

from annotate.people import Person, list_people
from annotate.progress import label_counts
from db.tables import motions
from db.workspace import Workspace
from humanscore.datasets.exports import MANIFEST
from humanscore.datasets.options import FORMATS, TABLE_FORMATS
from humanscore.jobs import page_work
from humanscore.web.files import export_url, exports_folder
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import ago, aside, heading, note, tag
from humanscore.web.widgets.origins import SELECTIONS, selections
from humanscore.web.widgets.paging import one_page
from humanscore.web.widgets.results import result_of
from humanscore.web.widgets.runs import follow, is_running, launch, output
from rm.training.split import SIDES

FILES_A_PAGE = 6
_PREFIX = "preferences-"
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
        options = [*_filters(workspace), *_contents(file_format)]
        if st.button("Export", type="primary", disabled=not counts or is_running(workspace, "export")):
            out = _new_path(workspace, file_format, labels).relative_to(workspace.root).as_posix()
            launch(workspace, ["export", out, f"--format={file_format}", f"--labels={labels}", *options])
    with right.card("Downloads"):
        run = follow(workspace, "export", "The export")
        if run and run.state == "done":
            aside(output(run))
        _downloads(workspace)


def _filters(workspace: Workspace) -> list[str]:
    with workspace.read() as connection:
        families = sorted(connection.scalars(select(motions.c.family).distinct()))
        names = [person.name for person in list_people(connection) if not person.excluded]
    with st.container(horizontal=True):
        chosen = {
            "family": st.multiselect("Families", families, placeholder="All"),
            "split": st.multiselect("Splits", SIDES, placeholder="All"),
        }
    chosen["annotator"] = st.multiselect("Annotators", names, placeholder="All")
    return [f"--{option}={value}" for option, values in chosen.items() for value in values]


def _contents(file_format: str) -> list[str]:
    is_table = file_format in TABLE_FORMATS
    named = st.toggle("Annotators' names and notes, in place of pseudonyms", is_table)
    options = ["--names" if named else "--pseudonyms"]
    if is_table and st.toggle("One row a pair, in place of one a label"):
        options.append("--by=pair")
    if file_format == "hf" and st.toggle("Each pair's video"):
        options.append("--videos")
    if file_format == "humantracker":
        options.append("--relative-paths")
    return options


def _new_path(workspace: Workspace, file_format: str, labels: str) -> Path:
    origin = "human-and-scripted" if labels == "all" else labels
    ending = f".{file_format}" if file_format in TABLE_FORMATS else f"-{file_format}"
    return exports_folder(workspace) / f"{_PREFIX}{origin}-{time.strftime('%Y%m%d-%H%M%S')}{ending}"


def _downloads(workspace: Workspace) -> None:
    home = exports_folder(workspace)
    folders = [manifest.parent for manifest in home.glob(f"{_PREFIX}*/{MANIFEST}")]
    for folder in folders:
        if not (archive := Path(f"{folder}.zip")).exists():
            result_of("Packing the folder", page_work.pack, str(folder), str(archive))
    files = sorted(filter(Path.is_file, home.glob(f"{_PREFIX}*")), key=lambda path: -path.stat().st_mtime)
    if not files and not folders:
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
