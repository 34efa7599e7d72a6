"""Settling what a reference's columns mean, from what the file states and from physical evidence."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from rollouts.checks.plausibility import (
    FLAT,
    Figure,
    Stance,
    check_floor,
    check_joints,
    check_units,
    check_up_axis,
    clearly_better,
    oddness,
    sample_frames,
    wrong_order,
)
from rollouts.readers.joints import JointOrder, every_order, joint_orders, left_out, robots_fitting
from rollouts.robots import Robot
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_choice
from rollouts.utils.wording import some

ROOT_COLUMNS = {"wxyz": [0, 1, 2, 3, 4, 5, 6], "xyzw": [0, 1, 2, 6, 3, 4, 5]}
OTHER_QUAT = {"wxyz": "xyzw", "xyzw": "wxyz"}

_DIVERGED = 1e10  # MuJoCo's own bound on a sound state.
_STRAIN = 0.05  # The most that real motion shows.
_PLAIN = 0.12  # A cost, without skating, that a wrong joint order all but never has.
_CHANCE = 0.06  # The most by which a wrong order has fitted real motion better than the right one.


@dataclass(frozen=True)
class Recording:
    """Poses as a file has them: frames x (position, quaternion, joints), with what it says about them.

    `quat` is the order usual for the file's layout, if any. `notes` are on what reading it found.
    """

    poses: Array = field(compare=False)
    fps: float
    quat: str | None
    robot: Robot
    joint_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def orders(self) -> tuple[JointOrder, ...]:
        """The orders that its joints may have, the commonest first. Another robot's joints are refused."""
        return joint_orders(self.robot, self.poses.shape[1] - 7, self.joint_names)


@dataclass(frozen=True)
class Evidence:
    """The order of the joints, and perhaps that of the quaternion, as some `witness` shows them.

    Unless it is `certain`, the witness may itself be misread, and gives way to a clearly better reading.
    """

    joints: JointOrder
    quat: str | None
    witness: str
    certain: bool


@dataclass(frozen=True)
class Convention:
    """One reading of the columns. `notes` tell the user what was unusual."""

    quat: str
    joints: JointOrder
    notes: tuple[str, ...] = ()

    def apply(self, poses: Array) -> Array:
        """The poses with wxyz quaternions and the joints in MuJoCo's order. It may be the same array."""
        if self.quat == "wxyz" and self.joints.is_mujocos and poses.shape[1] == 7 + len(self.joints.joints):
            return poses
        root = poses[:, :7] if self.quat == "wxyz" else poses[:, ROOT_COLUMNS[self.quat]]
        return np.concatenate([root, self.joints.arrange(poses[:, 7:])], axis=1)


def finite(values: Array) -> Array:
    """Whether each frame holds only numbers that a simulation can reach."""
    return np.asarray((np.abs(values) < _DIVERGED).all(axis=1))


def sound(poses: Array) -> Array:
    """Whether each frame is finite, with a quaternion of about unit length."""
    squared = np.einsum("ij,ij->i", poses[:, 3:7], poses[:, 3:7], dtype=np.float64)
    return finite(poses) & (squared > 0.25) & (squared < 4)


def check_sound(poses: Array, subject: str, offset: int = 0) -> None:
    """Refuse poses with an unsound frame. `offset` is the number of the first in its file."""
    if (good := sound(poses)).all():
        return
    frame = int(good.argmin())
    where = f"frame {frame + offset} of {subject}"
    if not finite(poses[frame : frame + 1])[0]:
        raise HumanScoreError(f"{where} is not finite (NaN or infinity). Repair it or cut it off.")
    raise HumanScoreError(
        f"{where} has a quaternion of length {np.linalg.norm(poses[frame, 3:7]):.3g}. Each row must be one "
        "frame: the root's position (3), its unit quaternion (4), and then the joints."
    )


def position_first(recording: Recording, subject: str) -> Recording:
    """The recording with its position before its quaternion. Drake and some datasets have them reversed."""
    poses = recording.poses
    if poses.shape[1] < 8 or abs(math.hypot(*poses[len(poses) // 2, 3:7].tolist()) - 1) < 1e-5:
        return recording
    sample = poses[:: len(poses) // 32 + 1, :7].astype(np.float64) ** 2
    first, usual = (int((abs(sample[:, i : i + 4].sum(axis=1) - 1) < 2e-3).sum()) for i in (0, 3))
    if first <= max(2 * usual, len(sample) // 2):
        return recording
    note = f"{subject} has the quaternion before the position, and was read that way."
    poses = np.hstack([poses[:, 4:7], poses[:, :4], poses[:, 7:]])
    return replace(recording, poses=poses, notes=(*recording.notes, note))


class _Reading:
    """One order of the sampled joints, with its stance for each order of the quaternion."""

    def __init__(self, sample: Array, moment: float, robot: Robot, order: JointOrder) -> None:
        self.order, self.joints = order, order.arrange(sample[:, 7:])
        self.figure = Figure(self.joints, moment, robot)
        self.roots = {quat: sample[:, columns] for quat, columns in ROOT_COLUMNS.items()}
        for root in self.roots.values():
            root[:, :3] /= robot.scale
        self.stances = {quat: self.figure.stance(root) for quat, root in self.roots.items()}
        self.best = min(self.stances.values(), key=lambda stance: stance.misfit)

    @cached_property
    def cost(self) -> float:
        figure = self.figure
        return (
            oddness(self.joints, figure.robot) + figure.strain + 2 * figure.crossing.mean() + self.best.misfit
        )

    @property
    def is_plain(self) -> bool:
        return self.cost - min(stance.skating.mean() for stance in self.stances.values()) < _PLAIN

    @property
    def tilt(self) -> float:
        return float(min(np.median(stance.tilt) for stance in self.stances.values()))

    def cost_with(self, quat: str | None) -> float:
        return self.cost + (self.stances[quat].misfit - self.best.misfit if quat else 0)


def settle(recording: Recording, quat_option: str | None, evidence: Evidence | None = None) -> Convention:
    """How to read a reference whose frames are all sound. One that its robot could not make is refused."""
    check_choice("--quat", quat_option, (None, *ROOT_COLUMNS))
    frames, moment = sample_frames(len(recording.poses), recording.fps)
    sample = recording.poses[frames].astype(np.float64)
    return _settle(replace(recording, poses=sample), sample.tobytes(), moment, quat_option, evidence)


@lru_cache(maxsize=256)  # Every tracker's rollout of a motion has the same reference.
def _settle(
    recording: Recording, _content: bytes, moment: float, quat_option: str | None, evidence: Evidence | None
) -> Convention:
    sample, orders = recording.poses, recording.orders
    check_units(sample[:, :7], orders[0].arrange(sample[:, 7:]))
    read = partial(_Reading, sample, moment, recording.robot)
    first = read(orders[0])
    notes: list[str] = []
    reading = read(evidence.joints) if evidence and evidence.joints != first.order else first
    if evidence and not evidence.certain:
        written = first.cost_with(quat_option or recording.quat)
        evidence = None if clearly_better(written + _CHANCE, reading.cost_with(evidence.quat)) else evidence
    if not evidence:
        _check_robot(recording, first, sample, moment)
        reading, notes = _choose_joints(orders, first, read, sample[:, 7:])
    elif reading is not first:
        notes.append(
            f"its joints are in {reading.order.title}, going by {evidence.witness}, and were read that way."
        )
    notes += check_up_axis(reading.figure, list(reading.roots.values()), list(reading.stances.values()))
    notes += check_floor(reading.roots["wxyz"], reading.best, recording.robot.scale)
    if not (evidence and evidence.certain):
        notes += check_joints(reading.figure, reading.best, named=bool(recording.joint_names or evidence))
    if (absent := reading.order.absent) and not (recording.robot.is_g1 and len(absent) == 6):
        notes.append(f"it has no column for {some(absent)}, which will stay at zero.")
    notes += left_out(reading.order, sample.shape[1] - 7, recording.joint_names)
    if not (evidence and (quat := evidence.quat)):
        quat, quat_notes = _choose_quat(reading.stances, recording.quat, quat_option)
        notes += quat_notes
    elif quat != (quat_option or recording.quat or quat):
        notes.append(f"its quaternions are {quat}, going by {evidence.witness}, and were read that way.")
    return Convention(quat, reading.order, (*recording.notes, *notes))


def _check_robot(recording: Recording, first: _Reading, sample: Array, moment: float) -> None:
    """Refuse unnamed joints that make clearly more sense as another robot's, as the T1's 23 do."""
    if recording.joint_names or not first.order.absent or first.is_plain:
        return
    own = min(_Reading(sample, moment, recording.robot, order).cost for order in recording.orders)
    for robot in robots_fitting(width := sample.shape[1] - 7, ()):
        if clearly_better(_Reading(sample, moment, robot, joint_orders(robot, width, ())[0]).cost, own):
            raise HumanScoreError(
                f"its {width} joints move as those of the robot {robot.name} do, not the G1's. "
                f"Give --robot {robot.name}, or name the joints."
            )


def _choose_joints(
    orders: tuple[JointOrder, ...], first: _Reading, read: Callable[[JointOrder], _Reading], joints: Array
) -> tuple[_Reading, list[str]]:
    """The first order, unless another is clearly better and free of strain; and notes on the choice."""
    if len(orders) == 1 or first.is_plain:
        return first, []
    # Oddness is part of the cost and needs no kinematics, so it rules some orders out cheaply.
    robot, bound = first.figure.robot, first.cost - _CHANCE
    likely = [order for order in every_order(orders)[1:] if oddness(order.arrange(joints), robot) < bound]
    rivals = [reading for reading in map(read, likely) if reading.figure.strain < _STRAIN]
    best = min([first, *rivals], key=lambda reading: reading.cost)
    cause = f"the motion makes more sense with {best.order.title}"
    if not clearly_better(best.cost + _CHANCE / 2, first.cost):
        return first, [f"{cause}. Check the joint order."] if best.cost < bound else []
    if best.order not in orders or best.tilt > FLAT:
        raise wrong_order(cause)
    return best, [f"its joints are unnamed and clearly in {best.order.title}, and were read that way."]


def _choose_quat(stances: dict[str, Stance], usual: str | None, option: str | None) -> tuple[str, list[str]]:
    """Clear evidence decides, then the user, then what is usual for the layout."""
    assumed = option or usual
    better = min(stances, key=lambda quat: (stances[quat].misfit, -stances[quat].resting))
    best, worse = stances[better], stances[OTHER_QUAT[better]]
    if better == assumed:
        return better, []
    suggestive = clearly_better(best.misfit, worse.misfit) and best.standing.mean() > 0.25
    clear = suggestive and (assumed is None or clearly_better(best.misfit + 0.05, worse.misfit))
    clear |= worse.misfit > best.misfit + 0.6
    # Weak, because retargeted lying poses often sink into the floor.
    suggestive |= best.resting > worse.resting + 0.4
    if assumed is None and not clear:
        raise HumanScoreError(
            "the motion does not show the order of its quaternions. Give --quat xyzw or --quat wxyz."
        )
    if assumed and (not clear or option == usual):
        doubt = (
            f"its quaternions were read as {assumed}, but look like {better}. If so, give --quat {better}."
        )
        return assumed, [doubt] if clear or (suggestive and not option) else []
    if option and better != usual:
        raise HumanScoreError(
            f"with --quat {option} the robot does not stand on the floor, and with {better} it does. "
            f"Leave --quat out, or use --quat {better}."
        )
    if usual in (None, better):
        return better, []
    return better, [f"its quaternions are clearly {better}, and were read that way."]
