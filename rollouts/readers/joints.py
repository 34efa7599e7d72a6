"""Which column holds which joint."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from rollouts.g1 import JOINTS, OPPOSITE_JOINT
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

_OPTIONAL = [name for name in JOINTS if "wrist" in name or name in ("waist_roll", "waist_pitch")]
_FILLER = {"joint", "dof", "pos", "qpos", "q", "rad", "deg", "angle", "robot", "g1"}
_SIDE = {"l": "left", "r": "right"}
_BY_LETTERS = {name.replace("_", ""): name for name in JOINTS}


@dataclass(frozen=True)
class JointOrder:
    """The joint in each column; an empty name marks a column that is not the G1's."""

    title: str
    names: tuple[str, ...]

    def arrange(self, values: Array) -> Array:
        """Columns in this order, as frames x 29 in MuJoCo's. A joint that is absent stays at zero."""
        if self.is_mujocos:
            return values[:, : len(JOINTS)]
        present = [name for name in JOINTS if name in self.names]
        arranged = np.zeros((len(values), len(JOINTS)), values.dtype)
        arranged[:, list(map(JOINTS.index, present))] = values[:, list(map(self.names.index, present))]
        return arranged

    @property
    def is_mujocos(self) -> bool:
        return self.names[: len(JOINTS)] == JOINTS

    @property
    def width(self) -> int:
        """The columns needed to reach the last of the G1's joints."""
        return max(column for column, name in enumerate(self.names) if name) + 1


def joint_named(label: str) -> str:
    """The G1 joint that a label such as "robot/L_Knee_joint" means, or an empty string."""
    words = [_SIDE.get(word, word) for word in re.findall(r"[a-z0-9]+", label.rpartition("/")[2].lower())]
    return _BY_LETTERS.get("".join(word for word in words if word not in _FILLER).removesuffix("joint"), "")


def named_order(labels: Sequence[str], width: int) -> JointOrder:
    """The order that `labels` give to `width` columns after the root's."""
    names = [joint_named(label) for label in labels]
    if len(names) > width and not any(names[: len(names) - width]):  # The root's own joint is listed too.
        names = names[len(names) - width :]
    elif len(names) > 1 and not names[0] and re.search("float|free|root|base", labels[0].lower()):
        names = names[len(names) != width :]
    if missing := [name for name in JOINTS if name not in names and name not in _OPTIONAL]:
        raise HumanScoreError(
            f"its joint names lack {', '.join(missing[:4])}{', ...' * (len(missing) > 4)}. "
            "Only the Unitree G1 is read, with names such as left_hip_pitch_joint."
        )
    if twice := [name for name in JOINTS if names.count(name) > 1]:
        raise HumanScoreError(f"the joint {twice[0]} is named twice. Name each column once.")
    order = JointOrder("the order named", tuple(names))
    if order.width > width or (len(names) < width and width - len(names) not in (7, 14, 21)):
        raise HumanScoreError(f"it names {len(names)} joints and has {width} joint columns. Name each one.")
    return order


@cache
def usual_orders(width: int) -> tuple[JointOrder, ...]:
    """The orders in which tools write this many unnamed joints, the commonest first."""
    if width == 23:
        armless = tuple(name for name in JOINTS if "wrist" not in name)
        basic = tuple(name for name in JOINTS if name not in _OPTIONAL or name.endswith("wrist_roll"))
        return (*_both_orders(armless, ""), *_both_orders(basic, " for the G1 with one waist joint"))
    if width < len(JOINTS):
        raise HumanScoreError(
            f"it has {max(width, 0)} joint columns after the root's position and quaternion. The G1 has 29, "
            "or 23 without wrists."
        )
    with_hands = JointOrder("MuJoCo's order with hands", (*JOINTS[:22], *[""] * 7, *JOINTS[22:]))
    return (*_both_orders(JOINTS, ""), *[with_hands] * (width >= 43))


@cache
def rare_orders() -> tuple[JointOrder, ...]:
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
