"""Handling things and greeting people. The things themselves are not simulated."""

from demo_motions.arms import BENT, FORWARD, HANGING, HOLDING, Arm
from demo_motions.upright import Upright


def wave() -> Upright:
    motion = Upright()
    motion.gesture(0.3)
    for index in range(8):
        motion.gesture(1.1 + 0.4 * index, right=Arm(-0.9, 1.1, 1.1, 0.55 if index % 2 else -0.35))
    motion.gesture(4.8, right=HANGING)
    motion.posture(1.2, twist=-0.2, bend=-0.08)
    motion.posture(3.8, twist=0.15, bend=-0.08)
    motion.posture(4.8)
    return motion


def carry_box() -> Upright:
    motion = Upright(arms=HOLDING)
    motion.posture(0.6, 0.755, lean=-0.04)
    motion.walk(0.5, 5, 0.55, (0.22, 0, 0.1), swing=None)
    motion.gesture(3.3)
    motion.posture(3.3, 0.755)
    motion.gesture(4.3, *[Arm(-1.0, 0.15, -0.1, 0.9)] * 2)
    motion.posture(4.3, 0.69, lean=0.4)
    motion.gesture(4.95, *[Arm(-0.7, 0.45, 0.2, 0.7)] * 2)
    motion.posture(4.95, 0.73, lean=0.2)
    return motion


def lift_box() -> Upright:
    motion = Upright(half_stance=0.16)
    motion.posture(0, 0.76)
    motion.posture(0.3, 0.76)
    for time, roll in ((1.6, 0.4), (2.1, 0.12)):
        motion.posture(time, 0.5, lean=1.0)
        motion.gesture(time, *[Arm(-1.2, roll, 0, 1.15)] * 2)
    motion.posture(3.5, 0.76)
    motion.gesture(3.5, HOLDING, HOLDING)
    motion.posture(4.6, 0.755, twist=0.8)
    return motion


def reach_shelf() -> Upright:
    motion = Upright()
    motion.weigh(0.2, "left", "right")
    motion.step("left", 0.5, 0.95, [0.22, 0.12, 0])
    motion.weigh(1.2, "left", "right")
    motion.gesture(0.7)
    motion.posture(0.7, 0.745)
    for time, grip in ((1.9, 0.0), (2.4, 0.6)):
        motion.gesture(time, left=Arm(-2.3, 0.2, 0, 1.2, 0, grip))
        motion.posture(time, 0.755, lean=0.1, twist=-0.3)
    motion.gesture(3.4, HOLDING, HOLDING)
    motion.posture(3.4, 0.75)
    motion.gesture(4.6, HANGING, Arm(-0.9, 0.5, 0.3, 1.0))
    motion.posture(4.6, 0.72, lean=0.3, twist=-0.5)
    return motion


def push_cart() -> Upright:
    motion = Upright(arms=BENT)
    motion.gesture(0.8, *[Arm(-0.95, 0.2, 0, 0.7, -1.2)] * 2)
    motion.posture(0.9, 0.71, lean=0.35)
    motion.walk(0.9, 6, 0.62, (0.24, 0, 0), swing=None, first="right")
    return motion


def wipe_table() -> Upright:
    motion = Upright(half_stance=0.15)
    motion.posture(0, 0.76)
    resting = Arm(-0.6, 0.3, 0, 0.9, -1.0)
    for index in range(7):
        out, time = index % 2, 0.9 + 0.55 * index
        wiping = Arm(-1.1, 0.6, 0.3, 1.0, -1.2) if out else Arm(-0.75, 0.15, -0.5, 0.4, -1.2)
        motion.gesture(time, resting, wiping)
        motion.posture(time, 0.72, lean=0.45, twist=0.35 - 0.35 * out - 0.06 * index)
    motion.gesture(4.95, HANGING, HANGING)
    motion.posture(4.95, 0.76)
    return motion


def throw_ball() -> Upright:
    motion = Upright()
    motion.gesture(0.8, HOLDING, HOLDING)
    motion.posture(0.8, 0.76)
    motion.gesture(1.9, FORWARD, Arm(-2.3, 0.8, 0.3, -0.5))
    motion.posture(1.9, 0.725, lean=-0.1, twist=-0.7)
    motion.weigh(1.2, "left", "right")
    motion.step("left", 1.55, 2.05, [0.3, 0.13, 0], lift=0.1)
    motion.weigh(2.3, "left", "right")
    motion.gesture(2.35, BENT, Arm(-1.9, 0.25, 0, 1.2))
    motion.gesture(2.8, BENT._replace(pitch=0.6), Arm(-0.8, 0.1, -0.3, 1.2))
    motion.posture(2.7, 0.71, lean=0.45, twist=0.6)
    motion.weigh(3.2, "left", "right")
    motion.step("right", 3.5, 3.95, [0.3, -0.11, 0])
    motion.weigh(4.2, "left", "right")
    motion.gesture(4.2, HANGING, HANGING)
    motion.posture(3.6, 0.72, lean=0.2)
    motion.posture(4.5, 0.76)
    return motion


MOTIONS = (wave, carry_box, lift_box, reach_shelf, push_cart, wipe_table, throw_ball)
