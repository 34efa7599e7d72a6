"""HumanTracker's lists of motions, `train.json` and `test.json`."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from rollouts.readers.input_files import about, read_json
from rollouts.readers.names import clean_name, family_name
from rollouts.utils.errors import HumanScoreError

LIST_NAMES = ("train.json", "test.json")


@dataclass(frozen=True)
class ListedMotion:
    """An entry. `path` is where the file was found, or else where the list says that it is."""

    path: Path
    name: str
    family: str


def read_motion_list(path: Path) -> list[ListedMotion]:
    """The list's entries. A path from another computer is found again by its end, under the list's folder."""
    with about(path):
        entries = read_json(path)
        if not isinstance(entries, list) or not entries:
            raise HumanScoreError("expected a JSON list of motions, each an object with a 'path'.")
        return [_listed(entry, number, path.parent) for number, entry in enumerate(entries, 1)]


def listed_family(motion: Path) -> str:
    """The category that a list in one of the folders above a motion gives it, or an empty string."""
    motion = Path(os.path.abspath(motion))  # noqa: PTH100 (a link keeps its own names)
    for path in (folder / name for folder in motion.parents[:4] for name in LIST_NAMES):
        if os.path.isfile(path) and (family := _families(path, path.stat().st_mtime_ns).get(motion)):  # noqa: PTH113
            return family
    return ""


@lru_cache(maxsize=8)
def _families(path: Path, _modified: int) -> dict[Path, str]:
    try:
        return {entry.path: entry.family for entry in read_motion_list(path)}
    except HumanScoreError:  # Other tools use these file names too.
        return {}


def _listed(entry: object, number: int, folder: Path) -> ListedMotion:
    if not isinstance(entry, dict) or not isinstance(written := entry.get("path"), str) or not written:
        raise HumanScoreError(f"entry {number} has no 'path'. Each entry must name a motion file.")
    stated = PureWindowsPath(written)  # It takes both kinds of slash.
    parts = stated.parts[bool(stated.anchor) :]
    places = [folder / written, *(folder.joinpath(*parts[start:]) for start in range(len(parts)))]
    category = entry.get("category")
    family = family_name(category) if isinstance(category, str) else ""
    return ListedMotion(next(filter(os.path.isfile, places), places[0]), clean_name(stated.stem), family)
