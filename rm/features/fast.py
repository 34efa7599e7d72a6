"""What the `fast` preset reads: how the robot moves and how that differs from the reference.

All but the forces comes from poses, so it is the same whichever optional arrays a file has. Nothing depends
on the place on the floor, the heading or a quaternion's sign. Limbs are seen from the pelvis and not from a
heading frame, which spins when a robot lies down.

Saved models depend on every column's meaning and place. New columns go last, under a new format.
"""

from collections.abc import Callable, Collection, Iterator
from copy import copy
from functools import cached_property
from typing import Literal, NamedTuple

import torch
from torch import Tensor, cat, stack

from .frames import FPS, Frames
from .kinematics import TINY, Skeleton, local_poses, rotate, rotation, size, unrotate

LOOKAHEAD = FPS // 5
"""How many frames ahead `future_reference` looks."""
FLESH = 0.03
"""In m: about how far a keypoint stays above the floor that its body lies on."""
_CONTACT_HEIGHT, _FALLEN_DROP, _FALLEN_TILT = 0.05, 0.25, 1.0
_HOVERING, _IN_FLIGHT = 0.04, 0.08
_FLOOR_WORK = 0.45
"""In m: a root that goes lower kneels, sits or lies."""
_CONTACT_BLUR, _FALL_BLUR = 0.004, 0.1
"""Thresholds are soft, so that rounding cannot tip a frame over one."""


class Block(NamedTuple):
    """`values` is columns x windows x frames, or 2 x the same for a left part and a mirrored right part.

    A mirror leaves the first kind alone, or negates it if it is `odd`, and swaps the sides of the second.
    A block with a `unit` holds sizes, and is read on a logarithmic scale that is linear below that unit.
    `signal` may name several, separated by spaces: the block is left out when any of them is.
    A `pose` is given by one frame's joint angles. A value for the whole window may have a single frame.
    """

    signal: str
    values: Tensor
    unit: float | None = None
    odd: bool = False
    role: Literal["fault", "alarm", "toll", "pose", ""] = ""


def fault(signal: str, values: Tensor, unit: float) -> Block:
    """Sizes of which less is better, other things being equal: errors, jitter, sliding."""
    return Block(signal, values, unit, role="fault")


class Body:
    """One robot's motion, from windows x frames x pose. Every tensor here ends in windows x frames.

    `local` is keypoints x 3 in the root's frame, `up` the vertical as the root and the torso see it, and
    `feet` 2 x 3 in the world. `parts` averages joints over each of the skeleton's parts.
    """

    def __init__(self, qpos: Tensor, skeleton: Skeleton, parts: Tensor, frames: Frames) -> None:
        self.skeleton, self.parts, self.frames = skeleton, parts, frames
        pose = qpos.permute(2, 0, 1).contiguous()
        # The start is taken off before rounding to float32, which is too coarse far from the origin.
        self.root = cat([pose[:2] - pose[:2, :, :1], pose[2:3]]).float() / skeleton.scale
        self.turn, self.joints = rotation(pose[3:7].float()), pose[7:].float()
        self.joint_vel = frames.change(self.joints)
        points, torso = local_poses(skeleton, self.joints)
        self.local = points[:-2]
        self.heights = rotate(self.turn[2:], self.local)[:, 0] + self.root[2]
        self.up = stack([self.turn[2], rotate(torso, self.turn[2])])
        self.velocity = frames.change(self.root)
        self.local_velocity = unrotate(self.turn, self.velocity)
        spin = unrotate(self.turn, frames.change(self.turn).transpose(0, 1))
        self.spin = stack([spin[1, 2] - spin[2, 1], spin[2, 0] - spin[0, 2], spin[0, 1] - spin[1, 0]]) / 2
        self.feet = rotate(self.turn, points[-2:]) + self.root
        self.foot_height, self.foot_velocity = self.feet[:, 2], frames.change(self.feet)
        self.foot_lift = self.foot_height - frames.least(self.foot_height)
        self.contact = _touching(self.foot_height)

    def grounded(self) -> "Body":
        """A copy that is lowered onto the floor wherever it hovers or is on tiptoe. Speeds stay as they are.

        Feet that are just off the floor would not count as slipping or stamping, and that must not pay.
        """
        gap, body = self.lowest.relu(), copy(self)
        drop = gap * ((_IN_FLIGHT - gap) / (_IN_FLIGHT - _HOVERING)).clamp(0, 1)
        body.root = cat([self.root[:2], self.root[2:] - drop])
        body.heights, body.foot_height = self.heights - drop, self.foot_height - drop
        body.contact = _touching(body.foot_height)
        del body.clearance, body.lowest
        return body

    @cached_property
    def joint_acc(self) -> Tensor:
        """In rad/s²."""
        return self.frames.change(self.joints, 2)

    @cached_property
    def joint_swing(self) -> Tensor:
        """The `joints` from their mean angles."""
        return self.joints - self.frames.mean(self.joints)

    @cached_property
    def foot_speed(self) -> Tensor:
        """Across the floor."""
        return size(self.foot_velocity[:, :2])

    @cached_property
    def clearance(self) -> Tensor:
        """How far each foot, and then the flesh around each keypoint, is above the floor."""
        return cat([self.foot_height, self.heights - FLESH])

    @cached_property
    def lowest(self) -> Tensor:
        """The least `clearance`."""
        return self.clearance.amin(0)

    @cached_property
    def standing(self) -> Tensor:
        """Near 1 for a window that it spends on its feet, and near 0 if it gets down on the floor."""
        return ((self.frames.least(self.root[2]) - _FLOOR_WORK) / 0.03).sigmoid()

    @cached_property
    def ends(self) -> Tensor:
        """8 x vector: the knee, ankle, elbow and hand of the left and then the right, in the root's frame."""
        return self.at_ends(self.local).flatten(0, 1)

    @cached_property
    def swing(self) -> Tensor:
        """The `ends` from their mean places."""
        return self.ends - self.frames.mean(self.ends)

    @cached_property
    def reach(self) -> Tensor:
        """The root mean square of each `swing`, with 2 cm added so that ratios of small ones stay near 1."""
        return (self.frames.mean((self.swing**2).sum(1)) + TINY).sqrt() + 0.02

    @cached_property
    def limb_velocity(self) -> Tensor:
        """Of the `ends`, without their jitter."""
        return self.frames.trend(self.ends)

    @cached_property
    def limb_speed(self) -> Tensor:
        """The size of each `limb_velocity`."""
        return size(self.limb_velocity)

    def at_ends(self, per_keypoint: Tensor) -> Tensor:
        """2 x 4 x ...: the values of each side's knee, ankle, elbow and hand."""
        chosen = [per_keypoint[index] for side in self.skeleton.ends for index in side]
        return stack(chosen).unflatten(0, (2, 4))

    def by_part(
        self, signal: str, per_joint: Tensor, unit: float, kind: Callable[[str, Tensor, float], Block] = Block
    ) -> Iterator[Block]:
        """The size of a per-joint quantity over the whole body, the waist, and each part of each limb."""
        sizes = (self.parts @ per_joint.abs().flatten(1)).unflatten(1, (-1, self.frames.count))
        yield kind(signal, sizes[:2], unit)
        yield kind(signal, sizes[2:].unflatten(0, (2, 4)), unit)


def fast_blocks(
    robot: Body, reference: Body, force: Tensor | None, signals: Collection[str]
) -> Iterator[Block]:
    """The blocks of every format. `force` is each foot's in N, 2 x windows x frames."""
    frames, yaw = robot.frames, _yaw_between(robot.turn, reference.turn)
    yield from _kinematics(robot)
    yield from _root_motion(robot)
    yield from _contact(robot, reference)
    yield from _pose_errors(robot, reference, yaw)
    yield from _motion_errors(robot, reference, yaw)
    if force is not None:
        yield Block("foot_force", force[:, None], unit=50)
        yield fault("foot_force", frames.change(force).abs()[:, None], unit=500)
    if "future_reference" in signals:
        joints, velocity = (
            frames.shifted(each, LOOKAHEAD) for each in (reference.joints, reference.velocity)
        )
        yield from robot.by_part("future_reference", joints - robot.joints, unit=0.02)
        yield Block("future_reference", size(velocity - robot.velocity)[None], unit=0.05)


def _kinematics(robot: Body) -> Iterator[Block]:
    change, ends = robot.frames.change, robot.at_ends(robot.local)
    yield from robot.by_part("kinematics", robot.joint_vel, unit=0.1)
    yield from robot.by_part("kinematics", robot.joint_acc, unit=2, kind=fault)
    yield from robot.by_part("kinematics", change(robot.joints, 3), unit=50, kind=fault)
    yield Block("kinematics", cat([robot.root[2:], robot.up[:, 0], robot.up[:, 2]]))
    yield Block("kinematics", robot.up[:, 1], odd=True)
    left, right = ends[:, 1::2]
    mirrored = stack([right[:, 0], -right[:, 1], right[:, 2]], dim=1)
    yield Block("kinematics", stack([left, mirrored]).flatten(1, 2), role="pose")
    yield fault("kinematics", size(change(ends, 2)), unit=0.5)


def _root_motion(robot: Body) -> Iterator[Block]:
    speeds = stack([size(robot.velocity[:2]), robot.velocity[2].abs(), size(robot.spin) / 4])
    yield Block("root_velocity", speeds, unit=0.05)
    jolts = stack([size(robot.frames.change(robot.root, 2)), size(robot.frames.change(robot.spin)) / 4])
    yield fault("root_velocity", jolts, unit=0.5)
    yield Block("root_velocity", stack([robot.local_velocity[0], robot.velocity[2]]))
    yield Block("root_velocity", stack([robot.local_velocity[1], robot.spin[2]]), odd=True)


def _contact(robot: Body, reference: Body) -> Iterator[Block]:
    (left, right), rising = robot.contact, robot.foot_velocity[:, 2]
    yield Block("contact", stack([left * right, (1 - left) * (1 - right)]))
    yield Block("contact", stack([robot.contact, robot.frames.change(robot.contact).abs()], dim=1))
    yield Block("contact", stack([robot.foot_height.relu(), rising.abs()], dim=1), unit=0.02)
    yield fault("contact", (robot.contact * robot.foot_speed)[:, None], unit=0.02)
    yield Block("contact reference", reference.contact[:, None])
    off_beat, off_height = robot.contact - reference.contact, (robot.foot_height - reference.foot_height) * 5
    off_pace = rising - reference.foot_velocity[:, 2]
    yield fault("contact reference", stack([off_beat, off_height, off_pace], dim=1).abs(), unit=0.04)


def _pose_errors(robot: Body, reference: Body, yaw: Tensor) -> Iterator[Block]:
    yield from robot.by_part("reference", robot.joints - reference.joints, unit=0.02, kind=fault)
    apart = size(robot.local - reference.local)
    yield fault("reference", robot.at_ends(apart), unit=0.02)
    # The same distances with gravity kept upright, as the eye compares a robot with its ghost.
    aside = rotate(robot.turn[:2], robot.local) - rotate(_turned(yaw, reference.turn), reference.local)
    heights = robot.heights - reference.heights
    upright = (torch.addcmul((aside * aside).sum(dim=1), heights, heights) + TINY).sqrt()
    overall = [
        summary for each in (apart, upright, heights.abs()) for summary in (each.mean(0), each.amax(0))
    ]
    yield fault("reference", stack([*overall, heights[0].abs()]), unit=0.02)
    tilts = size(robot.up - reference.up)
    yield fault("reference", tilts, unit=0.05)
    down = torch.maximum(-heights[0] / _FALLEN_DROP, tilts[0] / _FALLEN_TILT)
    yield fault("reference", ((down - 1) / _FALL_BLUR).sigmoid()[None], unit=0.05)
    yield Block("reference", stack([heights[0], reference.root[2], reference.up[0, 2]]))


def _motion_errors(robot: Body, reference: Body, yaw: Tensor) -> Iterator[Block]:
    mean = robot.frames.mean
    yield from robot.by_part("reference", robot.joint_vel - reference.joint_vel, unit=0.1, kind=fault)
    yield from robot.by_part("reference", reference.joint_vel, unit=0.1)
    # How far each robot swings from its own average pose shows stiffness and flailing.
    swing, ref_swing = robot.joint_swing, reference.joint_swing
    yield from robot.by_part("reference", swing - ref_swing, unit=0.02, kind=fault)
    reach, ref_reach = (mean(each.abs().mean(0)) + 0.01 for each in (swing, ref_swing))
    pace, ref_pace = (mean(body.joint_vel.abs().mean(0)) + 0.05 for body in (robot, reference))
    vigour = stack([reach / ref_reach, pace / ref_pace]).log()
    yield fault("reference", cat([vigour, -vigour]).relu().expand(-1, -1, robot.frames.count), unit=0.1)
    first = yaw[..., :1]
    drift = robot.root[:2] - _turned(first, reference.root)
    along, across = (first * yaw).sum(0), first[0] * yaw[1] - first[1] * yaw[0]
    yield fault("reference", stack([size(drift), torch.atan2(across, along + TINY).abs()]), unit=0.1)
    off_speed, off_spin = robot.local_velocity - reference.local_velocity, robot.spin - reference.spin
    off_bob = (robot.velocity[2] - reference.velocity[2]).abs()
    yield fault("root_velocity reference", stack([size(off_speed), size(off_spin) / 4, off_bob]), unit=0.05)
    yield Block("root_velocity reference", size(reference.velocity)[None], unit=0.05)


def _touching(height: Tensor) -> Tensor:
    return ((_CONTACT_HEIGHT - height) / _CONTACT_BLUR).sigmoid()


def _yaw_between(turn: Tensor, other: Tensor) -> Tensor:
    """Cosine and sine of the turn about the vertical that best carries `other` onto `turn`, in any pose."""
    yaw = stack([turn[0] * other[0] + turn[1] * other[1], turn[1] * other[0] - turn[0] * other[1]]).sum(dim=1)
    return yaw / size(yaw)


def _turned(yaw: Tensor, world: Tensor) -> Tensor:
    """The x and y of a vector, or the first two rows of a rotation, after that turn about the vertical."""
    (cos, sin), x, y = yaw, world[0], world[1]
    return stack([cos * x - sin * y, sin * x + cos * y])
