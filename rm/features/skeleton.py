"""A robot's kinematic tree, reduced to the plain numbers that the torch kinematics need."""

from functools import lru_cache
from typing import Any

import numpy as np

from rm.features.kinematics import Skeleton
from rollouts.g1 import SIDES
from rollouts.robots import KEYPOINT_PARTS, Robot
from rollouts.robots.rotations import Array
from rollouts.robots.tree import kinematic_tree

_LIMB_ENDS = ("knee", "ankle", "elbow", "wrist")
_LIMB_GROUPS = ("leg", "ankle", "arm", "wrist")


@lru_cache(maxsize=8)
def skeleton_of(robot: Robot) -> Skeleton:
    """The robot's skeleton, without the links that move no keypoint and no foot, such as fingers."""
    tree = kinematic_tree(robot)
    parents, carriers = tree.joints.link.tolist(), [*tree.keypoints.link.tolist(), *tree.feet.link.tolist()]
    needed, at_zero = {0, *carriers}, [np.eye(4)]
    for joint in reversed(range(len(parents))):
        needed |= {parents[joint]} if joint + 1 in needed else set()
    for parent, pose in zip(parents, tree.joints.pose, strict=True):
        at_zero.append(at_zero[parent] @ pose)
    frame = {link: index for index, link in enumerate(sorted(needed))}
    links = [
        (frame[parent], joint, _rounded(pose[:3, 3] / robot.scale), _rounded(pose[:3, :3].T))
        for joint, (parent, pose) in enumerate(zip(parents, tree.joints.pose, strict=True))
        if joint + 1 in needed
    ]
    places = np.concatenate([tree.keypoints.pose, tree.feet.pose])[:, :3, 3] / robot.scale
    torso = carriers[KEYPOINT_PARTS.index("torso")]
    limbs = [robot.group(f"{side}_{group}") for side in SIDES for group in _LIMB_GROUPS]
    return Skeleton(
        robot.name,
        robot.scale,
        list(robot.joints),
        links,
        slides=np.flatnonzero(tree.slides).tolist(),
        points=[(frame[link], _rounded(place)) for link, place in zip(carriers, places, strict=True)],
        # With every joint at zero the torso's axes are the root's, however its model turns that body.
        torso=(frame[torso], _rounded(at_zero[torso][:3, :3])),
        ends=[[KEYPOINT_PARTS.index(f"{side}_{end}") for end in _LIMB_ENDS] for side in SIDES],
        parts=[list(range(len(robot.joints))), robot.group("waist"), *limbs],
    )


def _rounded(values: Array) -> Any:
    """So that a weight of 0 or 1 is exactly that."""
    return values.round(9).tolist()
