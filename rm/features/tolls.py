"""Liberties that are too small for an alarm and can still buy smoothness. Each is one number for a window.

All are zero at perfect tracking. A block's unit is the size that halves a window's lead over the median clip.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from .fast import Block, Body
from .frames import FPS
from .kinematics import size

_SLACK = 0.005
"""In m: about how far simulators differ on where a sole rests."""
_A_STEP = 0.06
"""In m: a foot that is further off hides no more slip, so it costs little more."""
_EARLY_OR_LATE = FPS // 10


def toll_blocks(robot: Body, reference: Body) -> Iterator[Block]:
    """These follow the blocks of format 2."""
    mean = robot.frames.mean

    def beyond(one: Tensor, other: Tensor, slack: float = 0.0) -> Tensor:
        """How far one passes the most that the other shows at about that time."""
        return (one - robot.frames.most_nearby(other.relu(), _EARLY_OR_LATE) - slack).relu()

    lowest, wanted = robot.lowest, reference.lowest
    off_the_floor = beyond(lowest, wanted, _SLACK) + beyond(-lowest, -wanted, _SLACK)
    yield _toll("contact reference", mean(off_the_floor), unit=0.025)
    # A foot cannot slip if it is held up, or if it skips its step. On the floor, legs are held up honestly.
    raised = beyond(robot.foot_height, reference.foot_height, _SLACK)
    misplaced = _A_STEP * ((raised + beyond(reference.foot_lift, robot.foot_lift, _SLACK)) / _A_STEP).tanh()
    yield _toll("contact reference", mean(misplaced.mean(0)) * reference.standing, unit=0.04)
    sliding = beyond(robot.foot_speed, reference.foot_speed)
    down = torch.maximum(robot.contact, reference.contact)
    yield _toll("contact reference", mean((down * sliding).mean(0)), unit=1.2)
    yield _toll("reference", _shrinkage(robot.reach, reference.reach), unit=0.6)
    # A locked wrist moves no limb's end.
    turns = (mean(body.joint_swing.abs()) + 0.01 for body in (robot, reference))
    yield _toll("reference", _shrinkage(*turns), unit=0.8)
    yield _toll("reference", mean((robot.joints - reference.joints).abs().mean(0)), unit=0.6)
    yield _toll("reference", mean(size(robot.ends - reference.ends).mean(0)), unit=0.8)


def _shrinkage(own: Tensor, wanted: Tensor) -> Tensor:
    """The share of the wanted swings that is missing. One that is too wide makes up for no other."""
    return (wanted - own).relu().sum(0) / wanted.sum(0)


def _toll(signal: str, values: Tensor, unit: float) -> Block:
    return Block(signal, values[None], unit, role="toll")
