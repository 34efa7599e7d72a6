"""Signs of a cheat, which the guard reads. Each is one number for a window.

A block's unit is about the most that an honest tracker shows, and is where the guard's limit starts.
"""

from collections.abc import Iterator

from torch import Tensor, cat, stack

from .fast import FLESH, Block, Body
from .frames import FPS
from .kinematics import rotate, size

_SLACK = 0.02
"""In m: how far off the floor, or into it, nobody would notice."""
_LAGS = (13, 22, 36)
"""In frames."""


def alarm_blocks(robot: Body, reference: Body, strict: bool) -> Iterator[Block]:
    """What no physics allows, and then what does not follow the reference."""
    yield from _impossible(robot, reference)
    # Under a second, an honest tracker's delay looks like not following. Only `strict` charges for it.
    long_enough = 1 if strict else (robot.frames.lengths / FPS).clamp(max=1) ** 2
    for values, unit in _too_little(robot, reference):
        yield _alarm("reference", values * long_enough, unit)
    # On the floor, limbs are held up and pushed about, and honest trackers stray several times as far.
    for values, unit in _astray(robot, reference):
        yield _alarm("reference", values * long_enough * (0.3 + 0.7 * reference.standing), unit)


def _impossible(robot: Body, reference: Body) -> Iterator[Block]:
    frames, mean, lowest = robot.frames, robot.frames.mean, robot.lowest
    excused = frames.most_nearby(reference.lowest.relu(), FPS // 5)
    yield _alarm("contact reference", mean((lowest - excused - _SLACK).clamp(0, 0.06)), unit=0.006)
    yield _alarm("contact", mean((-lowest - _SLACK).clamp(0, 0.06)), unit=0.003)
    # Whatever is on the floor comes to rest now and then, unless the whole robot slides.
    places = cat([robot.feet[:, :2], rotate(robot.turn[:2], robot.local) + robot.root[:2]])
    slowest = (size(frames.change(places)) + 20 * (robot.clearance - lowest - FLESH).relu()).amin(0)
    restless = -frames.most_nearby(-slowest, FPS // 6) * ((2 * _SLACK - lowest) / 0.005).sigmoid()
    yield _alarm("contact", mean((restless - 0.02).clamp(0, 0.1)), unit=0.02)
    jolt = frames.change(robot.root, 2)
    yield _alarm("root_velocity", -frames.least(-size(cat([jolt[:2], jolt[2:] / 3]))), unit=90)


def _too_little(robot: Body, reference: Body) -> Iterator[tuple[Tensor, float]]:
    frames, mean = robot.frames, robot.frames.mean
    speed, wanted = mean(robot.limb_speed), mean(reference.limb_speed)
    yield _shortfall(speed.mean(0), wanted.mean(0), 0.02), 0.21
    yield _shortfall(speed, wanted, 0.02).amax(0), 0.38
    own, due = (mean(size(frames.change(body.limb_velocity)).mean(0)) for body in (robot, reference))
    yield _shortfall(own, due, 0.2), 0.18
    # Moving as much as the reference is not enough: it has to be the reference's motion.
    shared = mean((robot.limb_velocity * reference.limb_velocity).sum((0, 1)))
    yield _shortfall(shared, mean((reference.limb_speed**2).sum(0)), 0.08), 0.63


def _astray(robot: Body, reference: Body) -> Iterator[tuple[Tensor, float]]:
    """Late, with one limb further off than the others, on one leg, or trembling."""
    frames, mean = robot.frames, robot.frames.mean
    own, due = robot.swing[1::2], reference.swing[1::2]
    now, *earlier = (mean(size(own - frames.shifted(due, -lag)).mean(0)) for lag in (0, *_LAGS))
    yield _shortfall(stack(earlier).amin(0), now, 0.005), 0.08
    apart = mean(size(robot.ends[1::2] - reference.ends[1::2]))
    yield (apart.amax(0) - 1.5 * apart.amin(0)).relu(), 0.12
    # A foot that is held in the air cannot slip.
    planted = -frames.most_nearby(-reference.contact, FPS // 5)
    yield (
        mean(planted * ((robot.foot_height - reference.foot_height - 0.025) / 0.005).sigmoid()).amax(0),
        0.35,
    )
    excess = robot.parts @ mean(robot.joint_acc.abs() - reference.joint_acc.abs())[..., 0]
    yield excess.amax(0).relu()[:, None], 115


def _shortfall(own: Tensor, wanted: Tensor, unnoticed: float) -> Tensor:
    return (1 - (own + unnoticed) / (wanted + unnoticed)).relu()


def _alarm(signal: str, values: Tensor, unit: float) -> Block:
    return Block(signal, values[None], unit, role="alarm")
