"""Settling what a reference's columns mean, from what the file states and from physical evidence."""

from dataclasses import dataclass

import numpy as np

from rollouts.errors import HumanScoreError
from rollouts.g1 import JOINTS
from rollouts.geometry import Array
from rollouts.reading.evidence import Figure, clearly_better, past_limits, sample_frames
from rollouts.reading.joints import JointOrder, named_order, usual_orders

ROOT_COLUMNS = {"wxyz": [0, 1, 2, 3, 4, 5, 6], "xyzw": [0, 1, 2, 6, 3, 4, 5]}
OTHER_QUAT = {"wxyz": "xyzw", "xyzw": "wxyz"}

_DIVERGED = 1e10  # MuJoCo's own bound on a sound state.
_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
_QUARTER_TURN = np.array([[1, -1, 0, 0], [1, 1, 0, 0], [0, 0, 1, -1], [0, 0, 1, 1]]) / np.sqrt(2)
_NAME_JOINTS = "Name the joints (a `joint_names` array, or a header row), or put them in MuJoCo's order."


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
    return (np.abs(values) < _DIVERGED).all(axis=1)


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
        f"{where} has a quaternion of length {np.linalg.norm(poses[frame, 3:7]):.3g}. A pose must be "
        "the root's position (3), its unit quaternion (4), and then the joints."
    )


def joint_orders(width: int, joint_names: list[str] | None) -> tuple[JointOrder, ...]:
    """The orders that poses this wide may have."""
    return (named_order(joint_names, width - 7),) if joint_names else usual_orders(width - 7)


def settle(recording: Recording, quat_option: str | None) -> Convention:
    """How to read a reference whose frames are all sound. One that cannot be a G1's motion is refused."""
    if quat_option not in (None, *ROOT_COLUMNS):
        raise HumanScoreError(f"the quaternion order is given as {quat_option!r}. It must be xyzw or wxyz.")
    frames, moment = sample_frames(len(recording.poses), recording.fps)
    sample = recording.poses[frames].astype(np.float64)
    roots = {quat: sample[:, columns] for quat, columns in ROOT_COLUMNS.items()}
    orders = joint_orders(sample.shape[1], recording.joint_names)
    _check_units(sample[:, :3], orders[0].arrange(sample[:, 7:]))
    bodies = None if recording.bodies is None else recording.bodies[frames]
    order, figure, misfits = _choose_joints(orders, sample[:, 7:], roots, moment, bodies)
    _check_up_axis(figure, roots, min(misfits.values()))
    notes = _check_limits(order.arrange(sample[:, 7:]), named=bool(recording.joint_names))
    quat, quat_notes = _choose_quat(misfits, recording.quat, quat_option)
    if order != orders[0]:
        notes.append(f"its joints are unnamed and clearly in {order.title}, so they were read that way.")
    return Convention(quat, order, (*notes, *quat_notes, *_check_floor(figure, roots[quat], misfits[quat])))


def _check_units(position: Array, joints: Array) -> None:
    if (angle := np.median(np.abs(joints).max(axis=1))) > 2 * np.pi:
        raise HumanScoreError(
            f"its joint angles reach {angle:.0f}, so they look like degrees. Convert them to radians."
        )
    if (height := np.abs(position[:, 2]).min()) > 5 or np.median(np.abs(position[:, 2])) > 25:
        raise HumanScoreError(
            f"its root is at a height of {height:.0f} or more, so positions look like millimetres or "
            "centimetres, or y is up. Convert them to metres, with z up."
        )


def _choose_joints(
    orders: tuple[JointOrder, ...],
    joints: Array,
    roots: dict[str, Array],
    moment: float,
    bodies: Array | None,
) -> tuple[JointOrder, Figure, dict[str, float]]:
    """The first order, unless another is clearly better; with its figure and each quaternion's misfit."""
    readings = []
    for order in orders:
        arranged = order.arrange(joints)
        cost = float(past_limits(arranged).sum(axis=1).mean())
        if readings and not clearly_better(cost, readings[0][0]):
            continue
        figure = Figure(arranged, moment)
        misfits = {quat: figure.misfit(root) for quat, root in roots.items()}
        if bodies is not None:
            cost += 20 * min(figure.distance_to(bodies, root) for root in roots.values())
        readings.append((cost + min(misfits.values()), order, figure, misfits))
    best = min(readings, key=lambda reading: reading[0])
    return (best if clearly_better(best[0] + 0.05, readings[0][0]) and best[0] < 0.8 else readings[0])[1:]


def _check_limits(joints: Array, *, named: bool) -> list[str]:
    excess = np.sort(past_limits(joints), axis=0)[len(joints) * 3 // 4]
    found = f"{JOINTS[excess.argmax()]} is often {excess.max():.2f} rad or more outside the G1's range"
    if excess.max() > 0.3 and not named:
        raise HumanScoreError(f"{found}, so the joint order looks wrong. {_NAME_JOINTS}")
    return [f"{found}. Check the joints' order, signs and units."] if excess.max() > 0.1 else []


def _check_up_axis(figure: Figure, roots: dict[str, Array], misfit: float) -> None:
    """Refuse a motion that stands on the plane y = 0, and not on the floor."""
    position = roots["wxyz"][:, :3]
    if not 0.55 < np.median(position[:, 1]) < 1 or (misfit < 0.3 and np.median(position[:, 2]) > 0.55):
        return
    for root in roots.values():
        # Exporters turn the world alone, the body's own axes too, or only the position.
        for quat in (root[:, 3:] @ _QUARTER_TURN.T, root[:, [3, 4, 6, 5]] * [1, 1, -1, 1], root[:, 3:]):
            turned = np.hstack([position @ _TO_Z_UP.T, quat])
            if np.median(np.abs(figure.clearance(turned))) < 0.1 and figure.misfit(turned) < 0.6:
                raise HumanScoreError(
                    "the robot stands on the plane y = 0, so the motion looks y-up. Turn it so that z is up."
                )


def _choose_quat(misfits: dict[str, float], usual: str | None, option: str | None) -> tuple[str, list[str]]:
    margin = 0.05 if usual or option else 0
    assumed = option or usual
    evident = next((q for q in misfits if clearly_better(misfits[q] + margin, misfits[OTHER_QUAT[q]])), None)
    if evident is None or evident == assumed:
        if assumed is None:
            raise HumanScoreError(
                "the motion does not show whether its quaternions are xyzw or wxyz. Say which with --quat."
            )
        return assumed, []
    if option == usual and option is not None:
        return option, [f"its quaternions were read as {option}, as --quat says, but they look {evident}."]
    if option and evident != usual:
        raise HumanScoreError(
            f"with --quat {option} the robot does not stand on the floor, and with {evident} it does. "
            f"Leave --quat out, or use --quat {evident}."
        )
    if usual in (None, evident):
        return evident, []
    return evident, [f"its quaternions are clearly {evident}, not {usual}, so they were read that way."]


def _check_floor(figure: Figure, root: Array, misfit: float) -> list[str]:
    if (height := np.median(root[:, 2])) < 0.02:
        raise HumanScoreError(
            f"its pelvis is at a height of {height:.2f} m, in or under the floor. Positions must be in the "
            "world's frame, with z up and the floor at z = 0."
        )
    if misfit < 1.2:
        return []
    return [
        f"the reference does not rest on the floor as a G1 would (its lowest body is typically at "
        f"{np.median(figure.clearance(root)):.2f} m). Check its joint order, up axis and height."
    ]
