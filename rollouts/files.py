"""Reading and writing rollout files."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from rollouts.g1 import FAMILIES, FPS, JOINTS
from rollouts.readers.fields import Fields, text
from rollouts.readers.input_files import about, find_files
from rollouts.readers.layouts import meta_beside, with_meta
from rollouts.readers.names import OTHER_FAMILY, clean_name, family_name, folder_names
from rollouts.readers.npz import open_npz
from rollouts.readers.options import AS_FOUND, ReadOptions
from rollouts.readers.rollout_fields import assemble, is_humantracker
from rollouts.rollout import Rollout
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError

__all__ = [
    "AS_FOUND",
    "ReadOptions",
    "family_name",
    "find_rollouts",
    "read_named_rollout",
    "read_rollout",
    "rollout_from_arrays",
    "write_rollout",
]

_RUN = re.compile(r"^\d{8}_\d{6}_")
_RUN_FOLDER = re.compile(r"\d{8}_\d{6}_(.+)_\[.*\]")


def find_rollouts(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the rollout files under the folders named, each once."""
    return find_files(paths, (".npz",), "rollout")


def read_rollout(path: Path, options: ReadOptions = AS_FOUND) -> Rollout:
    """Read and check a plain or HumanTracker rollout. A tracker that nothing names is left empty."""
    with about(path), open_npz(path) as arrays:
        meta = meta_beside(path)
        described = meta if is_humantracker(arrays) else {}
        diverged = described.get("truncated_nonfinite_at") is not None
        rollout = assemble(with_meta(arrays, meta), options, diverged=diverged)
        tracker, family, motion = _names(path, described)
        source = rollout.source or PureWindowsPath(text(described, "source_motion_path")).stem
    notes = rollout.warnings
    if diverged:
        notes += ("its simulation diverged, and its reference stops there too. It counts as failed.",)
    return replace(
        rollout,
        tracker=clean_name(options.tracker or tracker),
        family=family_name(options.family or family) or OTHER_FAMILY,
        motion=clean_name(motion),
        source=clean_name(source or text(described, "motion_id") or motion),
        warnings=tuple(f"{path}: {note}" for note in notes),
    )


def read_named_rollout(path: Path, options: ReadOptions = AS_FOUND) -> Rollout:
    """As `read_rollout`, for a study: the tracker must be known, and a doubtful name is pointed out."""
    rollout = read_rollout(path, options)
    folder = path.absolute().parent
    # Under a folder that is no family, the folder that the user works in is no tracker either.
    at_hand = rollout.family not in FAMILIES and Path.cwd().is_relative_to(folder.parent)
    if not rollout.tracker or (at_hand and not options.tracker and rollout.tracker == folder.parent.name):
        raise HumanScoreError(
            f"{path}: nothing says which tracker made it. Give --tracker NAME and --family NAME, or put it "
            "at <tracker>/<family>/<motion>.npz."
        )
    if rollout.family == rollout.tracker and not options.family:  # The file lies in its tracker's own folder.
        rollout = replace(rollout, family=OTHER_FAMILY)
    if rollout.family in FAMILIES or (options.family and options.tracker):
        return rollout
    note = (
        f"Files in {folder} were taken as tracker {rollout.tracker!r} and family "
        f"{rollout.family!r}. To name them yourself, give --tracker and --family."
    )
    return replace(rollout, warnings=(*rollout.warnings, note))


def rollout_from_arrays(arrays: Mapping[str, Any], options: ReadOptions = AS_FOUND) -> Rollout:
    """Check arrays in memory, named as in a rollout file. They are copied, never changed."""
    with about("The rollout's arrays"):
        rollout = assemble(arrays, options)
    return replace(
        rollout, tracker=clean_name(options.tracker or ""), family=family_name(options.family or "")
    )


def write_rollout(rollout: Rollout, path: Path, *, durable: bool = True) -> None:
    """Write a plain rollout file. `durable` is that of `atomic_path`."""
    content: dict[str, Any] = {**rollout.arrays, "fps": FPS, "source": rollout.source or rollout.motion}
    content["joint_names"] = JOINTS  # Then no reader has to infer their order.
    if rollout.glitch:  # Resampling may have softened the jump past recognition.
        content["glitch"] = True
    with atomic_path(path, durable=durable) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **content)


def _names(path: Path, meta: Fields) -> tuple[str, str, str]:
    """The tracker, family and motion: from HumanTracker's metadata, or else from where the file lies."""
    (tracker, family), motion = folder_names(path), path.stem
    if run := _RUN_FOLDER.fullmatch(path.absolute().parent.parent.name):
        tracker, motion = run[1], _RUN.sub("", motion)
        family = next((name for name in FAMILIES if motion.startswith(f"{name}_")), "")
    return (
        text(meta, "tracker") or tracker,
        text(meta, "category") or family,
        text(meta, "clip_id") or text(meta, "motion_id") or motion,
    )
