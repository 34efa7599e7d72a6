"""What `fast` reads from format 2 on: timing, amplitude, footwork and falls.

Distances from the reference confuse a robot that is late with one that moves too little, and barely see a
step that is skipped. Most of these columns are taken over the whole window.
"""

from collections.abc import Iterator

import torch
from torch import cat, stack

from .fast import Block, Body, fault
from .kinematics import TINY, size

_LIFTED, _PLANTED, _BLUR = 0.03, 0.022, 0.004
"""In m: a foot is lifted above its own lowest point, and planted near the floor."""


def finer_blocks(robot: Body, reference: Body) -> Iterator[Block]:
    """These follow the blocks of format 1."""
    yield from _joint_rhythm(robot, reference)
    yield from _limb_rhythm(robot, reference)
    yield from _footwork(robot, reference)
    yield from _steadiness(robot, reference)


def _joint_rhythm(robot: Body, reference: Body) -> Iterator[Block]:
    """Whether the joints swing as widely as the reference's and in step with them: all, legs and arms."""
    mean = robot.frames.mean
    legs, _, arms, _ = robot.parts[2:].unflatten(0, (2, 4)).mean(0)
    parts = stack([robot.parts[0], legs, arms])
    swing, wanted = robot.joint_swing, reference.joint_swing
    own, theirs, shared = (
        (parts @ mean(product)[..., 0])[..., None] for product in (swing**2, wanted**2, swing * wanted)
    )
    own, theirs = (own + TINY).sqrt() + 0.01, (theirs + TINY).sqrt() + 0.01
    wider = (own / theirs).log()[:1]
    yield fault("reference", cat([wider, -wider, wider.abs(), 1 - shared / (own * theirs)]).relu(), unit=0.05)


def _limb_rhythm(robot: Body, reference: Body) -> Iterator[Block]:
    """The same for knees, ankles, elbows and hands, with more weight on those that the reference moves."""
    mean = robot.frames.mean
    wider, share = (robot.reach / reference.reach).log(), reference.reach / reference.reach.sum(0)
    yield fault("reference", (stack([wider, -wider]).relu() * share).sum(1), unit=0.05)
    apart, velocity = robot.swing - reference.swing, reference.limb_velocity
    lag = -mean((apart * velocity).sum((0, 1))) / (mean((reference.limb_speed**2).sum(0)) + 0.05)
    yield fault("reference", stack([lag, -lag]).relu(), unit=0.02)
    along = ((robot.limb_velocity * velocity).sum(1) + 0.02) / (
        robot.limb_speed * reference.limb_speed + 0.02
    )
    busy = reference.limb_speed + 0.02
    astray = ((1 - along) * busy).mean(0) / mean(busy.mean(0))
    errors = [astray.relu(), size(robot.limb_velocity - velocity).mean(0), 5 * size(apart).mean(0)]
    yield fault("reference", stack(errors), unit=0.05)


def _footwork(robot: Body, reference: Body) -> Iterator[Block]:
    lifted, due = (((body.foot_lift - _LIFTED) / _BLUR).sigmoid() for body in (robot, reference))
    extra = lifted - due
    yield fault("contact reference", stack([extra.abs(), extra.relu(), (-extra).relu()]).mean(1), unit=0.04)
    planted, speed = ((_PLANTED - robot.foot_height) / _BLUR).sigmoid(), robot.foot_speed
    yield fault("contact", (planted * stack([speed, (speed - 0.1).relu()])).mean(1), unit=0.01)
    # Lifting a foot a little must not hide its sliding, nor cost nothing.
    gliding = (reference.contact * (speed - reference.foot_speed).relu()).mean(0)
    raised = (reference.contact * (robot.foot_height - reference.foot_height).relu()).mean(0)
    yield fault("contact reference", stack([gliding, 3 * raised]), unit=0.01)
    landing = robot.contact * (-robot.foot_velocity[:, 2]).relu()
    yield fault("contact", landing.amax(0)[None], unit=0.03)
    harder = (landing - (-reference.foot_velocity[:, 2]).relu() - 0.1).relu()
    yield fault("contact reference", harder.amax(0)[None], unit=0.03)


def _steadiness(robot: Body, reference: Body) -> Iterator[Block]:
    """Tremor stands out where the reference is calm, and a fall counts also if it is brief."""
    frames = robot.frames
    tremor, excused = (((body.joint_acc**2).mean(0) + TINY).sqrt() for body in (robot, reference))
    calm = 1 / (1 + reference.joint_vel.abs().mean(0))
    yield fault("reference", stack([tremor * calm, (tremor - excused / 2).relu() * calm]), unit=2)
    lean = robot.up - reference.up
    yield fault("reference", cat([size(frames.trend(lean)) / 5, size(lean - frames.mean(lean))]), unit=0.02)
    drop = reference.root[2] - robot.root[2]
    yield fault("reference", ((drop - 0.3) / 0.04).sigmoid()[None], unit=0.05)
    down = ((torch.maximum(drop / 0.25, size(lean[0])) - 1) / 0.05).sigmoid()
    yield fault("reference", -frames.least(-down)[None], unit=0.05)
