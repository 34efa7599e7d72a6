"""Walking, turning and everyday bends."""

from demo_motions.arms import BENT, FORWARD, HANGING, OVERHEAD
from demo_motions.upright import Upright


def walk_forward() -> Upright:
    motion = Upright()
    motion.posture(0.7, 0.742, lean=0.06)
    motion.walk(0.5, 8, 0.52, (0.3, 0, 0), lift=0.08)
    return motion


def walk_backward() -> Upright:
    motion = Upright()
    motion.posture(0.7, 0.755, lean=0.1)
    motion.walk(0.6, 7, 0.56, (-0.2, 0, 0), swing=HANGING._replace(elbow=0.7), first="right")
    return motion


def walk_a_curve() -> Upright:
    motion = Upright()
    motion.posture(0.7, 0.748, lean=0.05, twist=-0.15)
    motion.walk(0.45, 9, 0.47, (0.23, 0, -0.22), swing=HANGING._replace(roll=0.33), first="right")
    return motion


def side_steps() -> Upright:
    motion = Upright()
    motion.posture(0.5, 0.75)
    motion.gesture(0.8, BENT, BENT)
    for index in range(4):
        time, across = 0.5 + 1.05 * index, 0.22 * (index + 1)
        motion.step("left", time, time + 0.4, [0, across + 0.11, 0])
        motion.step("right", time + 0.53, time + 0.92, [0, across - 0.11, 0])
    motion.weigh(4.8, "left", "right")
    return motion


def turn_around() -> Upright:
    motion = Upright()
    motion.posture(0.8, 0.76, twist=0.45)
    motion.walk(0.7, 7, 0.54, (0.02, 0, 0.5))
    motion.posture(3.2, 0.76, twist=0.25)
    motion.posture(4.4)
    return motion


def squats() -> Upright:
    motion = Upright(half_stance=0.14)
    for time, height in ((0.3, 0.58), (2.6, 0.52)):
        motion.posture(time)
        motion.gesture(time, HANGING, HANGING)
        motion.posture(time + 1.1, height, lean=0.6)
        motion.gesture(time + 1.1, *[FORWARD._replace(pitch=-1.7)] * 2)
    motion.posture(4.8)
    motion.gesture(4.8, HANGING, HANGING)
    return motion


def stretch() -> Upright:
    motion = Upright(half_stance=0.16)
    motion.posture(0, 0.76)
    motion.gesture(1.1, OVERHEAD, OVERHEAD)
    motion.posture(1.1, 0.765, lean=-0.08)
    motion.posture(2.0, 0.745, bend=0.4)
    motion.posture(3.2, 0.745, bend=-0.4)
    motion.gesture(3.7)
    motion.posture(4.1, 0.76)
    motion.gesture(4.9, HANGING, HANGING)
    return motion


MOTIONS = (walk_forward, walk_backward, walk_a_curve, side_steps, turn_around, squats, stretch)
