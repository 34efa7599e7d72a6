"""Reference motions, from the files that retargeting tools write."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from rollouts.checks.conventions import Recording, check_sound, joint_orders, settle, sound
from rollouts.checks.glitches import clean_span, describe_jumps, find_jumps
from rollouts.readers.fields import Fields, is_given, same_length, series, text
from rollouts.readers.input_files import about, find_files
from rollouts.readers.layouts import find_recording, meta_beside, pickled_fields, with_meta
from rollouts.readers.motion_lists import ListedMotion, listed_family, read_motion_list
from rollouts.readers.names import OTHER_FAMILY, clean_name, family_name, folder_names
from rollouts.readers.npz import open_npz
from rollouts.readers.options import AS_FOUND, ReadOptions
from rollouts.readers.resampling import resample, resample_poses
from rollouts.readers.tables import read_table
from rollouts.robots import G1, Robot
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import public

__all__ = ["ListedMotion", "Motion", "find_motions", "read_motion", "read_motion_list"]

_TABLES, _PICKLES = (".csv", ".tsv"), (".pkl", ".pickle")
SUFFIXES = (*_TABLES, *_PICKLES, ".npz")


@dataclass(frozen=True, eq=False)
class Motion:
    """A reference at 50 Hz. `qpos` is finite float32, frames x 36, with at least two frames.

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
    """The files named, the motion files under the folders named, and those in the JSON lists named."""
    found: list[Path] = []
    for path in find_files(paths, SUFFIXES, "motion"):
        is_list = path.suffix.lower() == ".json"
        found += [entry.path for entry in read_motion_list(path)] if is_list else [path]
    return list(dict.fromkeys(found))


@public
def read_motion(path: str | PathLike[str], options: ReadOptions = AS_FOUND) -> Motion:
    """Read and check a motion, trim impossible frames from its ends, and resample it."""
    path = Path(path)
    suffix = path.suffix.lower()
    with about(path):
        if suffix in (*_TABLES, ".txt"):
            return _motion(path, read_table(path, options.fps), {}, options)
        if suffix in _PICKLES:
            fields = pickled_fields(path)
            return _motion(path, find_recording(fields, options.fps), fields, options)
        if suffix == ".npz":
            with open_npz(path) as arrays:
                fields = with_meta(arrays, meta_beside(path))
                return _motion(path, find_recording(fields, options.fps), fields, options)
        raise HumanScoreError(f"not a motion file. Its name must end in one of {', '.join(SUFFIXES)}.")


def _motion(path: Path, recording: Recording, fields: Fields, options: ReadOptions) -> Motion:
    frames, fps = len(recording.poses), recording.fps
    joint_orders(recording.poses.shape[1], recording.joint_names)
    first, last = _sound_span(recording.poses)
    bodies = None if recording.bodies is None else recording.bodies[first:last]
    convention = settle(replace(recording, poses=recording.poses[first:last], bodies=bodies), options.quat)
    qpos = convention.apply(recording.poses[first:last])
    jumps = find_jumps(qpos, fps)
    start, end = clean_span(jumps, len(qpos), fps)
    inside = [jump for jump in jumps if start <= jump.frame < end - 1]
    notes = list(convention.notes)
    if end - start < frames:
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
    contact = _contact(fields, frames)
    name = clean_name(path.stem)
    return Motion(
        qpos,
        name,
        family_name(options.family or listed_family(path) or folder_names(path)[1]) or OTHER_FAMILY,
        (clean_name(text(fields, "source")) if "ref_qpos" in fields else "") or name,
        None if contact is None else resample(contact[first + start : first + end], fps, nearest=True),
        tuple(f"{path}: {note}" for note in notes),
        bool(inside),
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
