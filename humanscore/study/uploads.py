"""Rollouts and model files that reach a study through the app."""

import hashlib
import re
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import IO, Any

from db.workspace import Workspace
from humanscore.study.study import Study
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError

SUFFIXES = ("npz", "json", "zip")
MODEL_SUFFIXES = ("safetensors", "pt", "pth")
MAX_UNPACKED_BYTES = 4 * 10**9
_INNER = "data/rollouts"  # Names that the readers never take for a tracker or a family.
_MESSAGES_KEPT = 20


def receive(workspace: Workspace, files: Iterable[tuple[str, IO[bytes]]]) -> str:
    """Save uploaded files under their own relative paths, and return the name of their batch."""
    batch = secrets.token_hex(8)
    for name, content in files:
        parts = [part for part in PurePosixPath(name.replace("\\", "/")).parts if part.strip("/.")]
        path = _batch_folder(workspace, batch).joinpath(_INNER, *(part.replace(":", "_") for part in parts))
        if path.exists():
            shutil.rmtree(_batch_folder(workspace, batch))
            raise HumanScoreError(
                f"Two files are called {name}. Upload their folder, or one tracker at a time."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
    return batch


def add_batch(workspace: Workspace, batch: str, options: dict[str, Any]) -> dict[str, list[str]]:
    """Add a batch with these keywords of `Study.add`, and remove it. Return the lines to show, by tone."""
    folder = _batch_folder(workspace, batch) / _INNER
    try:
        for archive in list(folder.rglob("*.zip")):
            _unpack(archive)
        result = Study(workspace).add(folder, **options)
    except HumanScoreError as error:
        raise HumanScoreError(_shortened([error], folder)[0]) from error
    finally:
        shutil.rmtree(_batch_folder(workspace, batch), ignore_errors=True)
    told = {
        "good" if result.added else "info": result.sections(),
        "warning": result.warnings,
        "error": result.refused,
    }
    return {tone: _shortened(lines, folder) for tone, lines in told.items()}


def receive_model(workspace: Workspace, name: str, content: bytes) -> str:
    """Keep a model file, by its content. Return its path from the workspace. It is checked when used."""
    plain = re.sub(r"[^\w.-]", "_", name)[-80:].lstrip(".") or "model"
    path = workspace.models / "uploaded" / hashlib.sha256(content).hexdigest()[:8] / plain
    with atomic_path(path) as partial:
        partial.write_bytes(content)
    return path.relative_to(workspace.root).as_posix()


def received_models(workspace: Workspace) -> dict[str, str]:
    """What `receive_model` has returned, each with a title."""
    paths = sorted(workspace.models.glob("uploaded/*/[!.]*"))
    return {p.relative_to(workspace.root).as_posix(): f"{p.name} (uploaded, {p.parent.name})" for p in paths}


def _batch_folder(workspace: Workspace, batch: str) -> Path:
    return workspace.root / "uploads" / batch


def _unpack(archive: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as zipped:
            wanted = [each for each in zipped.infolist() if each.filename.lower().endswith(SUFFIXES[:2])]
            if sum(each.file_size for each in wanted) > MAX_UNPACKED_BYTES:
                raise HumanScoreError(
                    f"{archive}: it holds more than 4 GB. Use `humanscore add` for so much."
                )
            if taken := next((each for each in wanted if (archive.parent / each.filename).exists()), None):
                raise HumanScoreError(
                    f"{archive}: another upload holds {taken.filename} too. Add one at a time."
                )
            zipped.extractall(archive.parent, wanted)
    except (zipfile.BadZipFile, RuntimeError, EOFError, zlib.error) as error:
        raise HumanScoreError(f"{archive}: this ZIP file cannot be read ({error}). Make it again.") from error


def _shortened(messages: Iterable[object], folder: Path) -> list[str]:
    lines = [str(each).replace(f"{folder}/", "").replace(str(folder), "The upload") for each in messages]
    more = len(lines) - _MESSAGES_KEPT
    return lines[:_MESSAGES_KEPT] + [f"And {more:,} more."] * (more > 0)
