"""Reading and writing rollout files."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from rollouts.g1 import FAMILIES, FPS
from rollouts.readers.fields import Fields, text
from rollouts.readers.input_files import about
from rollouts.readers.layouts import meta_beside, with_meta
from rollouts.readers.names import OTHER_FAMILY, clean_name, family_name, folder_names
from rollouts.readers.options import AS_FOUND, ReadOptions
from rollouts.readers.parts import (
    NAME,
    SHARED,
    SUFFIX,
    find_parts,
    load_part,
    only_part,
    part_name,
    parts_of,
    split_path,
)
from rollouts.readers.rollout_fields import assemble, is_humantracker
from rollouts.rollout import Rollout
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import public
from rollouts.utils.wording import one_or_more

RolloutSource = str | PathLike[str] | Mapping[str, Any] | Rollout
"""A rollout file, arrays named as in one, or a rollout that was read already."""
RolloutSources = RolloutSource | Iterable[RolloutSource]

_RUN = re.compile(r"^\d{8}_\d{6}_")
_RUN_FOLDER = re.compile(r"\d{8}_\d{6}_(.+)_\[.*\]")


def find_rollouts(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the rollout files under the folders named, each once.

    A file of many environments gives one path for each, FILE/env0 and so on.
    """
    return find_parts(paths, (".npz",), ("ref_qpos", "ref_pose"), "rollout")


def find_sources(sources: RolloutSources) -> list[RolloutSource]:
    """The rollouts given, with each folder replaced by the files under it. Files come first, each once."""
    given = one_or_more(sources)
    files = find_rollouts(Path(source) for source in given if isinstance(source, str | PathLike))
    return [*files, *(part for one in given if not isinstance(one, str | PathLike) for part in _parts(one))]


def _parts(source: RolloutSource) -> list[RolloutSource]:
    with suppress(HumanScoreError):  # Reading it will give the cause.
        if isinstance(source, Mapping) and (parts := parts_of(source)):
            return [dict(part()) for part in parts.values()]
    return [source]


def source_name(source: RolloutSource, number: int) -> str:
    """How messages and tables call the rollout that is `number` in a list."""
    return str(source) if isinstance(source, str | PathLike) else f"rollout {number}"


def read_source(source: RolloutSource, options: ReadOptions = AS_FOUND) -> Rollout:
    """Read and check a rollout in any of its forms."""
    if isinstance(source, str | PathLike):
        return read_rollout(Path(source), options)
    if isinstance(source, Mapping):
        return rollout_from_arrays(source, options)
    if isinstance(source, Rollout):
        return _renamed(source, options)
    raise HumanScoreError(
        f"This {type(source).__name__} is not a rollout. Give a rollout file's path, or a dict with qpos, "
        "ref_qpos and fps."
    )


@public
def read_rollout(path: str | PathLike[str], options: ReadOptions = AS_FOUND, **keywords: Any) -> Rollout:
    """Read and check a plain or HumanTracker rollout. A tracker that nothing names is left empty.

    The keywords are those of `ReadOptions`, such as `fps` and `quat`.
    """
    path, options = Path(path), replace(options, **keywords) if keywords else options
    file = split_path(path)[0]
    with about(path):
        arrays, meta = load_part(path), meta_beside(file)
        described = meta if is_humantracker(arrays) else {}
        diverged = described.get("truncated_nonfinite_at") is not None
        rollout = assemble(with_meta(arrays, meta), options, diverged=diverged)
        tracker, family, motion = _names(file, described)
        source = rollout.source or PureWindowsPath(text(described, "source_motion_path")).stem
        source = source or text(described, "motion_id") or _source(arrays, motion)
    notes = rollout.warnings
    if diverged:
        notes += ("its simulation diverged, and its reference stops there too. It counts as failed.",)
    return replace(
        rollout,
        tracker=clean_name(options.tracker or tracker),
        family=family_name(options.family or family) or OTHER_FAMILY,
        motion=part_name(arrays, options.motion, motion),
        source=clean_name(source),
        warnings=tuple(f"{path}: {note}" for note in notes),
    )


def read_named_rollout(source: RolloutSource, options: ReadOptions = AS_FOUND) -> Rollout:
    """As `read_source`, for a study: the tracker must be known, and a doubtful name is pointed out."""
    rollout = read_source(source, options)
    if not isinstance(source, str | PathLike):
        if not (rollout.tracker and rollout.motion):
            raise HumanScoreError(
                'Arrays need the names of their tracker and motion: tracker="...", motion="...".'
            )
        return replace(rollout, family=rollout.family or OTHER_FAMILY)
    path = Path(source)
    folder = split_path(path)[0].absolute().parent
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


@public
def rollout_from_arrays(arrays: Mapping[str, Any], options: ReadOptions = AS_FOUND) -> Rollout:
    """Check arrays in memory, named as in a rollout file. They are copied, never changed.

    The keys `tracker`, `family` and `motion` may hold its names.
    """
    with about("The rollout's arrays"):
        arrays = only_part(arrays, "Give one, or use a function")
        rollout = assemble(arrays, options)
        names: dict[str, Any] = {key: text(arrays, key) for key in ("tracker", "family", "motion")}
        motion = options.motion or text(arrays, NAME) or names["motion"]
        if NAME in arrays and motion:
            names |= {
                "motion": part_name(arrays, motion, ""),
                "source": rollout.source or _source(arrays, motion),
            }
            options = replace(options, motion=None)
    return _renamed(replace(rollout, **names), options)


def _source(fields: Fields, motion: str) -> str:
    """Environments that repeat one reference are of one source. Others may each follow another recording."""
    return text(fields, NAME) or motion + text(fields, SUFFIX) * (not fields.get(SHARED, True))


def _renamed(rollout: Rollout, options: ReadOptions) -> Rollout:
    return replace(
        rollout,
        tracker=clean_name(options.tracker or rollout.tracker),
        family=family_name(options.family or rollout.family),
        motion=clean_name(options.motion or rollout.motion),
    )


def write_rollout(rollout: Rollout, path: Path, *, durable: bool = True) -> None:
    """Write a plain rollout file. `durable` is that of `atomic_path`."""
    content: dict[str, Any] = {**rollout.arrays, "fps": FPS, "source": rollout.source or rollout.motion}
    content |= {"robot": rollout.robot.name, "joint_names": rollout.robot.joints}
    if rollout.fps != FPS:
        content["recorded_fps"] = rollout.fps
    if rollout.conditions:
        content["conditions"] = rollout.conditions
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
