"""Rollouts and model files that reach a study through the app."""

import hashlib
import re
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from db.workspace import Workspace
from humanscore.study.study import Study
from rollouts.readers.array_files import ARRAY_SUFFIXES
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError

_UNPACKED_SUFFIXES = (*ARRAY_SUFFIXES, ".json")
SUFFIXES = (*_UNPACKED_SUFFIXES, ".zip")
MODEL_SUFFIXES = (".safetensors", ".pt", ".pth")
MAX_UNPACKED_BYTES, MAX_UNPACKED_FILES = 4 * 10**9, 100_000
"""Of all the ZIP files of one upload together."""
_INNER = "data/rollouts"  # Names that the readers never take for a tracker or a family.
_MESSAGES_KEPT = 20


def receive(workspace: Workspace, files: Iterable[tuple[str, IO[bytes]]]) -> str:
    """Save uploaded files under their own relative paths, and return the name of their batch."""
    batch = secrets.token_hex(8)
    try:
        for name, content in files:
            _save(_batch_folder(workspace, batch) / _INNER, name, content)
    except HumanScoreError:
        shutil.rmtree(_batch_folder(workspace, batch), ignore_errors=True)
        raise
    return batch


def add_batch(workspace: Workspace, batch: str, options: dict[str, Any]) -> dict[str, list[str]]:
    """Add a batch with these keywords of `Study.add`, and remove it. Return the lines to show, by tone."""
    folder = _batch_folder(workspace, batch) / _INNER
    try:
        _unpack([path for path in folder.rglob("[!.]*") if path.suffix.lower() == ".zip" and path.is_file()])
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


def delete_received_model(workspace: Workspace, model: str) -> None:
    """Remove one of `received_models`, if it is still there. Models that went on from it do not need it."""
    if model in received_models(workspace):
        (workspace.root / model).unlink()
        with suppress(OSError):  # The same content may be there under another name.
            (workspace.root / model).parent.rmdir()


def _batch_folder(workspace: Workspace, batch: str) -> Path:
    return workspace.root / "uploads" / batch


def _save(folder: Path, name: str, content: IO[bytes]) -> None:
    """Write a new file that lies inside `folder`, whatever its name."""
    parts = [part.replace(":", "_") for part in re.split(r"[/\\]", name) if part.strip(". ")]
    path = folder.joinpath(*parts)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            shutil.copyfileobj(content, file)
    except FileExistsError:
        raise HumanScoreError(
            f"Two files are called {name}. Upload one folder that holds both, or one tracker at a time."
        ) from None
    except OSError as error:
        raise HumanScoreError(f"{name[:200]} cannot be saved: {error.strerror}.") from error


def _unpack(archives: Iterable[Path]) -> None:
    """Unpack each beside itself. `zipfile` reads no more of a member than its stated size."""
    size = count = 0
    for archive in archives:
        try:
            with zipfile.ZipFile(archive) as zipped:
                wanted = [m for m in zipped.infolist() if m.filename.lower().endswith(_UNPACKED_SUFFIXES)]
                size, count = size + sum(member.file_size for member in wanted), count + len(wanted)
                if size > MAX_UNPACKED_BYTES or count > MAX_UNPACKED_FILES:
                    raise HumanScoreError(
                        f"{archive}: the upload unpacks to more than 4 GB or 100,000 files. Add it in parts."
                    )
                for member in wanted:
                    # Other methods, such as bzip2, are unpacked in memory with no bound.
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise zipfile.BadZipFile("its compression is not the usual Deflate")
                    with zipped.open(member) as content:
                        _save(archive.parent, member.filename, content)
        except (zipfile.BadZipFile, RuntimeError, EOFError, zlib.error) as error:
            raise HumanScoreError(
                f"{archive}: this ZIP file cannot be read ({error}). Make it again."
            ) from error


def _shortened(messages: Iterable[object], folder: Path) -> list[str]:
    lines = [str(each).replace(f"{folder}/", "").replace(str(folder), "The upload") for each in messages]
    more = len(lines) - _MESSAGES_KEPT
    return lines[:_MESSAGES_KEPT] + [f"And {more:,} more."] * (more > 0)
