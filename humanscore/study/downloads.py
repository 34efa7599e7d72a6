"""The exports that the app writes into the workspace and offers for download."""

import hashlib
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from db.models import model_path
from db.workspace import Workspace
from humanscore.datasets.options import TABLE_FORMATS
from humanscore.study.models.listing import rewards_folder
from humanscore.study.models.trust import model_notes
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
            _pack(scratch / name, scratch / target.name)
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


def reward_path(workspace: Workspace, model: str, suffix: str) -> Path:
    """Where a model's `onnx` or `zip` export lies. It holds the model's notes, so it goes by them."""
    notes = hashlib.sha256(repr(model_notes(model_path(workspace, model), workspace)).encode()).hexdigest()
    return rewards_folder(workspace, model) / notes[:8] / f"{model}.{suffix}"


def write_reward(workspace: Workspace, model: str, suffix: str) -> None:
    """Make the file at `reward_path`."""
    target = reward_path(workspace, model, suffix)
    if suffix == "onnx":
        Study(workspace).export_model(target, model=model)
        return
    with TemporaryDirectory() as scratch:
        _pack(Study(workspace).export_model(Path(scratch, "humanscore_reward"), model=model).path, target)


def _pack(folder: Path, archive: Path) -> None:
    with atomic_path(archive) as partial:
        shutil.make_archive(str(partial.with_suffix("")), "zip", folder.parent, folder.name)
