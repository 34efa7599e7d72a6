"""Finding input files and opening them, within the limits."""

import json
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size

MAX_BYTES = 2**30
"""Of a file, and of the arrays unpacked from it."""
MAX_FRAMES = 1_000_000
"""In a file, and after resampling."""
MAX_JSON_BYTES = 2**26


def find_files(
    paths: Iterable[Path],
    suffixes: tuple[str, ...],
    kind: str,
    expand: Callable[[Path, bool], list[Path]] = lambda file, _: [file],
) -> list[Path]:
    """The files named, and the visible files with these suffixes under the folders named, each once.

    `expand` gives what a file stands for, and is told whether it was named itself.
    """
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        # Path.exists raises on a name that is too long. The parent is a file where the path names a part.
        if not (os.path.exists(path) or os.path.isfile(path.parent)):  # noqa: PTH110, PTH113
            raise HumanScoreError(f"{path}: no such file or folder.")
        named = not os.path.isdir(path)  # noqa: PTH112
        files = [path] if named else sorted(_files_under(path, suffixes), key=str)
        if not (files := [part for file in files for part in expand(file, named)]):
            raise HumanScoreError(f"{path}: this folder holds no {kind} files ({', '.join(suffixes)}).")
        for file in files:
            found.setdefault(os.path.abspath(file), file)  # noqa: PTH100 (a link keeps its own names)
    return list(found.values())


def _files_under(folder: Path, suffixes: tuple[str, ...], above: tuple[str, ...] = ()) -> Iterator[Path]:
    """Linked folders are followed, unless they lead back up."""
    if (real := os.path.realpath(folder)) in above:
        return
    with about(folder), os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith((".", "__MACOSX"))]
    for entry in entries:
        if entry.is_dir():
            yield from _files_under(folder / entry.name, suffixes, (*above, real))
        elif entry.name.lower().endswith(suffixes):
            yield folder / entry.name


@contextmanager
def about(subject: Path | str) -> Iterator[None]:
    """Put `subject` in front of any refusal, and turn the system's own errors into refusals."""
    try:
        yield
    except HumanScoreError as error:
        raise HumanScoreError(f"{subject}: {error}") from error
    except OSError as error:
        raise HumanScoreError(f"{subject}: cannot be read: {error.strerror or error}.") from error


def check_file(path: Path, limit: int = MAX_BYTES) -> int:
    """Refuse what is not a plain file with some content, of at most `limit` bytes. Return its size."""
    size = (status := path.stat()).st_size
    if not stat.S_ISREG(status.st_mode):
        raise HumanScoreError("not a plain file.")
    if not size:
        raise HumanScoreError("the file is empty. Copy or export it again.")
    check_size("the file", size, limit, "bytes")
    return size


def read_json(path: Path) -> Any:
    check_file(path, MAX_JSON_BYTES)
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise HumanScoreError(f"not valid JSON ({error}). Copy it again or correct it.") from error


def read_meta(*candidates: Path) -> dict[str, Any]:
    """The object in the first of these JSON files that exists, or an empty one."""
    for path in filter(os.path.exists, candidates):
        with about(path.name):
            if isinstance(meta := read_json(path), dict):
                return meta
            raise HumanScoreError('expected one JSON object, such as {"fps": 50}.')
    return {}
