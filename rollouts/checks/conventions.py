"""Settling what a reference's columns mean, from what the file states and from physical evidence."""

from dataclasses import dataclass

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
from rollouts.g1 import JOINTS
from rollouts.readers.joints import JointOrder, named_order, rare_orders, usual_orders
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_choice

ROOT_COLUMNS = {"wxyz": [0, 1, 2, 3, 4, 5, 6], "xyzw": [0, 1, 2, 6, 3, 4, 5]}
OTHER_QUAT = {"wxyz": "xyzw", "xyzw": "wxyz"}

_DIVERGED = 1e10  # MuJoCo's own bound on a sound state.
_STRAIN = 0.05  # The most that real motion shows.
_PLAIN = 0.12  # A cost, without skating, that a wrong joint order all but never has.
_CHANCE = 0.06  # The most by which a wrong order has fitted real motion better than the right one.


@dataclass(frozen=True)
class Recording:
    """Poses as a file has them: frames x (position, quaternion, joints), with what it says about them.

    `quat` is the order usual for the file's layout, if any. `bodies` is frames x bodies x 3.
    """

    poses: Array
    fps: float
    quat: str | None
    joint_names: list[str] | None = None
    bodies: Array | None = None


@dataclass(frozen=True)
class Convention:
    """One reading of the columns. `notes` tell the user what was unusual."""

    quat: str
    joints: JointOrder
    notes: tuple[str, ...] = ()

    def apply(self, poses: Array) -> Array:
        """The poses as frames x 36, wxyz, in MuJoCo's joint order."""
        return np.hstack([poses[:, ROOT_COLUMNS[self.quat]], self.joints.arrange(poses[:, 7:])])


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


def joint_orders(width: int, joint_names: list[str] | None) -> tuple[JointOrder, ...]:
    """The orders that poses this wide may have."""
    return (named_order(joint_names, width - 7),) if joint_names else usual_orders(width - 7)


@dataclass(frozen=True)
class _Reading:
    """One order of the joints, with its stance for each order of the quaternion."""

    order: JointOrder
    figure: Figure
    stances: dict[str, Stance]
    cost: float

    @property
    def tilt(self) -> float:
        return float(min(np.median(stance.tilt) for stance in self.stances.values()))


def settle(recording: Recording, quat_option: str | None) -> Convention:
    """How to read a reference whose frames are all sound. One that cannot be a G1's motion is refused."""
    check_choice("--quat", quat_option, (None, *ROOT_COLUMNS))
    frames, moment = sample_frames(len(recording.poses), recording.fps)
    sample = recording.poses[frames].astype(np.float64)
    roots = {quat: sample[:, columns] for quat, columns in ROOT_COLUMNS.items()}
    orders = joint_orders(sample.shape[1], recording.joint_names)
    check_units(sample[:, :7], orders[0].arrange(sample[:, 7:]))
    bodies = None if recording.bodies is None else recording.bodies[frames]
    reading, notes = _choose_joints(orders, sample[:, 7:], roots, moment, bodies)
    figure, stances = reading.figure, list(reading.stances.values())
    notes += check_up_axis(figure, list(roots.values()), stances)
    best = min(stances, key=lambda stance: stance.misfit)
    notes += check_floor(sample, best)
    notes += check_joints(figure, best, named=bool(recording.joint_names))
    if len(absent := [name for name in JOINTS if name not in reading.order.names]) not in (0, 6):
        notes.append(f"it has no column for {', '.join(absent)}, which will stay at zero.")
    quat, quat_notes = _choose_quat(reading.stances, recording.quat, quat_option)
    return Convention(quat, reading.order, (*notes, *quat_notes))


def _choose_joints(
    orders: tuple[JointOrder, ...],
    joints: Array,
    roots: dict[str, Array],
    moment: float,
    bodies: Array | None,
) -> tuple[_Reading, list[str]]:
    """The first order, unless another is clearly better and free of strain; and notes on the choice."""

    def read(order: JointOrder) -> _Reading:
        figure = Figure(order.arrange(joints), moment)
        stances = {quat: figure.stance(root) for quat, root in roots.items()}
        cost = oddness(order.arrange(joints)) + figure.strain + 2 * figure.crossing.mean()
        cost += min(stance.misfit for stance in stances.values())
        if bodies is not None:
            cost += 20 * min(figure.distance_to(bodies, root) for root in roots.values())
        return _Reading(order, figure, stances, cost)

    first = read(orders[0])
    if len(orders) == 1 or first.cost - min(s.skating.mean() for s in first.stances.values()) < _PLAIN:
        return first, []
    others = [*orders[1:], *(rare_orders() if orders[0].is_mujocos else ())]
    # Oddness is part of the cost and needs no kinematics, so it rules some orders out cheaply.
    likely = [order for order in others if oddness(order.arrange(joints)) < first.cost - _CHANCE]
    rivals = [reading for reading in map(read, likely) if reading.figure.strain < _STRAIN]
    best = min([first, *rivals], key=lambda reading: reading.cost)
    cause = f"the motion makes more sense with {best.order.title}"
    if not clearly_better(best.cost + _CHANCE / 2, first.cost):
        return first, [f"{cause}. Check the joint order."] if best.cost < first.cost - _CHANCE else []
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
            "the motion does not show whether its quaternions are xyzw or wxyz. Say which with --quat."
        )
    if assumed and (not clear or option == usual):
        doubt = (
            f"its quaternions were read as {assumed}, but look more like {better}. Set --quat if they are."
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
