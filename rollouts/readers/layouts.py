"""Where each tool's motion files keep the poses."""

from collections import ChainMap
from pathlib import Path

import numpy as np

from rollouts.checks.conventions import Recording, finite
from rollouts.g1 import FPS
from rollouts.readers.fields import Fields, frame_rate, listing, same_length, series, texts
from rollouts.readers.input_files import check_file, read_meta
from rollouts.readers.pickles import load_pickle
from rollouts.readers.resampling import rate_shown_by
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError


def pickled_fields(path: Path) -> Fields:
    check_file(path)
    fields = load_pickle(path.read_bytes())
    if not isinstance(fields, dict):
        raise HumanScoreError("expected a GMR pickle: a dict of fps, root_pos, root_rot and dof_pos.")
    return fields


def meta_beside(path: Path) -> Fields:
    return read_meta(path.with_suffix(".meta.json"), path.with_name("meta.json"))


def with_meta(fields: Fields, meta: Fields) -> Fields:
    """The fields, and behind them the rate and the names of joints and bodies from a JSON file."""
    return ChainMap(fields, {key: meta[key] for key in ("fps", "joint_names", "body_names") if key in meta})  # type: ignore[arg-type]


def joint_names(fields: Fields) -> list[str] | None:
    return texts(fields, "joint_names") or texts(fields, "dof_names")


def side_by_side(fields: Fields, *parts: tuple[str, int | None]) -> Array:
    """Several fields of equal length, each of the width given if any, as one array."""
    blocks = [series(fields, name, *[width] if width else []) for name, width in parts]
    for block, (name, _) in zip(blocks, parts, strict=True):
        same_length(block, name, len(blocks[0]), parts[0][0])
    return np.hstack(blocks)


def find_recording(fields: Fields, fps_option: float | None) -> Recording:
    """The reference in a GMR, mjlab, BeyondMimic, holosoma or HumanTracker file, or in a rollout."""
    fps, names = fields.get("fps"), joint_names(fields)
    quat, bodies = "wxyz", None
    if "dof_pos" in fields:
        poses, quat = side_by_side(fields, ("root_pos", 3), ("root_rot", 4), ("dof_pos", None)), "xyzw"
    elif "ref_pose" in fields:
        poses, fps = side_by_side(fields, ("ref_pose", 7), ("ref_joint_pos", None)), fields.get("fps", FPS)
    elif "ref_qpos" in fields:
        poses = series(fields, "ref_qpos")
    elif "qpos" in fields:
        poses = series(fields, "qpos")
        fps = FPS if fps is None and _is_humantracker(fields, poses) else fps
    elif "joint_pos" in fields:
        poses, bodies = _from_bodies(fields)
    else:
        raise HumanScoreError(
            f"not a motion: it holds {listing(fields)}. Expected root_pos, root_rot and dof_pos; or "
            "joint_pos, body_pos_w and body_quat_w; or qpos."
        )
    return Recording(poses, frame_rate(fps, fps_option), quat, names, bodies)


def _is_humantracker(fields: Fields, poses: Array) -> bool:
    """Those files state no rate. They are known by their velocities, which fit 50 Hz, or by their keys."""
    velocities = series(fields, "qvel") if "qvel" in fields else poses[:0]
    if velocities.shape == poses[:, 1:].shape and finite(velocities).all() and finite(poses).all():
        shown = rate_shown_by(poses[:, 7:], velocities[:, 6:])
        if shown is not None:
            return abs(shown / FPS - 1) < 0.1
    return "kpt2gv_pose" in fields or ("qvel" in fields and "foot_contact" in fields)


def _from_bodies(fields: Fields) -> tuple[Array, Array | None]:
    joints = series(fields, "joint_pos")
    with np.errstate(over="ignore", invalid="ignore"):
        unit = np.abs(np.linalg.norm(joints[:, 3:7], axis=1) - 1) < 1e-3
    if joints.shape[1] >= 36 and unit.mean() > 0.9:  # holosoma's is the whole qpos.
        return joints, None
    position = same_length(series(fields, "body_pos_w"), "body_pos_w", len(joints), "joint_pos")
    count = position.shape[1] // 3
    if position.shape[1] != 3 * count:
        raise HumanScoreError("'body_pos_w' must be frames x bodies x 3.")
    quat = same_length(series(fields, "body_quat_w", 4 * count), "body_quat_w", len(joints), "joint_pos")
    position, quat = position.reshape(-1, count, 3), quat.reshape(-1, count, 4)
    pelvis = _pelvis(texts(fields, "body_names"), position)
    whole_robot = count >= 24 and np.isfinite(position).all()
    return np.hstack([position[:, pelvis], quat[:, pelvis], joints]), position if whole_robot else None


def _pelvis(body_names: list[str] | None, position: Array) -> int:
    count = position.shape[1]
    if not body_names:
        return int(count > 1 and not position[:, 0].any())  # A first body that stays at zero is the world.
    names = [name.rpartition("/")[2].lower().removesuffix("_link") for name in body_names]
    if len(names) != count:
        raise HumanScoreError(f"it names {len(names)} bodies and 'body_pos_w' has {count}. Name each one.")
    for name in ("pelvis", "base", "root"):
        if name in names:
            return names.index(name)
    raise HumanScoreError("none of its 'body_names' is the pelvis. Save the pelvis too, under that name.")
