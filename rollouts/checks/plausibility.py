"""How physical a reference looks under one reading of its columns.

A misread motion breaks joint limits, puts its elbows inside its torso, hangs in the air or sinks into the
floor, and stands off balance on tilted feet that skate. Only a sample of frames is looked at.
Each `check_` function refuses on clear evidence, and returns notes on less.
Every robot is first scaled to the G1's height, so the lengths here hold for all.
"""

import statistics
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from rollouts.robots import KEYPOINT_PARTS, Robot
from rollouts.robots.kinematics import body_poses
from rollouts.robots.mjcf import bare_model
from rollouts.robots.rotations import Array, mirror_joints, root_rotation
from rollouts.utils.errors import HumanScoreError

FLAT = 0.25
"""The most tilt, in rad, of a sole that bears weight."""

_SAMPLES = 16
_UNIT = 0.03  # Rounding and interpolation change a quaternion's length by less.
_STRIDE = 0.1  # Seconds over which a foot's speed is taken.
_STANDING_HEIGHT = 0.55  # A pelvis above this is carried by the feet.
_FLOATING, _SUNK = 0.15, 0.25  # Metres that retargeting can leave between the lowest body and the floor.
_LIMIT_SLACK = 0.05
_SOLE = 0.08  # Metres by which the weight can lie beside the line between the feet.
_FAR_BACK = 0.9  # Radians of shoulder pitch.
_KNEE_GAP = 0.22  # Metres. The hips are a little wider than this.
_TORSO_RADIUS = 0.125  # From the spine to the middle of an elbow that touches the torso.
_TORSO = KEYPOINT_PARTS.index("torso")
_ANKLES, _KNEES, _ELBOWS = (
    [i for i, name in enumerate(KEYPOINT_PARTS) if part in name] for part in ("ankle", "knee", "elbow")
)
_UNTURNED = np.array([0.0, 0, 0, 1, 0, 0, 0])


def sample_frames(frames: int, fps: float) -> tuple[Array, float]:
    """Frames spread over a motion, followed by those a moment later; and that moment in seconds."""
    stride = min(max(round(_STRIDE * fps), 1), frames - 1)
    first = ((np.arange(_SAMPLES) + 0.5) * (frames - stride) / _SAMPLES).astype(int)
    return np.concatenate([first, first + stride]), max(stride, 1) / fps


@cache
def _ranges(robot: Robot) -> Array:
    """Each joint's lowest and highest angle, with some slack."""
    model = bare_model(robot)
    limited = model.jnt_limited[1:].astype(bool)
    return np.where(
        limited, model.jnt_range[1:].T + np.array([[-1], [1]]) * _LIMIT_SLACK, [[-np.inf], [np.inf]]
    )


@cache
def _sole_normals(robot: Robot) -> Array:
    """Up, in each ankle's frame, when all joints are at zero: 2 x 3 x 1."""
    at_zero = body_poses(np.r_[_UNTURNED, np.zeros(len(robot.joints))][None], robot=robot)
    return at_zero.rotation[0, _ANKLES, 2, :, None]


def past_limits(joints: Array, robot: Robot) -> Array:
    """How far each angle, frames x joints, lies outside its joint's range, in rad."""
    low, high = _ranges(robot)
    return np.maximum(np.maximum(low - joints, joints - high), 0)


def oddness(joints: Array, robot: Robot) -> float:
    """How far angles are out of range, lopsided, or hold the G1's arms back as no person can."""
    usual = joints.mean(axis=0)
    lopsided = np.abs(usual - mirror_joints(usual, robot)).mean()
    pitches = [robot.group(f"{side}_arm")[0] for side in ("left", "right")] if robot.is_g1 else []
    held_back = np.maximum(usual[pitches] - _FAR_BACK, 0).sum()
    return float(past_limits(joints, robot).sum(axis=1).mean() + lopsided / 2 + held_back)


def _median(values: Array) -> float:
    """For so few values, NumPy's takes ten times as long."""
    return statistics.median(values.tolist())


def clearly_better(misfit: float, rival: float) -> bool:
    return rival > 1.5 * misfit + 0.03


@dataclass(frozen=True)
class Stance:
    """How a figure meets the floor under one reading of its root, frame by frame.

    `clearance` is the lowest body's height. `tilt` (rad) and `skating` (m/s) are those of the better foot.
    `lean` is how far the weight lies outside the feet, in metres. Those three are zero unless `standing`,
    so that lying and kneeling cost nothing.
    """

    clearance: Array
    standing: Array
    tilt: Array
    skating: Array
    lean: Array

    @cached_property
    def misfit(self) -> float:
        """Up to about 0.5 for real motion."""
        gap = np.maximum(np.maximum(self.clearance - _FLOATING, -self.clearance - _SUNK), 0)
        return float(3 * gap.mean() + self.tilt.mean() + self.skating.mean() + 3 * self.lean.mean())

    @property
    def resting(self) -> float:
        """The share of frames in which the lowest body touches the floor."""
        return float(((self.clearance > -0.04) & (self.clearance < 0.13)).mean())

    @property
    def upright(self) -> float:
        """The share of frames in which the robot stands in balance on a flat foot, at whatever height."""
        return float((self.standing & (self.tilt < FLAT) & (self.lean < 0.05)).mean())


class Figure:
    """The robot's shape at the sampled frames, ready to be set on any reading of the root."""

    def __init__(self, joints: Array, moment: float, robot: Robot) -> None:
        qpos = np.empty((len(joints), robot.qpos_width))
        qpos[:, :7], qpos[:, 7:] = _UNTURNED, joints
        poses = body_poses(qpos, robot=robot)
        self.points = np.concatenate([poses.position, poses.feet], axis=1) / robot.scale
        self.soles = (poses.rotation[:, _ANKLES] @ _sole_normals(robot))[..., 0]
        self.moment, self.robot = moment, robot
        self.excess = past_limits(joints, robot)
        self.overlap = self.crossing = np.zeros(len(joints))
        if robot.is_g1:  # These depend on its build.
            elbows = (self.points[:, _ELBOWS] - self.points[:, _TORSO, None]) @ poses.rotation[:, _TORSO]
            self.overlap = np.maximum(_TORSO_RADIUS - np.hypot(elbows[..., 0], elbows[..., 1]).min(axis=1), 0)
            self.crossing = np.maximum(_KNEE_GAP + np.diff(self.points[:, _KNEES, 1])[:, 0], 0)

    @property
    def strain(self) -> float:
        """Zero where the joints are in range and the elbows outside the torso."""
        return float(self.excess.sum(axis=1).mean() + 10 * self.overlap.mean())

    def stance(self, root: Array) -> Stance:
        """`root` is frames x 7, with wxyz quaternions."""
        turn = root_rotation(root).swapaxes(1, 2)
        points, soles = self.points @ turn + root[:, None, :3], self.soles @ turn
        standing = root[:, 2] > _STANDING_HEIGHT
        tilt = np.arccos(np.clip(soles[..., 2].max(axis=1), -1, 1))
        feet = points[:, -2:]
        speed = np.linalg.norm(feet[_SAMPLES:] - feet[:_SAMPLES], axis=-1).min(axis=1) / self.moment
        skating = np.minimum(speed, 1) * standing[:_SAMPLES]
        lean = np.maximum(_beside(points[:, [0, _TORSO], :2].mean(axis=1), feet[..., :2]) - _SOLE, 0)
        return Stance(points[..., 2].min(axis=1), standing, tilt * standing, skating, lean * standing)


def _beside(point: Array, ends: Array) -> Array:
    """The distance from each point, frames x 2, to the line between its two `ends`."""
    line, offset = ends[:, 1] - ends[:, 0], point - ends[:, 0]
    along = np.clip((offset * line).sum(axis=1) / ((line**2).sum(axis=1) + 1e-9), 0, 1)
    return np.linalg.norm(offset - along[:, None] * line, axis=1)


_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
_QUARTER_TURN = np.array([[1, -1, 0, 0], [1, 1, 0, 0], [0, 0, 1, -1], [0, 0, 1, 1]]) / np.sqrt(2)


def check_quaternions(poses: Array) -> None:
    lengths = np.linalg.norm(poses[:, 3:7], axis=1)
    if (np.abs(lengths - 1) > _UNIT).mean() > 0.25:
        raise HumanScoreError(
            f"its quaternions have a length of about {_median(lengths):.2f}, from {lengths.min():.2f} to "
            f"{lengths.max():.2f}, not 1. A pose must be the root's position (3), its unit quaternion (4), "
            "and then the joints."
        )


def check_units(root: Array, joints: Array) -> None:
    check_quaternions(root)
    if (angle := _median(np.abs(joints).max(axis=1))) > 2 * np.pi:
        raise HumanScoreError(
            f"its joint angles reach {angle:.0f}, so they look like degrees. Convert them to radians."
        )
    height = np.abs(root[:, 2])
    if height.min() > 5 or _median(height) > 25:
        raise HumanScoreError(
            f"its root's height is about {_median(height):.0f}, so positions look like millimetres or "
            "centimetres, or y is up. Convert them to metres, with z up."
        )


def check_up_axis(figure: Figure, roots: list[Array], stances: list[Stance]) -> list[str]:
    """Whether the robot stands on the plane y = 0, under any of these readings of its root."""
    upright, resting = max(s.upright for s in stances), max(s.resting for s in stances)
    if roots[0][:, 1].min() < 0.03 or roots[0][:, 1].max() > 1.5 or min(upright, resting) > 0.75:
        return []

    def on_floor(quats: list[Array]) -> list[Stance]:
        turned = (figure.stance(np.hstack([roots[0][:, :3] @ _TO_Z_UP.T, quat])) for quat in quats)
        return [stance for stance in turned if stance.resting > 0.75 and stance.clearance.min() > -0.15]

    # Exporters turn the world alone, or the body's own axes too. A few turn only the positions.
    quats = [root[:, 3:] for root in roots]
    fits = on_floor(
        [q @ _QUARTER_TURN.T for q in quats] + [q[:, [0, 1, 3, 2]] * [1, 1, -1, 1] for q in quats]
    )
    if any(stance.upright > upright + 0.25 for stance in fits):
        raise HumanScoreError(
            "the robot stands on the plane y = 0, so the motion looks y-up. Turn it so that z is up. If it "
            "really lies on the floor with its soles against that plane, move it a metre along y."
        )
    if resting < 0.5 and (fits or on_floor(quats)):
        return ["the robot rests on the plane y = 0, and not on z = 0. Check that z is up."]
    return []


def wrong_order(cause: str) -> HumanScoreError:
    return HumanScoreError(
        f"the joint order looks wrong: {cause}. Name the joints (in a `joint_names` array or a header row), "
        "or put them in MuJoCo's order. If it is another robot's motion, name that with --robot."
    )


def check_joints(figure: Figure, stance: Stance, *, named: bool) -> list[str]:
    signs = []
    if figure.excess.sum(axis=1).mean() > 0.02:
        worst = int(figure.excess.mean(axis=0).argmax())
        excess = figure.excess[:, worst].max()
        signs.append(f"{figure.robot.joints[worst]} goes {excess:.1f} rad past its range")
    if _median(figure.overlap) > 0.015:
        signs.append("an elbow is mostly inside the torso")
    if _median(stance.tilt) > FLAT + 0.05 and _median(np.abs(stance.clearance)) < 0.2:
        signs.append("neither foot stands flat")
    elif _median(stance.lean) > 0.1:
        signs.append("its weight is seldom over its feet")
    if not named and (len(signs) > 1 or (figure.excess > 0.3).mean(axis=0).max() > 0.25):
        raise wrong_order(", and ".join(signs))
    return [f"{', and '.join(signs)}. Check the joints' order and signs."] if signs else []


def check_floor(root: Array, stance: Stance, scale: float) -> list[str]:
    if (height := _median(root[:, 2])) < 0.02:
        raise HumanScoreError(
            f"its pelvis is at a height of {height * scale:.2f} m, in or under the floor. Positions must be "
            "in the world's frame, with z up and the floor at z = 0."
        )
    if abs(clearance := _median(stance.clearance)) < 0.2:
        return []
    return [
        f"the reference's lowest body is typically at {clearance * scale:.2f} m, not on the floor. Check "
        "that z is up and the floor at z = 0."
    ]
