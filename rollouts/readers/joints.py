"""Which column holds which joint."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from rollouts.g1 import JOINTS, OPPOSITE_JOINT
from rollouts.robots import Robot, load_robot
from rollouts.robots.loading import BUILT_IN
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted, some

_OPTIONAL = [name for name in JOINTS if "wrist" in name or name in ("waist_roll", "waist_pitch")]
_FILLER = {"joint", "dof", "pos", "qpos", "q", "rad", "deg", "angle", "robot", "g1"}
_SIDE = {"l": "left", "r": "right"}
_OBJECT_WIDTHS = (7, 14, 21)


@dataclass(frozen=True)
class JointOrder:
    """The joint in each column, for a robot with these `joints`. An empty name marks any other column."""

    title: str
    names: tuple[str, ...]
    joints: tuple[str, ...] = JOINTS

    def arrange(self, values: Array) -> Array:
        """Columns in this order, as frames x joints in MuJoCo's. A joint that is absent stays at zero."""
        if self.is_mujocos:
            return values[:, : len(self.joints)]
        arranged = values[:, np.maximum(self._columns, 0)]
        arranged[:, self._columns < 0] = 0
        return arranged

    @cached_property
    def is_mujocos(self) -> bool:
        return self.names[: len(self.joints)] == self.joints

    @cached_property
    def absent(self) -> list[str]:
        """The robot's joints that have no column."""
        return [name for name in self.joints if name not in self.names]

    @cached_property
    def width(self) -> int:
        """The columns needed to reach the last of the robot's joints."""
        return int(self._columns.max()) + 1

    @cached_property
    def _columns(self) -> Array:
        return np.array([self.names.index(name) if name in self.names else -1 for name in self.joints])


def joint_named(label: str, robot: Robot) -> str:
    """The robot's joint that a label such as "robot/L_Knee_joint" means, or an empty string."""
    exact = label.removesuffix("_joint")
    return exact if exact in robot.joints else _by_letters(robot).get(_letters(label), "")


@lru_cache(maxsize=256)
def joint_orders(robot: Robot, width: int, labels: tuple[str, ...]) -> tuple[JointOrder, ...]:
    """The orders that `width` columns after the root's may have, the commonest first. `labels` name them."""
    if labels:
        return (_named_order(robot, width, labels),)
    if robot.is_g1 and (width == 23 or width >= len(JOINTS)):
        return _g1_orders(width)
    if width != len(robot.joints):
        raise HumanScoreError(
            f"it has {max(width, 0)} joint columns after the root's position and quaternion, and the robot "
            f"{robot.name} has {len(robot.joints)}{', or 23 without wrists' * robot.is_g1}. "
            f"{which_robot(width, ())}"
        )
    return (JointOrder("MuJoCo's order", robot.joints, robot.joints),)


def every_order(orders: tuple[JointOrder, ...]) -> tuple[JointOrder, ...]:
    """These orders, and for the G1's 29 unnamed joints the rare ones too."""
    return orders + (_rare_orders() if len(orders) > 1 and orders[0].is_mujocos else ())


def robots_fitting(width: int, labels: Sequence[str]) -> list[Robot]:
    """The built-in robots that have the joints named, or as many joints as there are unnamed columns."""
    robots = map(load_robot, BUILT_IN)
    if labels:
        return [
            robot for robot in robots if not _lacking(robot, [joint_named(text, robot) for text in labels])
        ]
    return [robot for robot in robots if len(robot.joints) == width]


def which_robot(width: int, labels: Sequence[str]) -> str:
    """The advice for a file of another robot."""
    if fitting := robots_fitting(width, labels):
        return f"It fits the robot {fitting[0].name}: give --robot {fitting[0].name}."
    return "If it is another robot's, give that robot's MJCF with --robot FILE."


def left_out(order: JointOrder, width: int, labels: Sequence[str]) -> list[str]:
    """A note on those of `width` columns that are none of the robot's joints, if there are any."""
    if not (count := width - len(order.joints) + len(order.absent)):
        return []
    named = zip(reversed(labels), reversed(order.names), strict=False)
    names = [label[:40] for label, name in named if not name][::-1]
    which = f" ({some(names)})" if names else ""
    return [
        f"left out {counted(count, 'column')}{which} beside the robot's joints. Hands and objects "
        "play no part in simulation, figures or videos."
    ]


def _letters(label: str) -> str:
    words = [_SIDE.get(word, word) for word in re.findall(r"[a-z0-9]+", label.rpartition("/")[2].lower())]
    return "".join(word for word in words if word not in _FILLER).removesuffix("joint")


@cache
def _by_letters(robot: Robot) -> dict[str, str]:
    return {letters: name for name in robot.joints if (letters := _letters(name))}


def _lacking(robot: Robot, names: Sequence[str]) -> list[str]:
    optional = (
        _OPTIONAL if robot.is_g1 else [robot.joints[i] for i in robot.group("left_fingers", "right_fingers")]
    )
    return [name for name in robot.joints if name not in names and name not in optional]


def _named_order(robot: Robot, width: int, labels: Sequence[str]) -> JointOrder:
    names = [joint_named(label, robot) for label in labels]
    if len(names) > width and not any(names[: len(names) - width]):  # The root's own joint is listed too.
        names = names[len(names) - width :]
    elif len(names) > 1 and not names[0] and re.search("float|free|root|base|world", labels[0].lower()):
        names = names[len(names) != width :]
    if missing := _lacking(robot, names):
        raise HumanScoreError(
            f"its joint names lack {some(missing, 4)}, which the robot {robot.name} has. "
            f"{which_robot(width, labels)}"
        )
    if twice := [name for name in robot.joints if names.count(name) > 1]:
        raise HumanScoreError(f"the joint {twice[0]} is named twice. Name each column once.")
    order = JointOrder("the order named", tuple(names), robot.joints)
    if order.width > width or (len(names) < width and width - len(names) not in _OBJECT_WIDTHS):
        raise HumanScoreError(f"it names {len(names)} joints and has {width} joint columns. Name each one.")
    return order


def _g1_orders(width: int) -> tuple[JointOrder, ...]:
    """The orders in which tools write this many unnamed joints of the G1."""
    if width == 23:
        armless = tuple(name for name in JOINTS if "wrist" not in name)
        basic = tuple(name for name in JOINTS if name not in _OPTIONAL or name.endswith("wrist_roll"))
        return (*_both_orders(armless, ""), *_both_orders(basic, " for the G1 with one waist joint"))
    with_hands = JointOrder("MuJoCo's order with hands", (*JOINTS[:22], *[""] * 7, *JOINTS[22:]))
    return (*_both_orders(JOINTS, ""), *[with_hands] * (width >= 43))


@cache
def _rare_orders() -> tuple[JointOrder, ...]:
    """One of these that fits better shows that the order is wrong, but is too much of a guess to read by."""
    legs, waist, arms = JOINTS[:12], JOINTS[12:15], JOINTS[15:]
    right_first = tuple(JOINTS[other] for other in OPPOSITE_JOINT)

    def hips(*axes: int) -> tuple[str, ...]:
        return (*(legs[leg + joint] for leg in (0, 6) for joint in (*axes, 3, 4, 5)), *waist, *arms)

    return (
        JointOrder("the right side first", right_first),
        JointOrder("the right leg first", (*right_first[:12], *waist, *arms)),
        JointOrder("the right arm first", (*legs, *waist, *right_first[15:])),
        JointOrder("the waist first", (*waist, *legs, *arms)),
        JointOrder("the waist last", (*legs, *arms, *waist)),
        JointOrder("the arms first", (*arms, *legs, *waist)),
        JointOrder("the hips as yaw, roll, pitch", hips(2, 1, 0)),
        JointOrder("the hips as yaw, pitch, roll", hips(2, 0, 1)),
        JointOrder("the joints in alphabetical order", tuple(sorted(JOINTS))),
    )


def _both_orders(names: tuple[str, ...], robot: str) -> tuple[JointOrder, JointOrder]:
    """MuJoCo walks the tree of joints depth first, and Isaac Lab breadth first."""

    def depth(name: str) -> int:
        in_arm = name.split("_")[1] in ("shoulder", "elbow", "wrist")
        side, before = name.split("_")[0], names[: names.index(name)]
        same_side = sum(other.startswith(side) for other in before)
        return same_side - 6 + sum(other.startswith("waist") for other in before) if in_arm else same_side

    return (
        JointOrder(f"MuJoCo's order{robot}", names),
        JointOrder(f"Isaac Lab's order{robot}", tuple(sorted(names, key=depth))),
    )
