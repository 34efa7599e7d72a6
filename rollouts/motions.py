"""Reference motions, from the files that retargeting tools write."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rollouts.checks.conventions import Recording, check_sound, position_first, settle, sound
from rollouts.checks.glitches import clean_span, describe_jumps, find_jumps
from rollouts.floor import describe_shift, floor_shift, raised
from rollouts.readers.array_files import ARRAY_SUFFIXES, BARE
from rollouts.readers.fields import Fields, is_given, same_length, series, text
from rollouts.readers.input_files import about
from rollouts.readers.layouts import body_evidence, find_recording, meta_beside, with_meta
from rollouts.readers.motion_lists import listed_family, read_motion_list
from rollouts.readers.names import OTHER_FAMILY, clean_name, family_name, folder_names
from rollouts.readers.options import AS_FOUND, ReadOptions
from rollouts.readers.parts import SUFFIX, find_parts, load_part, part_name, split_path
from rollouts.readers.resampling import resample, resample_poses
from rollouts.readers.tables import read_table
from rollouts.robots import G1, Robot
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import public

_TABLES = (".csv", ".tsv")
SUFFIXES = (*_TABLES, *ARRAY_SUFFIXES)
_USUAL = (*_TABLES, ".npz", ".pkl", ".pickle")
_KEYS = ("qpos", "ref_pose", "joint_pos", "dof_pos", "dof", BARE)


@dataclass(frozen=True, eq=False)
class Motion:
    """A reference at 50 Hz. `qpos` is finite float32, frames x pose, with at least two frames.

    `source` names the recording. `foot_contact` is frames x 2, as 0 or 1, where the file has it. `warnings`
    are messages for the user, each naming the file; `glitch` says that an impossible jump is still in it.
    """

    qpos: Array
    name: str
    family: str
    source: str
    foot_contact: Array | None = None
    warnings: tuple[str, ...] = ()
    glitch: bool = False
    robot: Robot = G1


def find_motions(paths: Iterable[Path]) -> list[Path]:
    """The files named, the motion files under the folders named, and those in the JSON lists named.

    A file of many motions gives one path for each, FILE/PART.
    """
    found: list[Path] = []
    for path in find_parts(paths, _USUAL, _KEYS, "motion"):
        is_list = path.suffix.lower() == ".json" and not split_path(path)[1]
        found += [entry.path for entry in read_motion_list(path)] if is_list else [path]
    return list(dict.fromkeys(found))


def motion_name(path: Path) -> str:
    """The name that the motion at this path has, unless it is an environment that its file names."""
    file, part = split_path(path)
    return clean_name(f"{file.stem}_{part}" if re.fullmatch(r"env\d+", part) else part or file.stem)


def motion_names(path: Path) -> list[str]:
    """The names of the motions in a file of many, or of one part of it. Any other path gives none."""
    file, part = split_path(path)
    if not (file.suffix.lower() in ARRAY_SUFFIXES and file.is_file()):
        return []
    with about(path):
        parts = [one for one in find_motions([path]) if part or one != path]
        return [part_name(load_part(one), None, file.stem) for one in parts]


@public
def read_motion(path: str | PathLike[str], options: ReadOptions = AS_FOUND, **keywords: Any) -> Motion:
    """Read and check a motion, trim impossible frames from its ends, and resample it.

    The keywords are those of `ReadOptions`, such as `fps` and `quat`.
    """
    path, options = Path(path), replace(options, **keywords)
    file = split_path(path)[0]
    with about(path):
        if file.suffix.lower() in (*_TABLES, ".txt"):
            return _motion(path, read_table(file, options), {}, options)
        if file.suffix.lower() in ARRAY_SUFFIXES:
            fields = with_meta(load_part(path), meta_beside(file))
            return _motion(path, find_recording(fields, options), fields, options)
        raise HumanScoreError(f"not a motion file. Its name must end in one of {', '.join(SUFFIXES)}.")


def _motion(path: Path, recording: Recording, fields: Fields, options: ReadOptions) -> Motion:
    frames, fps, file = len(recording.poses), recording.fps, split_path(path)[0]
    _ = recording.orders
    recording = position_first(recording, "it")
    first, last = _sound_span(recording.poses)
    bodies = ["ref_body_pos_w"] if "ref_qpos" in fields else ["body_pos_w", "local_body_pos"]
    evidence = next(filter(None, (body_evidence(fields, recording, name) for name in bodies)), None)
    convention = settle(replace(recording, poses=recording.poses[first:last]), options.quat, evidence)
    qpos = convention.apply(recording.poses[first:last])
    jumps = find_jumps(qpos, fps, recording.robot)
    start, end = clean_span(jumps, len(qpos), fps)
    inside = [jump for jump in jumps if start <= jump.frame < end - 1]
    notes = list(convention.notes)
    if end - start < (last - first if SUFFIX in fields else frames):  # Environments are padded on purpose.
        cause = describe_jumps([jump for jump in jumps if jump not in inside], first)
        notes.append(
            f"glitch at an end: {cause or 'frames hold no pose'}. It was trimmed to frames "
            f"{first + start} to {first + end - 1} of {frames}."
        )
    if inside:
        notes.append(f"glitch in the middle: {describe_jumps(inside, first)}. It is kept and flagged.")
    qpos = resample_poses(qpos[start:end], fps)
    if len(qpos) < 2:
        raise HumanScoreError("it is shorter than two frames at 50 Hz. A motion needs more.")
    if options.level and (shift := floor_shift(qpos, recording.robot)):
        qpos = raised(qpos, shift)
        notes.append(describe_shift(shift))
    contact = _contact(fields, frames)
    name = part_name(fields, None, file.stem)
    return Motion(
        qpos,
        name,
        family_name(options.family or listed_family(file) or folder_names(file)[1]) or OTHER_FAMILY,
        (clean_name(text(fields, "source")) if "ref_qpos" in fields else "") or name,
        None if contact is None else resample(contact[first + start : first + end], fps, nearest=True),
        tuple(f"{path}: {note}" for note in notes),
        bool(inside),
        recording.robot,
    )


def _sound_span(poses: Array) -> tuple[int, int]:
    """The frames left without the padding, of zeros or NaN, at either end."""
    good = np.flatnonzero(sound(poses))
    first, last = (int(good[0]), int(good[-1]) + 1) if len(good) > len(poses) // 10 else (0, len(poses))
    check_sound(poses[first:last], "the motion", first)
    return first, last


def _contact(fields: Fields, frames: int) -> Array | None:
    name = "ref_foot_contact" if "ref_qpos" in fields or "ref_pose" in fields else "foot_contact"
    if not is_given(fields, name):
        return None
    return (same_length(series(fields, name, 2), name, frames, "the motion") > 0.5).astype(np.float32)
