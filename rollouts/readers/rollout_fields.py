"""From a rollout's raw arrays, its poses and the signals beside them, to a checked Rollout."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rollouts.checks.conventions import (
    Convention,
    Evidence,
    Recording,
    check_sound,
    finite,
    position_first,
    settle,
    sound,
)
from rollouts.checks.evidence import shown_by_bodies, shown_by_known
from rollouts.checks.first_frames import settle_start
from rollouts.checks.glitches import describe_jumps, find_jumps
from rollouts.g1 import FPS, FULL_FPS, SLOWEST_FPS
from rollouts.rates import describe_rate, on_time, recorded_rate
from rollouts.readers.fields import Fields, frame_rate, is_given, listing, same_length, series, text
from rollouts.readers.input_files import about
from rollouts.readers.joints import JointOrder, left_out
from rollouts.readers.layouts import body_evidence, body_positions, describe, stack_columns
from rollouts.readers.names import clean_name
from rollouts.readers.options import ReadOptions
from rollouts.readers.parts import SUFFIX
from rollouts.readers.released_layout import RELEASED_WIDTHS
from rollouts.readers.resampling import at_common_rate, rate_shown_by, resample, resample_poses
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError

_POSE_KEYS = {"qpos": ("imu_pose", "joint_pos"), "ref_qpos": ("ref_pose", "ref_joint_pos")}
"""The arrays in which HumanTracker's files keep each robot's root and joints."""

_BEFORE_JOINTS = {"qvel": 6, "joint_vel": 0, "motor_target": 0, "ref_joint_vel": 0}
_WIDTHS = {"action": (), "foot_contact": (2,), "ref_foot_contact": (2,), "foot_force": (2, 6)}
_DERIVED = {
    name: (width,)
    for name, width in RELEASED_WIDTHS.items()
    if name not in (*_BEFORE_JOINTS, *_WIDTHS, *_POSE_KEYS["qpos"], *_POSE_KEYS["ref_qpos"])
}


def is_humantracker(fields: Fields) -> bool:
    return "imu_pose" in fields and "ref_pose" in fields


def assemble(fields: Fields, options: ReadOptions, *, diverged: bool = False) -> Rollout:
    """The rollout in these fields, unnamed. `diverged` says that the arrays stop where the state was lost."""
    fps = frame_rate(fields.get("fps", FPS if is_humantracker(fields) else None), options.fps)
    attempt, target = (describe(poses, fields, fps, "wxyz", options.robot) for poses in _poses(fields))
    as_written, lengths, robot = attempt.poses, len(target.poses), target.robot
    attempt, target = position_first(attempt, "'qpos'"), position_first(target, "'ref_qpos'")
    simulated, reference = attempt.poses, _without_padding(target.poses, fields)
    simulated, target = simulated[: len(reference)], replace(target, poses=reference)
    with about("'ref_qpos'"):
        _ = target.orders
    with about("'qpos'"):
        orders = attempt.orders
    check_sound(reference, "the reference")
    check_sound(simulated[:1], "'qpos'")
    convention = settle(target, options.quat, _evidence(fields, attempt, target, options))
    ref_qpos = convention.apply(reference)
    same_width = simulated.shape[1] == reference.shape[1]
    usual = Convention(convention.quat, convention.joints if same_width else orders[0])
    early = np.flatnonzero(sound(simulated[: round(fps)]))  # The first second.
    with about("'qpos'"):
        own = settle_start(simulated[early], ref_qpos[early], usual, orders)
    own_notes = (
        *attempt.notes,
        *own.notes,
        *left_out(own.joints, simulated.shape[1] - 7, attempt.joint_names),
    )
    reordered = attempt.poses is not as_written
    signals = _read_signals(
        fields,
        {"qpos": len(as_written), "ref_qpos": lengths},
        {"qpos": own.joints, "ref_qpos": convention.joints},
        derived=robot.is_g1 and all(c.quat == "wxyz" and c.joints.is_mujocos for c in (own, convention)),
    )
    signals = {name: values[: len(reference)] for name, values in signals.items()}
    if reordered and "qvel" in signals:  # Nothing shows the order of the root's velocities.
        signals.setdefault("joint_vel", signals.pop("qvel")[:, 6:])
    recorded = _recorded(simulated, signals.get("qvel"))
    signals, notes = _at_50_hz(signals, recorded, fps)
    if jumps := find_jumps(ref_qpos, fps, robot):
        notes.append(f"glitch in the reference: {describe_jumps(jumps)}. It is kept and flagged.")
    qpos, ref_qpos = (
        resample_poses(on_time(p, fps), fps) for p in (own.apply(simulated[:recorded]), ref_qpos)
    )
    if diverged or recorded < len(reference):  # An early end must stay one, however short the missing part.
        qpos = qpos[: max(len(ref_qpos) - 1, 1)]
        signals = {name: v if name.startswith("ref_") else v[: len(qpos)] for name, v in signals.items()}
        if len(ref_qpos) == 1:
            raise HumanScoreError("the rollout ends within its first frame at 50 Hz. Record a longer one.")
    earlier = frame_rate(fields["recorded_fps"], None) if "recorded_fps" in fields else fps
    rate = recorded_rate(qpos, ref_qpos, earlier if at_common_rate(fps) else fps)
    notes += _check_rate(qpos, signals, fps)
    if rate < min(0.99 * earlier, FULL_FPS) or fps < SLOWEST_FPS:
        notes.append(describe_rate(rate))
    return Rollout(
        qpos,
        ref_qpos,
        signals,
        source=clean_name(text(fields, "source")),
        warnings=tuple(dict.fromkeys((*convention.notes, *own_notes, *notes))),
        robot=robot,
        fps=rate,
        conditions=clean_name(text(fields, "conditions")),
        glitch=bool(jumps) or text(fields, "glitch") == "True",
    )


def _evidence(fields: Fields, attempt: Recording, target: Recording, options: ReadOptions) -> Evidence | None:
    """What the reference's bodies show; or else the study's copy of it, or the simulated robot's bodies."""
    if found := body_evidence(fields, target, "ref_body_pos_w") or shown_by_known(target, options.known):
        return found
    if attempt.poses.shape[1] != target.poses.shape[1] or "body_pos_w" not in fields:
        return None
    bodies = body_positions(fields, "body_pos_w", len(attempt.poses))
    with suppress(HumanScoreError):  # The name does not say whose bodies they are.
        found = shown_by_bodies(attempt, bodies) or body_evidence(fields, target, "body_pos_w")
    return found and replace(found, certain=False)


def _without_padding(reference: Array, fields: Fields) -> Array:
    """Where environments follow motions of different lengths, zeros or NaN fill up the shorter ones."""
    good = np.flatnonzero(sound(reference)) if SUFFIX in fields else reference[:0]
    return reference[: good[-1] + 1] if len(good) else reference


def _poses(fields: Fields) -> tuple[Array, Array]:
    if is_humantracker(fields):
        simulated, reference = (
            stack_columns(fields, (root, 7), (rest, None)) for root, rest in _POSE_KEYS.values()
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


def _read_signals(
    fields: Fields, lengths: dict[str, int], orders: dict[str, JointOrder], *, derived: bool
) -> dict[str, Array]:
    """The known signals, with joints in MuJoCo's order. `lengths` and `orders` are those of the two poses.

    HumanTracker's `derived` arrays hold only while the poses need no conversion.
    """
    signals = {}
    for name, widths in (dict.fromkeys(_BEFORE_JOINTS, ()) | _WIDTHS | (_DERIVED if derived else {})).items():
        if not is_given(fields, name):
            continue
        robot = "ref_qpos" if name.startswith("ref_") else "qpos"
        values = same_length(series(fields, name, *widths), name, lengths[robot], robot)
        signals[name] = _arranged(values, name, orders[robot]) if name in _BEFORE_JOINTS else values
    return signals


def _arranged(values: Array, name: str, order: JointOrder) -> Array:
    before = _BEFORE_JOINTS[name]
    if values.shape[1] < before + order.width:
        raise HumanScoreError(
            f"{name!r} has {values.shape[1]} columns. It must have {before + order.width}: "
            f"{'6 for the root, then ' * bool(before)}one for each joint."
        )
    if order.is_mujocos and values.shape[1] == before + order.width:
        return values
    return np.hstack([values[:, :before], order.arrange(values[:, before:])])


def _at_50_hz(signals: dict[str, Array], recorded: int, fps: float) -> tuple[dict[str, Array], list[str]]:
    """The signals cut to the `recorded` frames and resampled, with a note on each that had to be left out."""
    kept, notes = {}, []
    for name, whole in signals.items():
        values = whole if name.startswith("ref_") else whole[:recorded]
        if not (good := finite(values)).all():
            notes.append(f"{name!r} is not finite at frame {good.argmin()}, so that array was left out.")
        elif name == "foot_contact":
            kept[name] = resample((values > 0.5).astype(np.float32), fps, nearest=True)
        elif at_common_rate(fps) or name not in _DERIVED:
            kept[name] = resample(values, fps, nearest=name == "ref_foot_contact")
    return kept, notes


def _check_rate(qpos: Array, signals: dict[str, Array], fps: float) -> list[str]:
    """A note if the recorded velocities contradict the frame rate. Both arrays are at 50 Hz by now."""
    if (velocities := signals.get("joint_vel", signals.get("qvel"))) is None:
        return []
    shown = rate_shown_by(qpos[:, 7:], velocities[: len(qpos), 7 - qpos.shape[1] :])
    if shown is None or 0.7 < shown / FPS < 1.4:
        return []
    return [f"it was read at {fps:g} fps, but its joint velocities fit about {fps * shown / FPS:.0f} fps."]
