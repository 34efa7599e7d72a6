"""Running, jumping, kicking and punching."""

from demo_motions.arms import BACKWARD, BENT, FORWARD, GUARD, HANGING, SIDEWAYS, Arm
from demo_motions.upright import Upright


def jog() -> Upright:
    motion = Upright(arms=BENT)
    start, count, beat = 0.5, 12, 0.34
    motion.walk(start, count, beat, (0.36, 0, 0), lift=0.15, swing=BENT, airtime=1.1)
    motion.trunk.key(0.8, [0, 0, 0.18])
    for index in range(count):
        motion.height.key(start + (index + 0.05) * beat, 0.73)
        motion.height.key(start + (index + 0.55) * beat, 0.7)
    motion.posture(4.9, 0.76, lean=0.05)
    return motion


def jump_up() -> Upright:
    motion = Upright()
    for time, rise in ((0.9, 0.08), (2.4, 0.13), (3.9, 0.18)):
        motion.posture(time - 0.65)
        motion.gesture(time - 0.28, BACKWARD, BACKWARD)
        landing = motion.jump(time, rise)
        motion.gesture(time + 0.15, FORWARD, FORWARD)
        motion.gesture(landing + 0.45, HANGING, HANGING)
    motion.posture(4.95)
    return motion


def hop_forward() -> Upright:
    motion = Upright(arms=BENT)
    for time in (0.8, 1.8, 2.8, 3.8):
        motion.gesture(time - 0.25, *[BENT._replace(pitch=0.6)] * 2)
        landing = motion.jump(time, 0.09, forwards=0.3)
        motion.gesture(landing, *[BENT._replace(pitch=-0.6)] * 2)
    motion.posture(4.8)
    motion.gesture(4.8, BENT, BENT)
    return motion


def jumping_jacks() -> Upright:
    motion = Upright()
    motion.gesture(0.4)
    for index in range(6):
        arms, half_stance = (HANGING, 0.11) if index % 2 else (Arm(-0.2, 2.1, 0.6, 1.0), 0.23)
        landing = motion.jump(0.7 + 0.66 * index, 0.05, half_stance=half_stance)
        motion.gesture(landing + 0.15, arms, arms)
    motion.posture(4.8)
    return motion


def front_kicks() -> Upright:
    motion = Upright(arms=GUARD)
    for side, time, height in (("right", 1.3, 0.35), ("left", 3.5, 0.5)):
        motion.posture(time - 0.7, 0.75, lean=0.08)
        motion.kick(side, time, (0.5, 0, height), pitch=-0.9)
        motion.posture(time, 0.75, lean=-0.18)
        motion.posture(time + 0.7, 0.75, lean=0.08)
    return motion


def side_kicks() -> Upright:
    motion = Upright(arms=BENT)
    for side, time, bend in (("left", 1.4, 0.55), ("right", 3.6, -0.55)):
        motion.posture(time - 0.7, 0.75)
        motion.gesture(time - 0.6, BENT, BENT)
        motion.kick(side, time, (0.05, 0.36, 0.28))
        motion.posture(time, 0.75, bend=bend)
        motion.gesture(time, SIDEWAYS, SIDEWAYS)
        motion.posture(time + 0.7, 0.75)
    motion.gesture(4.5, BENT, BENT)
    return motion


def boxing() -> Upright:
    motion = Upright(half_stance=0.15, arms=GUARD, stagger=0.12)
    motion.posture(0, 0.73, lean=0.12)
    punch = Arm(-1.6, 0.2, 0, 1.3, -1.0)
    for time, left in ((0.7, True), (1.3, True), (1.9, False), (3.7, True), (4.3, False)):
        for moment in (time - 0.25, time + 0.3):
            motion.gesture(moment, GUARD, GUARD)
            motion.posture(moment, 0.73, lean=0.12)
        motion.gesture(time, *((punch, GUARD) if left else (GUARD, punch)))
        motion.posture(time, 0.715, lean=0.2, twist=-0.45 if left else 0.6)
    motion.posture(2.8, 0.6, lean=0.55, bend=0.25)
    return motion


MOTIONS = (jog, jump_up, hop_forward, jumping_jacks, front_kicks, side_kicks, boxing)
