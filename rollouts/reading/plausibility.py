"""Checks that a reference can be a G1's motion. Each refuses on clear evidence, and returns notes on less."""

import numpy as np

from rollouts.errors import HumanScoreError
from rollouts.g1 import JOINTS
from rollouts.geometry import Array
from rollouts.reading.evidence import FLAT, Figure, Stance

_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
_QUARTER_TURN = np.array([[1, -1, 0, 0], [1, 1, 0, 0], [0, 0, 1, -1], [0, 0, 1, 1]]) / np.sqrt(2)


def check_units(root: Array, joints: Array) -> None:
    if abs((length := np.median(np.linalg.norm(root[:, 3:], axis=1))) - 1) > 0.1:
        raise HumanScoreError(
            f"its quaternions have a length of about {length:.2f}, not 1. A pose must be the root's position "
            "(3), its unit quaternion (4), and then the joints."
        )
    if (angle := np.median(np.abs(joints).max(axis=1))) > 2 * np.pi:
        raise HumanScoreError(
            f"its joint angles reach {angle:.0f}, so they look like degrees. Convert them to radians."
        )
    height = np.abs(root[:, 2])
    if height.min() > 5 or np.median(height) > 25:
        raise HumanScoreError(
            f"its root's height is about {np.median(height):.0f}, so positions look like millimetres or "
            "centimetres, or y is up. Convert them to metres, with z up."
        )


def check_up_axis(figure: Figure, roots: list[Array], stances: list[Stance]) -> list[str]:
    """Whether the robot stands on the plane y = 0, under any of these readings of its root."""
    upright, resting = max(s.upright for s in stances), max(s.resting for s in stances)
    if roots[0][:, 1].min() < 0.03 or roots[0][:, 1].max() > 1.5 or min(upright, resting) > 0.75:
        return []

    def on_floor(quats: list[Array]) -> list[Stance]:
        turned = (figure.stance(np.hstack([roots[0][:, :3] @ _TO_Z_UP.T, quat])) for quat in quats)
        return [stance for stance in turned if stance.resting > 0.75 and stance.clearance.min() > -0.15]

    # Exporters turn the world alone, or the body's own axes too. A few turn only the positions.
    quats = [root[:, 3:] for root in roots]
    fits = on_floor(
        [q @ _QUARTER_TURN.T for q in quats] + [q[:, [0, 1, 3, 2]] * [1, 1, -1, 1] for q in quats]
    )
    if any(stance.upright > upright + 0.25 for stance in fits):
        raise HumanScoreError(
            "the robot stands on the plane y = 0, so the motion looks y-up. Turn it so that z is up. If it "
            "really lies on the floor with its soles against that plane, move it a metre along y."
        )
    if resting < 0.5 and (fits or on_floor(quats)):
        return ["the robot rests on the plane y = 0, and not on z = 0. Check that z is up."]
    return []


def wrong_order(cause: str) -> HumanScoreError:
    return HumanScoreError(
        f"the joint order looks wrong: {cause}. Name the joints (in a `joint_names` array or a header row), "
        "or put them in MuJoCo's order."
    )


def check_joints(figure: Figure, stance: Stance, *, named: bool) -> list[str]:
    signs = []
    if figure.excess.sum(axis=1).mean() > 0.02:
        worst = int(figure.excess.mean(axis=0).argmax())
        signs.append(f"{JOINTS[worst]} goes {figure.excess[:, worst].max():.1f} rad past the G1's range")
    if np.median(figure.overlap) > 0.015:
        signs.append("an elbow is mostly inside the torso")
    if np.median(stance.tilt) > FLAT + 0.05 and np.median(np.abs(stance.clearance)) < 0.2:
        signs.append("neither foot stands flat")
    elif np.median(stance.lean) > 0.1:
        signs.append("its weight is seldom over its feet")
    if not named and (len(signs) > 1 or (figure.excess > 0.3).mean(axis=0).max() > 0.25):
        raise wrong_order(", and ".join(signs))
    return [f"{', and '.join(signs)}. Check the joints' order and signs."] if signs else []


def check_floor(root: Array, stance: Stance) -> list[str]:
    if (height := np.median(root[:, 2])) < 0.02:
        raise HumanScoreError(
            f"its pelvis is at a height of {height:.2f} m, in or under the floor. Positions must be in the "
            "world's frame, with z up and the floor at z = 0."
        )
    if abs(clearance := np.median(stance.clearance)) < 0.2:
        return []
    return [
        f"the reference's lowest body is typically at {clearance:.2f} m, not on the floor. Check that z is "
        "up and the floor at z = 0."
    ]
