"""From a rollout's raw arrays to a checked Rollout."""

import numpy as np

from rollouts.checks.conventions import (
    Convention,
    Recording,
    check_sound,
    finite,
    joint_orders,
    settle,
    sound,
)
from rollouts.checks.first_frames import settle_start
from rollouts.checks.glitches import describe_jumps, find_jumps
from rollouts.g1 import FPS
from rollouts.readers.fields import Fields, frame_rate, listing, series, text
from rollouts.readers.input_files import about
from rollouts.readers.layouts import joint_names, side_by_side
from rollouts.readers.names import clean_name
from rollouts.readers.options import ReadOptions
from rollouts.readers.resampling import resample_poses
from rollouts.readers.signals import POSE_KEYS, at_50_hz, check_rate, read_signals
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError


def is_humantracker(fields: Fields) -> bool:
    return "imu_pose" in fields and "ref_pose" in fields


def assemble(fields: Fields, options: ReadOptions, *, diverged: bool = False) -> Rollout:
    """The rollout in these fields, unnamed. `diverged` says that the arrays stop where the state was lost."""
    simulated, reference = _poses(fields)
    fps = frame_rate(fields.get("fps", FPS if is_humantracker(fields) else None), options.fps)
    names = joint_names(fields)
    with about("'ref_qpos'"):
        joint_orders(reference.shape[1], names)
    with about("'qpos'"):
        orders = joint_orders(simulated.shape[1], names)
    check_sound(reference, "the reference")
    check_sound(simulated[:1], "'qpos'")
    convention = settle(Recording(reference, fps, "wxyz", names), options.quat)
    ref_qpos = convention.apply(reference)
    order = convention.joints if simulated.shape[1] == reference.shape[1] else orders[0]
    early = np.flatnonzero(sound(simulated[: round(fps)]))  # The first second.
    own = settle_start(simulated[early], ref_qpos[early], Convention(convention.quat, order), orders)
    signals = read_signals(
        fields,
        {"qpos": len(simulated), "ref_qpos": len(reference)},
        {"qpos": own.joints, "ref_qpos": convention.joints},
        derived=all(c.quat == "wxyz" and c.joints.is_mujocos for c in (own, convention)),
    )
    recorded = _recorded(simulated, signals.get("qvel"))
    signals, notes = at_50_hz(signals, recorded, fps)
    if jumps := find_jumps(ref_qpos, fps):
        notes.append(f"glitch in the reference: {describe_jumps(jumps)}. It is kept and flagged.")
    qpos, ref_qpos = resample_poses(own.apply(simulated[:recorded]), fps), resample_poses(ref_qpos, fps)
    if diverged or recorded < len(reference):  # An early end must stay one, however short the missing part.
        qpos = qpos[: max(len(ref_qpos) - 1, 1)]
        signals = {name: v if name.startswith("ref_") else v[: len(qpos)] for name, v in signals.items()}
        if len(ref_qpos) == 1:
            raise HumanScoreError("the rollout ends within its first frame at 50 Hz. Record a longer one.")
    return Rollout(
        qpos,
        ref_qpos,
        signals,
        source=clean_name(text(fields, "source")),
        warnings=(*convention.notes, *own.notes, *notes, *check_rate(qpos, signals, fps)),
        glitch=bool(jumps) or text(fields, "glitch") == "True",
    )


def _poses(fields: Fields) -> tuple[Array, Array]:
    if is_humantracker(fields):
        simulated, reference = (
            side_by_side(fields, (root, 7), (rest, None)) for root, rest in POSE_KEYS.values()
        )
    elif "ref_qpos" in fields:
        simulated, reference = series(fields, "qpos"), series(fields, "ref_qpos")
    else:
        raise HumanScoreError(
            f"not a rollout, which needs 'qpos', 'ref_qpos' and 'fps'. It holds: {listing(fields)}. "
            "To make rollouts from a motion, run `humanscore simulate`."
        )
    if len(simulated) > len(reference):
        raise HumanScoreError(
            f"'qpos' has {len(simulated):,} frames and 'ref_qpos' only {len(reference):,}. Save the "
            "state after each step beside that step's reference frame, without the initial state."
        )
    return simulated, reference


def _recorded(simulated: Array, qvel: Array | None) -> int:
    """The frames before the state is lost, or before the padding that follows an early end."""
    good = sound(simulated)
    if qvel is not None and (moving := finite(qvel))[0]:
        good &= np.logical_or.accumulate(moving[::-1])[::-1]  # Velocities that never return are a lost state.
    return len(good) if good.all() else int(good.argmin())
