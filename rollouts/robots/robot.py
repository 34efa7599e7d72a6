"""What the project knows about a humanoid."""

import hashlib
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path

from rollouts import g1
from rollouts.g1 import SIDES
from rollouts.utils.errors import HumanScoreError

Point = tuple[float, float, float]
ORIGIN: Point = (0.0, 0.0, 0.0)

KEYPOINT_PARTS = (
    "root",
    *(f"{side}_{part}" for side in SIDES for part in ("hip", "knee", "ankle")),
    "torso",
    *(f"{side}_{part}" for side in SIDES for part in ("shoulder", "elbow", "wrist")),
)
"""Every robot has these 14 keypoints in this order, so `g1.OPPOSITE_KEYPOINT` holds for all of them."""

JOINT_GROUPS = (
    *(f"{side}_{part}" for side in SIDES for part in ("leg", "ankle", "arm", "wrist", "fingers")),
    "waist",
    "head",
    "other",
)
"""`leg` is the hip and the knee; `arm` is the shoulder and the elbow."""


@dataclass(frozen=True)
class Robot:
    """A humanoid whose `qpos` is the root's position, its wxyz quaternion, and then `joints`.

    The root's x axis points forward and its z axis up. Lengths are in metres, and pairs have the left first.
    """

    name: str
    mjcf: Path = field(compare=False)
    """The model file. That of a built-in robot is relative to the installed Menagerie."""
    joints: tuple[str, ...] = field(repr=False)
    """In the model's order after its free joint, and without the ending `_joint`."""
    joint_groups: tuple[str, ...] = field(repr=False)
    """For each joint, one of `JOINT_GROUPS`."""
    opposite_joint: tuple[int, ...] = field(repr=False)
    mirror_sign: tuple[float, ...] = field(repr=False)
    """A mirrored pose has the joint angles `angles[opposite_joint] * mirror_sign`."""
    keypoints: tuple[str, ...] = field(repr=False)
    """For each of `KEYPOINT_PARTS`, the body that carries it. One body may carry several."""
    keypoint_offsets: tuple[Point, ...] = field(repr=False)
    """Where each keypoint lies in its body. An arm without a wrist has that keypoint at the forearm's end."""
    feet: tuple[str, ...] = field(repr=False)
    """The two bodies that stand on the floor."""
    sole_centres: tuple[Point, ...] = field(repr=False)
    """The middle of each sole, in its foot's frame."""
    height: float
    mass: float
    model_digest: str = field(default="", repr=False)
    """Of the model's files, wherever they lie. Empty for a built-in robot, whose files never change."""

    @property
    def root(self) -> str:
        """The body with the free joint."""
        return self.keypoints[0]

    @property
    def torso(self) -> str:
        """The body that carries the arms. It may be the root."""
        return self.keypoints[KEYPOINT_PARTS.index("torso")]

    @property
    def qpos_width(self) -> int:
        """7, and one for each joint."""
        return 7 + len(self.joints)

    @property
    def scale(self) -> float:
        """Its height over the G1's. Multiply a length that suits the G1 by this."""
        return self.height / G1.height

    @property
    def is_g1(self) -> bool:
        """Whether this is the 29-joint G1, from whichever model file."""
        return self.matches(G1)

    @cached_property
    def key(self) -> str:
        """A digest of the description and the model's files, for caches."""
        described = [getattr(self, each.name) for each in fields(self) if each.compare]
        return hashlib.sha256(repr(described).encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.key)

    def group(self, *names: str) -> list[int]:
        """The indices in `joints` of the members of these groups. A robot may have none."""
        return [index for index, group in enumerate(self.joint_groups) if group in names]

    def matches(self, other: "Robot") -> bool:
        """Whether rollouts of one are rollouts of the other. Their model files may differ."""
        return (self.name, self.joints) == (other.name, other.joints)

    def require(self, other: "Robot", holder: str, subject: str) -> None:
        """Refuse `subject`, which is for the `other` robot, unless that matches this one of `holder`."""
        if not self.matches(other):
            detail = ", with other joints" * (self.name == other.name)
            raise HumanScoreError(
                f"{subject} is for the robot {other.name}{detail}, but {holder} is for {self.name}."
            )


def _g1_group(joint: str) -> str:
    side, part = joint.split("_")[:2]
    limbs = {"hip": "leg", "knee": "leg", "shoulder": "arm", "elbow": "arm"}
    return f"{side}_{limbs.get(part, part)}" if side in SIDES else side


G1 = Robot(
    name="g1",
    mjcf=Path("unitree_g1/scene_mjx.xml"),
    joints=g1.JOINTS,
    joint_groups=tuple(map(_g1_group, g1.JOINTS)),
    opposite_joint=tuple(g1.OPPOSITE_JOINT),
    mirror_sign=tuple(g1.MIRROR_SIGN),
    keypoints=g1.KEYPOINTS,
    keypoint_offsets=(ORIGIN,) * len(KEYPOINT_PARTS),
    feet=("left_ankle_roll_link", "right_ankle_roll_link"),
    sole_centres=((0.04, 0.0, -0.037),) * 2,
    height=1.32,
    mass=33.34,
)
