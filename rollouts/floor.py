"""Levelling a reference that floats above the floor or sinks into it, as retargeting often leaves one."""

from dataclasses import replace

import numpy as np

from rollouts.robots import Robot
from rollouts.robots.contact import Footing, footing, quartiles
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout

# Lengths are in metres and speeds in m/s, for a robot of the G1's height.
_LEAST_OFFSET, _MOST_OFFSET = 0.025, 0.25
_STEADY_WITHIN, _LOWEST_DIP = 0.035, 0.06
_PLANTED_SPEED, _PLANTED_TILT, _ROOT_ABOVE_FOOT = 0.5, 0.35, 0.25
_FEWEST_FRAMES = 10


def floor_offset(qpos: Array, feet: Footing) -> float:
    """The height at which a motion's planted feet steadily stand, or 0 if they show no one floor.

    A planted foot is the lower one, slow, flat and well below the root: not that of someone lying or leaping.
    """
    lower = np.arange(len(qpos)), feet.height.argmin(axis=1)
    heights = feet.height[lower] / feet.scale
    planted = (
        (feet.speed[lower] < _PLANTED_SPEED * feet.scale)
        & (feet.level[lower] > np.cos(_PLANTED_TILT))
        & (qpos[:, 2] / feet.scale - heights > _ROOT_ABOVE_FOOT)
    )
    low, usual, high = quartiles(heights[planted])
    on_a_step = usual > 0 and (heights[planted] < usual - _LOWEST_DIP).sum() >= _FEWEST_FRAMES
    steady = high - low < _STEADY_WITHIN and abs(usual) < _MOST_OFFSET and not on_a_step
    return usual * feet.scale if steady and planted.sum() >= _FEWEST_FRAMES else 0.0


def shift_for(offset: float, robot: Robot) -> float:
    """How far to raise a motion with this `floor_offset`. One that good retargeting leaves too stays."""
    return round(-offset, 4) if abs(offset) > _LEAST_OFFSET * robot.scale else 0.0


def floor_shift(qpos: Array, robot: Robot) -> float:
    """How far to raise a motion, in metres, to stand it on the floor."""
    return shift_for(floor_offset(qpos, footing(qpos, robot)), robot)


def floor_shifts(rollout: Rollout) -> tuple[float, float]:
    """How far to raise the robot and the reference. The second depends on the reference alone.

    The robot moves with it only if it stands at the same wrong height, as on a raised floor or in a replay.
    """
    shift = floor_shift(rollout.ref_qpos, rollout.robot)
    own = shift and floor_shift(rollout.qpos, rollout.robot)
    return shift * bool(own and abs(own - shift) < _LEAST_OFFSET * rollout.robot.scale), shift


def levelled(rollout: Rollout, shifts: tuple[float, float] | None = None) -> Rollout:
    """The rollout on its floor. For a window, give the `floor_shifts` of the whole rollout."""
    own, shift = shifts or floor_shifts(rollout)
    return replace(rollout, qpos=raised(rollout.qpos, own), ref_qpos=raised(rollout.ref_qpos, shift))


def raised(qpos: Array, shift: float) -> Array:
    """The poses `shift` metres higher."""
    if shift:
        qpos = qpos.copy()
        qpos[:, 2] += shift
    return qpos


def describe_shift(shift: float) -> str:
    """The note that tells a user of a shift."""
    fault, cure = ("sink", "raised") if shift > 0 else ("float", "lowered")
    return f"the reference's planted feet {fault} by {abs(shift) * 100:.1f} cm, so it is {cure} to the floor."
