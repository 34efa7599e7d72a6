"""Kneeling, sitting, lying and getting up."""

from dataclasses import replace

from demo_motions.arms import BENT, FORWARD, HOLDING, OVERHEAD, SIDEWAYS, Arm
from demo_motions.floorwork import Floorwork, Pose

_PROPPED = Arm(0.9, 0.35, 0, 1.2)
_ON_FLOOR = Arm(-1.5, 0.2, 0, 0.9, 0, -0.4)
_AT_SIDES = Arm(0.2, 0.4, 0, 1.4)

STAND = Pose("foot", 0, (-0.2, 0.4, -0.2))
SQUAT = Pose("foot", 0.7, (-2.1, 2.2, -0.8), arm=FORWARD, waist=0.3)
SPLIT = Pose("left_foot right_toe", 0.15, (-0.85, 0.8, -0.1), (0.3, 0.5, -0.35), arm=BENT)
HALF_KNEEL = Pose("left_foot right_toe right_knee", 0.1, (-1.6, 1.7, -0.2), (-0.05, 1.8, -0.5), arm=HOLDING)
KNEEL = Pose("knee toe", 0, (-0.1, 1.95, -0.5))
ALL_FOURS = Pose("knee toe hand", 1.15, (-1.4, 2.1, -0.5), arm=_ON_FLOOR, waist=0.25)
SIT = Pose("seat heel", -0.15, (-1.6, 0.35, 0.1), arm=HOLDING, waist=0.25)
SIT_PROPPED = Pose("seat foot hand", -0.6, (-1.8, 1.9, 0.45), arm=_PROPPED, waist=0.2)
# The back is arched, since a pelvis that faces straight up has no heading for `released` to use.
LIE = Pose("seat back heel", -1.2, (-0.45, 0.2, 0.2), arm=_AT_SIDES, waist=-0.38)
LIE_KNEES_UP = replace(LIE, touching="seat back foot", left=(-1.2, 1.9, 0.5))


def kneel_on_one_knee() -> Floorwork:
    on_left = replace(STAND, touching="left_foot", right=(-0.2, 0.45, -0.2))
    reaching = replace(on_left, pitch=0.2, left=(-0.6, 0.7, -0.3), right=(-0.1, 1.1, -0.3), arm=BENT)
    bowed = replace(HALF_KNEEL, waist=0.4, right_arm=Arm(-0.5, 0.1, -0.9, -0.3))
    return Floorwork({0: STAND, 0.7: on_left, 1.05: reaching, 1.5: SPLIT, 3.1: HALF_KNEEL, 4.3: bowed})


def rise_from_one_knee() -> Floorwork:
    kneeling = Pose("right_foot left_toe left_knee", 0.1, (-0.05, 1.8, -0.5), (-1.6, 1.7, -0.2))
    leaning = replace(kneeling, pitch=0.45, left=(-0.3, 1.7, -0.5), right=(-2.0, 2.0, -0.45), arm=HOLDING)
    split = Pose("right_foot left_toe", 0.3, (0.2, 0.5, -0.35), (-1.0, 0.9, -0.2))
    swinging = Pose("right_foot", 0.15, (-0.4, 1.1, -0.4), (-0.5, 0.6, -0.25))
    return Floorwork({0: kneeling, 0.4: kneeling, 1.3: leaning, 2.8: split, 3.4: swinging, 3.9: STAND})


def kneel_to_all_fours() -> Floorwork:
    on_heels = Pose("knee toe", 0.35, (-1.2, 2.7, -0.5), arm=HOLDING)
    tipping = Pose("knee toe", 1.0, (-1.7, 2.55, -0.5), arm=_ON_FLOOR, waist=0.2)
    pointing = replace(ALL_FOURS, touching="knee toe left_hand", right_arm=OVERHEAD._replace(pitch=-2.2))
    return Floorwork({0: KNEEL, 1.2: on_heels, 2.2: tipping, 3.0: ALL_FOURS, 3.4: ALL_FOURS, 4.5: pointing})


def sit_and_reach() -> Floorwork:
    toes = replace(SIT, pitch=0.25, left=(-2.0, 0.35, 0.1), arm=FORWARD._replace(pitch=-1.8), waist=0.45)
    open_arms = replace(SIT, arm=SIDEWAYS, twist=0.5)
    return Floorwork({0: SIT, 1.3: toes, 2.5: open_arms, 3.7: replace(open_arms, twist=-0.5), 4.8: SIT})


def lie_down() -> Floorwork:
    reclined = Pose("seat foot", -0.95, (-1.45, 1.9, 0.5), arm=Arm(0.8, 0.45, 0, 0.3), waist=0.1)
    one_leg = replace(LIE_KNEES_UP, touching="seat back left_foot", right=(-0.7, 0.3, 0.2))
    return Floorwork(
        {0: SIT_PROPPED, 0.5: SIT_PROPPED, 1.7: reclined, 2.7: LIE_KNEES_UP, 3.7: one_leg, 4.7: LIE}
    )


def lying_leg_raises() -> Floorwork:
    lying, raised = replace(LIE, arm=SIDEWAYS._replace(roll=0.9)), (-1.4, 0.3, 0.1)
    left = replace(lying, touching="seat back right_heel", left=raised, right=LIE.left)
    right = replace(lying, touching="seat back left_heel", right=raised)
    return Floorwork({0: lying, 0.3: lying, 1.4: left, 2.5: lying, 3.6: right, 4.7: lying})


def get_up_from_all_fours() -> Floorwork:
    crouched = Pose("toe hand", 1.25, (-2.2, 2.3, -0.8), arm=_ON_FLOOR, waist=0.3)
    heels_down = Pose("foot", 1.0, (-2.4, 2.25, -0.85), arm=_ON_FLOOR, waist=0.4)
    start = replace(ALL_FOURS, left=(-1.9, 2.45, -0.7))
    return Floorwork({0: start, 0.4: start, 1.4: crouched, 2.3: heels_down, 2.9: SQUAT, 4.4: STAND})


MOTIONS = (
    kneel_on_one_knee,
    rise_from_one_knee,
    kneel_to_all_fours,
    sit_and_reach,
    lie_down,
    lying_leg_raises,
    get_up_from_all_fours,
)
