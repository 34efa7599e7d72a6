"""A rollout as the arrays that HumanTracker's released code records."""

from collections.abc import Callable, Iterable
from functools import cached_property

import mujoco
import numpy as np

from rollouts.g1 import FOOT_SITES, KEYPOINTS
from rollouts.readers.released_layout import RELEASED_KEYS, RELEASED_WIDTHS, mirror_released
from rollouts.robots import G1
from rollouts.robots.kinematics import Poses, body_poses
from rollouts.robots.mjcf import bare_model
from rollouts.robots.rotations import (
    Array,
    about_z,
    angular_velocity,
    heading,
    rate,
    root_rotation,
    up_in_root,
)
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError

__all__ = ["RELEASED_KEYS", "RELEASED_WIDTHS", "mirror_released", "released_arrays"]

_SITES = (*FOOT_SITES, "imu_in_pelvis")


def released_arrays(rollout: Rollout, keys: Iterable[str] = RELEASED_KEYS) -> dict[str, Array]:
    """These arrays as float32, simulated frames x width: as recorded, or else derived from the poses.

    `action`, `motor_target` and the six-column `foot_force` cannot be derived, and are refused by name.
    Where you can, derive from a whole rollout and cut afterwards: differences at an edge are one-sided.
    Quaternions keep their recorded signs, as the authors' scorer sees them.
    """
    keys = list(keys)
    if unknown := [key for key in keys if key not in RELEASED_WIDTHS]:
        raise HumanScoreError(f"Unknown arrays: {', '.join(unknown)}. Valid: {', '.join(RELEASED_KEYS)}.")
    G1.require(rollout.robot, "HumanTracker's layout", "This rollout")
    source = _Source(rollout)
    if missing := [key for key in keys if key not in _DERIVED and not source.has(key)]:
        name = "/".join(filter(None, (rollout.tracker, rollout.motion))) or "A rollout"
        detail = " (foot_force needs all 6 components)" * ("foot_force" in missing)
        raise HumanScoreError(
            f"{name} never recorded {', '.join(missing)}{detail}, which HumanTracker's layout needs. "
            "Make the rollouts with `humanscore simulate`, which records them, or save them in the files."
        )
    if not rollout.recorded:
        return {key: np.zeros((0, RELEASED_WIDTHS[key]), np.float32) for key in keys}
    arrays = {key: source[key][: rollout.recorded].astype(np.float32) for key in keys}
    if "foot_contact" in arrays:
        arrays["foot_contact"] = 2 * arrays["foot_contact"] - 1
    return arrays


class _Robot:
    """The poses and velocities of one robot, simulated or reference, worked out when first needed."""

    def __init__(self, qpos: Array, qvel: Array | None, joint_vel: Array) -> None:
        self.qpos = qpos.astype(np.float64)
        self.qvel = np.hstack([_root_velocity(self.qpos) if qvel is None else qvel[:, :6], joint_vel])
        self.heading = about_z(heading(self.qpos))

    @cached_property
    def poses(self) -> Poses:
        return body_poses(self.qpos)

    @cached_property
    def matrices(self) -> Array:
        """Frames x 14 x 4 x 4, in the heading frame."""
        seen = self.poses.in_heading_frame()
        matrices = np.zeros((*seen.position.shape[:2], 4, 4))
        matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = seen.rotation, seen.position, 1
        return matrices

    @cached_property
    def _velocities(self) -> tuple[Array, Array]:
        """In the world: each keypoint's `cvel`, and the linear velocity of each of `_SITES`."""
        model = bare_model()
        data = mujoco.MjData(model)
        views = (data.cvel, data.site_xpos, data.subtree_com[model.body("pelvis").id])
        cvel, sites, centre = (np.empty((len(self.qpos), *view.shape)) for view in views)
        qpos, qvel = data.qpos, data.qvel
        for frame in range(len(self.qpos)):
            qpos[:], qvel[:] = self.qpos[frame], self.qvel[frame]
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_comVel(model, data)
            cvel[frame], sites[frame], centre[frame] = views
        ids = [model.site(name).id for name in _SITES]
        carrier = cvel[:, model.site_bodyid[ids]]
        linear = carrier[..., 3:] + np.cross(carrier[..., :3], sites[:, ids] - centre[:, None])
        return cvel[:, [model.body(name).id for name in KEYPOINTS]], linear

    @cached_property
    def twists(self) -> Array:
        """Frames x 84: `cvel` in the heading frame."""
        return (self._velocities[0].reshape(len(self.qpos), -1, 3) @ self.heading).reshape(len(self.qpos), -1)

    @property
    def foot_vel(self) -> Array:
        return self._velocities[1][:, :2]

    @property
    def velocimeter(self) -> Array:
        """Frames x 1 x 3, in the world."""
        return self._velocities[1][:, 2:]

    @property
    def planar_vel(self) -> Array:
        """The root's forward and sideways speed, and its rate of turn."""
        turning = (up_in_root(self.qpos) * self.qvel[:, 3:6]).sum(axis=1, keepdims=True)
        return np.hstack([(self.qvel[:, None, :3] @ self.heading)[:, 0, :2], turning])


def _root_velocity(qpos: Array) -> Array:
    """Frames x 6 as in `qvel`, by central differences: linear in the world, angular in the root's frame."""
    arriving = angular_velocity(root_rotation(qpos), ahead=0)
    return np.hstack([rate(qpos[:, :3]), (arriving + np.vstack([arriving[1:], arriving[-1:]])) / 2])


class _Source:
    """A rollout's arrays by key, each derived at most once."""

    def __init__(self, rollout: Rollout) -> None:
        self.rollout = rollout
        self.derived: dict[str, Array] = {}
        self.next = np.minimum(np.arange(rollout.recorded) + 1, rollout.frames - 1)

    def has(self, key: str) -> bool:
        return key in self.rollout.signals and self.rollout.signals[key].shape[1] >= RELEASED_WIDTHS[key]

    def __getitem__(self, key: str) -> Array:
        if self.has(key):
            return self.rollout.signals[key][:, : RELEASED_WIDTHS[key]]
        if key not in self.derived:
            self.derived[key] = _DERIVED[key](self).reshape(-1, RELEASED_WIDTHS[key])
        return self.derived[key]

    @cached_property
    def robot(self) -> _Robot:
        return _Robot(self.rollout.qpos, self.rollout.signals.get("qvel"), self.rollout.joint_vel)

    @cached_property
    def reference(self) -> _Robot:
        return _Robot(self.rollout.ref_qpos, None, self.rollout.ref_joint_vel)


def _seen_from(poses: Array, others: Array) -> Array:
    """The inverse of each 4 x 4 pose times the other."""
    inverse = np.zeros_like(poses)
    inverse[..., :3, :3], inverse[..., 3, 3] = poses[..., :3, :3].swapaxes(-1, -2), 1
    inverse[..., :3, 3:] = -inverse[..., :3, :3] @ poses[..., :3, 3:]
    return inverse @ others


_DERIVED: dict[str, Callable[[_Source], Array]] = {
    "ref_pose": lambda s: s.rollout.ref_qpos[:, :7],
    "ref_root_navi_vel": lambda s: s.reference.planar_vel,
    "ref_joint_pos": lambda s: s.rollout.ref_qpos[:, 7:],
    "ref_joint_vel": lambda s: s.rollout.ref_joint_vel,
    "ref_foot_contact": lambda s: s.reference.poses.contact,
    "sensor_pose": lambda s: s.rollout.qpos[:, :7],
    "imu_pose": lambda s: s.rollout.qpos[:, :7],
    "joint_pos": lambda s: s.rollout.qpos[:, 7:],
    "joint_vel": lambda s: s.rollout.joint_vel,
    "foot_contact": lambda s: s.robot.poses.contact,
    "foot_vel": lambda s: s.robot.foot_vel,
    "foot_acc": lambda s: rate(s["foot_vel"]),
    "linvel_pelvis": lambda s: s.robot.velocimeter @ s.robot.poses.rotation[:, 0],
    "root_navi_vel": lambda s: np.hstack([s["acu_root2gv_ang_vel"], s["acu_root2gv_lin_vel"]]),
    "acu_root2gv_lin_vel": lambda s: s.robot.velocimeter @ s.robot.heading,
    "acu_root2gv_ang_vel": lambda s: s.robot.twists[:, :3],
    "acu_kpt2gv_pose": lambda s: s.robot.matrices,
    "acu_kpt_cvel_in_gv": lambda s: s.robot.twists,
    "next_ref2acu_gv_vel": lambda s: s["ref_root_navi_vel"][s.next] - s["root_navi_vel"][:, [3, 4, 2]],
    "next_ref2acu_kpt_pose": lambda s: _seen_from(s.robot.matrices, s.reference.matrices[s.next]),
    "next_ref2acu_kpt_cvel": lambda s: s.reference.twists[s.next] - s["acu_kpt_cvel_in_gv"],
}
