"""A humanoid's description, worked out from the tree and the geometry of its MJCF. Names play no part."""

import re
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from rollouts.g1 import SIDES
from rollouts.robots.loading import BUILT_IN, load_robot
from rollouts.robots.mjcf import bare_model, bodies_under, compile_robot, geoms_under, joint_names, read_mjcf
from rollouts.robots.model_files import model_digest, model_name
from rollouts.robots.robot import KEYPOINT_PARTS, ORIGIN, Point, Robot
from rollouts.robots.rotations import Array
from rollouts.robots.shapes import sole_geoms, world_spheres
from rollouts.utils.errors import HumanScoreError

_REFLECT = np.array([1.0, -1, 1])
_OFF_CENTRE = 0.025
"""As a share of the height: a limb's centre of mass lies further than this from the middle plane."""
_ELBOW_ALONG_ARM = 0.47


def infer_robot(path: Path) -> Robot:
    """The robot of an MJCF. Another model of a built-in robot keeps that robot's name and description."""
    spec = read_mjcf(path)
    model = compile_robot(spec)
    digest = model_digest(path, spec)
    for known in map(load_robot, BUILT_IN):
        if joint_names(spec) == known.joints and _same_legs(model, known):
            return replace(known, mjcf=path, model_digest=digest)
    body = _Anatomy(model, path)
    opposite, signs = body.mirror_map()
    keypoints = [body.keypoints[part] for part in KEYPOINT_PARTS]
    return Robot(
        name=_name(path, model.njnt - 1),
        mjcf=path,
        joints=joint_names(spec),
        joint_groups=tuple(body.groups[1:]),
        opposite_joint=opposite,
        mirror_sign=signs,
        keypoints=tuple(model.body(carrier).name for carrier, _ in keypoints),
        keypoint_offsets=tuple(offset for _, offset in keypoints),
        feet=tuple(model.body(foot).name for foot in body.feet),
        sole_centres=tuple(map(body.sole_centre, body.feet)),
        height=round(body.height, 3),
        mass=round(float(model.body_subtreemass[body.root]), 2),
        model_digest=digest,
    )


def _name(path: Path, joints: int) -> str:
    words = re.findall(r"[^\W_]+", model_name(path).lower())
    name = "_".join(word for word in words if word != "scene") or "robot"
    return f"{name}_{joints}dof" if name in BUILT_IN else name


def _same_legs(model: mujoco.MjModel, known: Robot) -> bool:
    """Makers give the same names to the joints of robots of different sizes."""

    def ankle(each: mujoco.MjModel) -> Array:
        return _upright(each).body(known.feet[0]).xpos

    bodies = {model.body(index).name for index in range(model.nbody)}
    return bodies >= {*known.keypoints} and np.allclose(ankle(model), ankle(bare_model(known)), atol=0.03)


def _upright(model: mujoco.MjModel) -> mujoco.MjData:
    """The model's default pose, with the root's frame as the world's."""
    data = mujoco.MjData(model)
    data.qpos[:7] = [0, 0, 0, 1, 0, 0, 0]
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    return data


class _Anatomy:
    """The parts of a model. Bodies and joints are MuJoCo's ids; a body includes what is welded to it."""

    def __init__(self, model: mujoco.MjModel, path: Path) -> None:
        self.model, self.data = model, _upright(model)
        self.root = int(model.jnt_bodyid[0])
        bottom, top = _vertical_extent(world_spheres(model, self.data, geoms_under(model, self.root)))
        self.height = top - bottom
        self.groups = ["other"] * model.njnt
        self.keypoints: dict[str, tuple[int, Point]] = {"root": (self.root, ORIGIN)}
        limbs = self._limbs(self.root)
        sides = [[limb for limb in limbs if sign * self.data.subtree_com[limb, 1] > 0] for sign in (1, -1)]
        legs = [min(side, key=self._reach_down) for side in sides if side]
        if len(legs) < 2 or max(map(self._reach_down, legs)) > min(bottom + 0.1 * self.height, 0):
            raise HumanScoreError(
                f"{path}: found no pair of legs. In its default pose a humanoid stands, with its root "
                "body's x axis forward and its z axis up, and has geoms on its feet."
            )
        self.feet = [self._leg(leg, side) for leg, side in zip(legs, SIDES, strict=True)]
        others = [[limb for limb in side if limb not in legs] for side in sides]
        arms = [max(side, key=self._mass) for side in others] if all(others) else []
        torso = self._parent(arms[0]) if arms else self.root
        self.keypoints["torso"] = (torso, ORIGIN)
        for arm, side in zip(arms, SIDES, strict=False):
            self._arm(arm, side)
        for part in KEYPOINT_PARTS:  # A robot without arms has their keypoints on its torso.
            self.keypoints.setdefault(part, (torso, ORIGIN))
        waist = {body for limb in (*legs, *arms) for body in self._path(self.root, limb)[1:-1]}
        for joint in self._joints(sorted(waist)):
            self.groups[joint] = "waist"
        for neck in self._children(torso):
            if neck not in (*waist, *limbs) and self.data.subtree_com[neck, 2] > self.data.xpos[torso, 2]:
                self._assign(neck, "head")

    def sole_centre(self, foot: int) -> Point:
        (geoms,) = sole_geoms(self.model, [self.model.body(foot).name])
        spheres = world_spheres(self.model, self.data, geoms)
        bottom, _ = _vertical_extent(spheres)
        sole = spheres[spheres[:, 2] - spheres[:, 3] < bottom + 0.01 * self.height, :2]
        return self._within(foot, np.r_[(sole.min(axis=0) + sole.max(axis=0)) / 2, bottom])

    def mirror_map(self) -> tuple[tuple[int, ...], tuple[float, ...]]:
        """Each joint's counterpart lies where its reflection does. One that has none is left as it is."""
        anchors, axes = self.data.xanchor[1:] / self.height, self.data.xaxis[1:]
        alike = (axes * _REFLECT) @ axes.T
        depth = np.array([len(self._path(self.root, body)) for body in self.model.jnt_bodyid[1:]])
        parts = np.array([group.split("_")[-1] for group in self.groups[1:]])
        cost = np.linalg.norm(anchors[:, None] * _REFLECT - anchors, axis=-1) + 1 - np.abs(alike)
        cost += 0.01 * np.abs(depth[:, None] - depth) + (parts[:, None] != parts)
        best, own = cost.argmin(axis=1), np.arange(len(cost))
        matched = (best[best] == own) & (cost[own, best] < 0.15)
        # The axis of a turn reverses in a mirror, and that of a slide does not.
        turns = np.where(self.model.jnt_type[1:] == mujoco.mjtJoint.mjJNT_SLIDE, 1.0, -1.0)
        signs = np.where(matched, turns * np.sign(alike[own, best]), 1.0)
        return tuple(np.where(matched, best, own).tolist()), tuple(signs.tolist())

    def _leg(self, top: int, side: str) -> int:
        """Name the leg's joints and keypoints, and return its foot."""
        ends = [body for body in self._moving(top) if not self._children(body)]
        joints = self._joints(self._path(top, min(ends, key=self._reach_down)))
        anchors, sole = self.data.xanchor[joints], self._reach_down(top)
        above_sole = (anchors[:, 2] - sole) / (anchors[0, 2] - sole)
        knee = int(np.argmin(np.abs(above_sole - 0.5) + 0.3 * (1 - np.abs(self.data.xaxis[joints, 1]))))
        ankles = [joint for joint, up in zip(joints, above_sole, strict=True) if up < above_sole[knee] / 2]
        ahead = self.data.xanchor[ankles, 0] - self.data.xanchor[ankles[:1], 0]  # Toes are well ahead.
        ankle = [joints[-1], *np.compress(ahead < 0.04 * self.height, ankles).tolist()][-1]
        self._assign(top, f"{side}_leg")
        for joint in ankles:
            self._assign(self.model.jnt_bodyid[joint], f"{side}_ankle")
        chosen = {"hip": joints[knee > 1], "knee": joints[knee], "ankle": ankle}
        self.keypoints |= {f"{side}_{part}": self._at(joint) for part, joint in chosen.items()}
        return int(self.model.jnt_bodyid[ankle])

    def _arm(self, top: int, side: str) -> None:
        hand = top
        while (children := self._children(hand)) and not self._are_fingers(children):
            hand = max(children, key=self._mass)
        joints = self._joints(self._path(top, hand))
        anchors = self.data.xanchor[joints]
        welded = np.flatnonzero(self.model.body_weldid[self.model.geom_bodyid] == hand)
        surface = np.vstack([world_spheres(self.model, self.data, welded)[:, :3], anchors[-1]])
        reach = np.linalg.norm(surface - anchors[max(len(joints) - 3, 0)], axis=1)
        far = surface[reach >= reach.max() - 0.015 * self.height]
        tip = (far.min(axis=0) + far.max(axis=0)) / 2
        along = np.r_[0, np.linalg.norm(np.diff([*anchors, tip], axis=0), axis=1).cumsum()]
        to_tip = np.linalg.norm(tip - anchors, axis=1)
        twist = np.abs(((tip - anchors) * self.data.xaxis[joints]).sum(axis=1)) / (to_tip + 1e-9)
        elbow = int(np.argmin(np.abs(along[:-1] / (along[-1] + 1e-9) - _ELBOW_ALONG_ARM) + 0.2 * twist))
        self._assign(top, f"{side}_arm")
        for finger in self._children(hand):
            self._assign(finger, f"{side}_fingers")
        for joint in joints[elbow + 1 :]:
            self.groups[joint] = f"{side}_wrist"
        has_wrist = to_tip[-1] < 0.6 * to_tip[elbow]
        self.keypoints |= {
            f"{side}_shoulder": self._at(joints[elbow > 1]),
            f"{side}_elbow": self._at(joints[elbow]),
            f"{side}_wrist": self._at(joints[-1]) if has_wrist else (hand, self._within(hand, tip)),
        }

    def _are_fingers(self, children: list[int]) -> bool:
        """An arm goes on in one heavy branch. Fingers are several of a like weight, or slide."""
        masses = sorted(map(self._mass, children))
        slides = self.model.jnt_type[self._joints(children)] == mujoco.mjtJoint.mjJNT_SLIDE
        return slides.all() or (len(masses) > 1 and masses[-2] > 0.25 * masses[-1])

    def _limbs(self, central: int) -> list[int]:
        """The first bodies under this one that lie to one side."""
        aside = np.abs(self.data.subtree_com[:, 1]) > _OFF_CENTRE * self.height
        return [
            limb
            for body in self._children(central)
            for limb in ([body] if aside[body] else self._limbs(body))
        ]

    def _moving(self, top: int) -> list[int]:
        return [body for body in bodies_under(self.model, top) if self.model.body_jntnum[body]]

    def _parent(self, body: int) -> int:
        return int(self.model.body_weldid[self.model.body_parentid[body]])

    def _children(self, parent: int) -> list[int]:
        return [body for body in self._moving(parent) if self._parent(body) == parent]

    def _path(self, top: int, end: int) -> list[int]:
        return [top] if end == top else [*self._path(top, self._parent(end)), end]

    def _joints(self, bodies: list[int]) -> list[int]:
        return np.flatnonzero(np.isin(self.model.jnt_bodyid, bodies)).tolist()

    def _mass(self, top: int) -> float:
        return self.model.body_subtreemass[top]

    def _reach_down(self, top: int) -> float:
        return _vertical_extent(world_spheres(self.model, self.data, geoms_under(self.model, top)))[0]

    def _assign(self, top: int, group: str) -> None:
        for joint in self._joints(self._moving(top)):
            self.groups[joint] = group

    def _at(self, joint: int) -> tuple[int, Point]:
        body = int(self.model.jnt_bodyid[joint])
        return body, self._within(body, self.data.xanchor[joint])

    def _within(self, body: int, point: Array) -> Point:
        x, y, z = (
            ((point - self.data.xpos[body]) @ self.data.xmat[body].reshape(3, 3)).round(4) + 0
        ).tolist()
        return x, y, z


def _vertical_extent(spheres: Array) -> tuple[float, float]:
    heights, radii = spheres[:, 2], spheres[:, 3]
    return float((heights - radii).min(initial=np.inf)), float((heights + radii).max(initial=-np.inf))
