"""Where an export goes: it appears whole, and replaces only what it may."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from db.workspace import DATABASE_FILE, Workspace
from rollouts.atomic import atomic_path
from rollouts.errors import HumanScoreError

MANIFEST = "humanscore-export.json"
"""Lists the files of an exported folder, so that `--force` can tell that it holds nothing else."""


def check_target(workspace: Workspace, out: Path, folder: bool, force: bool) -> None:
    """Refuse a place that this export may not take."""
    place, root = out.resolve(), workspace.root.resolve()
    own = (workspace.rollouts, workspace.models, workspace.reports, workspace.videos, workspace.features)
    is_database = place.parent == root and place.name.startswith(DATABASE_FILE)
    if is_database or any(place.is_relative_to(part.resolve()) for part in own):
        raise HumanScoreError(f"{out}: the workspace keeps its own files there. Export to another place.")
    if not place.exists():
        return
    if not (place.is_dir() if folder else place.is_file()):
        raise HumanScoreError(
            f"{out}: exists, and is not a {'folder' if folder else 'file'}. Use a new name."
        )
    if folder and place == Path.cwd():
        raise HumanScoreError(f"{out}: an export cannot replace the current folder. Name a new folder in it.")
    if folder and (foreign := next(_foreign_files(place), None)):
        raise HumanScoreError(
            f"{out}: the folder holds {foreign}, which no export wrote, so even --force leaves it. "
            "Use a new name."
        )
    if not force and (not folder or any(place.iterdir())):
        raise HumanScoreError(f"{out}: already exists. Pass --force to replace it, or use a new name.")


@contextmanager
def writing(workspace: Workspace, out: Path, folder: bool, force: bool) -> Iterator[Path]:
    """Yield a hidden file or folder that becomes `out` if the block succeeds and the place is still free."""
    with atomic_path(out.resolve()) as partial:
        if folder:
            partial.mkdir()
        yield partial
        if folder:
            (partial / MANIFEST).write_text(json.dumps({"files": sorted(_files(partial))}, indent=1))
        check_target(workspace, out, folder, force)


def _files(folder: Path) -> Iterator[str]:
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _foreign_files(folder: Path) -> Iterator[str]:
    try:
        listed = {MANIFEST, *json.loads((folder / MANIFEST).read_bytes())["files"]}
    except (OSError, ValueError, LookupError, TypeError):
        listed = set()
    return (name for name in _files(folder) if name not in listed and not name.endswith(".DS_Store"))
