"""Where each tool's motion files keep the poses."""

import re
from collections import ChainMap
from dataclasses import replace
from pathlib import Path

import numpy as np

from rollouts.checks.conventions import Evidence, Recording, finite
from rollouts.checks.evidence import shown_by_bodies
from rollouts.g1 import FPS
from rollouts.readers.array_files import BARE
from rollouts.readers.fields import Fields, frame_rate, is_given, listing, same_length, series, texts
from rollouts.readers.input_files import read_meta
from rollouts.readers.options import ReadOptions
from rollouts.readers.resampling import rate_shown_by
from rollouts.robots import Robot, recorded_robot
from rollouts.robots.loading import BUILT_IN
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import some

_FROM_META = ("fps", "joint_names", "body_names", "robot")
_OBJECT = re.compile(r"(ref_)?obj(ect)?s?_")


def meta_beside(path: Path) -> Fields:
    return read_meta(path.with_suffix(".meta.json"), path.with_name("meta.json"))


def with_meta(fields: Fields, meta: Fields) -> Fields:
    """The fields, and behind them the rate, the robot and the names of joints and bodies from a JSON file."""
    stated = {key: meta[key] for key in _FROM_META if key in meta}
    return ChainMap(fields, stated) if stated else fields  # type: ignore[arg-type]


def describe(poses: Array, fields: Fields, fps: float, quat: str | None, asked: Robot | None) -> Recording:
    """The poses, with what the fields say about their robot and its joints."""
    names = texts(fields, "joint_names") or texts(fields, "dof_names") or ()
    objects = [name[:40] for name in fields if isinstance(name, str) and _OBJECT.match(name)]
    note = f"left out {some(objects)}. Objects play no part in simulation, figures or videos."
    return Recording(poses, fps, quat, _robot(fields, asked), tuple(names), (note,) if objects else ())


def _robot(fields: Fields, asked: Robot | None) -> Robot:
    """Other tools record a robot too, and call ours by names such as `unitree_g1` or `G1`."""
    stated = fields.get("robot")
    stated = stated.item() if isinstance(stated, np.ndarray) and stated.size == 1 else stated
    if not isinstance(stated, str):
        return recorded_robot(None, asked)
    words = [stated.casefold(), *re.findall("[a-z0-9]+", stated.casefold())]
    ours = [asked.name] if asked else BUILT_IN
    return recorded_robot(next((name for name in ours if name.casefold() in words), stated[:80]), asked)


def body_positions(fields: Fields, name: str, frames: int) -> Array | None:
    """The field as frames x bodies x 3, where it is that."""
    value = fields[name] if is_given(fields, name) else None
    shape = tuple(getattr(value, "shape", ()))
    fits = len(shape) == 3 and shape[0] == frames and shape[2] == 3
    return series(fields, name).reshape(frames, -1, 3) if fits else None


def body_evidence(fields: Fields, recording: Recording, name: str) -> Evidence | None:
    """What the body positions in this field show about the recording, where the file has them."""
    bodies = body_positions(fields, name, len(recording.poses)) if name in fields else None
    return shown_by_bodies(recording, bodies, local=name.startswith("local"))


def stack_columns(fields: Fields, *parts: tuple[str, int | None]) -> Array:
    """Several fields of equal length, each of the width given if any, as one array."""
    blocks = [series(fields, name, *[width] if width else []) for name, width in parts]
    for block, (name, _) in zip(blocks, parts, strict=True):
        same_length(block, name, len(blocks[0]), parts[0][0])
    return np.hstack(blocks)


def find_recording(fields: Fields, options: ReadOptions) -> Recording:
    """The reference in a GMR, ASAP, mjlab, holosoma or HumanTracker file, a bare array or a rollout."""
    fps = fields.get("fps")
    recording = describe(np.empty(0), fields, 0, "wxyz", options.robot)
    quat = recording.quat
    if "dof_pos" in fields:
        poses, quat = stack_columns(fields, ("root_pos", 3), ("root_rot", 4), ("dof_pos", None)), "xyzw"
    elif "dof" in fields:
        poses, quat = stack_columns(fields, ("root_trans_offset", 3), ("root_rot", 4), ("dof", None)), "xyzw"
    elif "ref_pose" in fields:
        poses, fps = stack_columns(fields, ("ref_pose", 7), ("ref_joint_pos", None)), fields.get("fps", FPS)
    elif "ref_qpos" in fields:
        poses = series(fields, "ref_qpos")
    elif "qpos" in fields:
        poses = series(fields, "qpos")
        fps = FPS if fps is None and _is_humantracker(fields, poses) else fps
    elif "joint_pos" in fields:
        poses = _from_bodies(fields, recording.robot)
    elif is_given(fields, BARE) and all(
        name in (BARE, *_FROM_META) or name.startswith("part_") for name in fields
    ):
        poses, quat = series(fields, BARE), None
    else:
        raise HumanScoreError(
            f"not a motion: it holds {listing(fields)}. Expected root_pos, root_rot and dof_pos; or "
            "root_trans_offset, root_rot and dof; or joint_pos, body_pos_w and body_quat_w; or qpos."
        )
    return replace(recording, poses=poses, fps=frame_rate(fps, options.fps), quat=quat)


def _is_humantracker(fields: Fields, poses: Array) -> bool:
    """Those files state no rate. They are known by their velocities, which fit 50 Hz, or by their keys."""
    velocities = series(fields, "qvel") if "qvel" in fields else poses[:0]
    if velocities.shape == poses[:, 1:].shape and finite(velocities).all() and finite(poses).all():
        shown = rate_shown_by(poses[:, 7:], velocities[:, 6:])
        if shown is not None:
            return abs(shown / FPS - 1) < 0.1
    return "kpt2gv_pose" in fields or ("qvel" in fields and "foot_contact" in fields)


def _from_bodies(fields: Fields, robot: Robot) -> Array:
    joints = series(fields, "joint_pos")
    with np.errstate(over="ignore", invalid="ignore"):
        unit = np.abs(np.linalg.norm(joints[:, 3:7], axis=1) - 1) < 1e-3
    if joints.shape[1] >= robot.qpos_width and unit.mean() > 0.9:  # holosoma's is the whole qpos.
        return joints
    position = same_length(series(fields, "body_pos_w"), "body_pos_w", len(joints), "joint_pos")
    count = position.shape[1] // 3
    if position.shape[1] != 3 * count:
        raise HumanScoreError("'body_pos_w' must be frames x bodies x 3.")
    quat = same_length(series(fields, "body_quat_w", 4 * count), "body_quat_w", len(joints), "joint_pos")
    position, quat = position.reshape(-1, count, 3), quat.reshape(-1, count, 4)
    pelvis = _pelvis(texts(fields, "body_names"), position, robot.root.lower().removesuffix("_link"))
    return np.hstack([position[:, pelvis], quat[:, pelvis], joints])


def _pelvis(body_names: list[str] | None, position: Array, root: str) -> int:
    count = position.shape[1]
    if not body_names:
        return int(count > 1 and not position[:, 0].any())  # A first body that stays at zero is the world.
    names = [name.rpartition("/")[2].lower().removesuffix("_link") for name in body_names]
    if len(names) != count:
        raise HumanScoreError(f"it names {len(names)} bodies and 'body_pos_w' has {count}. Name each one.")
    for name in (root, "pelvis", "base", "root", "trunk"):
        if name in names:
            return names.index(name)
    raise HumanScoreError(
        f"none of its 'body_names' is the root, {root}. Save that body too, under that name."
    )
