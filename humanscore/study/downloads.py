"""The exports that the app writes into the workspace and offers for download."""

import shutil
import time
from pathlib import Path
from typing import Any, NamedTuple

from db.workspace import Workspace
from humanscore.datasets.options import TABLE_FORMATS
from humanscore.study.study import Study
from rollouts.utils.atomic import PARTIAL_PREFIX, atomic_path

_PREFIX = "preferences-"
_UNFINISHED = f"{PARTIAL_PREFIX}download"


class Download(NamedTuple):
    """A finished file. `names` says whether it holds annotators' names, if its own name tells."""

    path: Path
    size: int
    created_at: float
    names: bool | None


def exports_folder(workspace: Workspace) -> Path:
    """Where they lie."""
    return workspace.root / "exports"


def write_download(workspace: Workspace, options: dict[str, Any]) -> str:
    """Export with these keywords of `Study.export_labels`, and say what was written. A folder is zipped."""
    origin = "human-and-scripted" if options["labels"] == "all" else options["labels"]
    people, is_table = "names" if options["names"] else "pseudonyms", options["format"] in TABLE_FORMATS
    name = f"{_PREFIX}{origin}-{people}-{time.strftime('%Y%m%d-%H%M%S')}{'-.'[is_table]}{options['format']}"
    target = exports_folder(workspace) / (name if is_table else f"{name}.zip")
    scratch = target.with_name(f"{_UNFINISHED}-{name}")
    try:
        exported = Study(workspace).export_labels(scratch / name, **options)
        if not is_table:
            with atomic_path(scratch / target.name) as partial:
                shutil.make_archive(str(partial.with_suffix("")), "zip", scratch, name)
        (scratch / target.name).rename(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return str(exported).replace(str(scratch / name), target.name)


def list_downloads(workspace: Workspace) -> list[Download]:
    """The newest first."""
    found = []
    for path in exports_folder(workspace).glob(f"{_PREFIX}*"):
        if path.is_file():
            names = True if "-names-" in path.name else False if "-pseudonyms-" in path.name else None
            found.append(Download(path, (about := path.stat()).st_size, about.st_mtime, names))
    return sorted(found, key=lambda download: -download.created_at)


def remove_unfinished(workspace: Workspace, before: float) -> None:
    """Remove what was left by exports that were killed before this time."""
    for scratch in exports_folder(workspace).glob(f"{_UNFINISHED}*"):
        if scratch.stat().st_mtime < before:
            shutil.rmtree(scratch, ignore_errors=True)
