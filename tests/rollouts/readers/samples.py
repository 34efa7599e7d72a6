"""A generated motion, and writers for each layout that do not use the readers' own tables."""

import pickle
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rollouts.g1 import JOINTS
from rollouts.robots.kinematics import body_poses
from rollouts.robots.mjcf import bare_model
from tests.support import STANDING

NAMES = [f"{name}_joint" for name in JOINTS]
XYZW = [0, 1, 2, 4, 5, 6, 3, *range(7, 36)]
ISAAC = [
    0,
    6,
    12,
    1,
    7,
    13,
    2,
    8,
    14,
    3,
    9,
    15,
    22,
    4,
    10,
    16,
    23,
    5,
    11,
    17,
    24,
    18,
    25,
    19,
    26,
    20,
    27,
    21,
    28,
]
NO_WRISTS = [*range(19), *range(22, 26)]


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def waving(fps=50, seconds=2.0, yaw=1.2):
    """A G1 that stands, turns a little and waves: float32, frames x 36."""
    time = np.arange(round(seconds * fps) + 1)[:, None] / fps
    qpos = np.tile(STANDING, (len(time), 1))
    size = np.r_[np.full(12, 0.02), np.full(17, 0.15)]
    qpos[:, 7:] += size * np.sin(np.linspace(2, 5, 29) * time + np.arange(29))
    qpos[:, :2] = [0.3, -0.2] + 0.02 * time
    qpos[:, 3:7] = Rotation.from_euler("z", yaw + 0.1 * np.sin(time)).as_quat(scalar_first=True)
    return qpos.astype(np.float32)


def standing_still(robot):
    qpos = np.zeros((60, robot.qpos_width), np.float32)
    qpos[:, [3, 6]] = 0.8, 0.6
    qpos[:, 7:] = 0.02 * np.sin(np.arange(60)[:, None] / 10 + np.arange(len(robot.joints)))
    if robot.name == "t1":
        qpos[:, [10, 14]] += [-1.3, 1.3]  # Its arms hang down.
    qpos[:, 2] = -body_poses(qpos, robot=robot).feet[..., 2].min(axis=1)
    return qpos


def turned(qpos, axis, degrees, height):
    """The poses with the body tipped about one of its own axes, and the pelvis at `height`."""
    tipped = Rotation.from_quat(qpos[:, 3:7], scalar_first=True) * Rotation.from_euler(
        axis, degrees, degrees=True
    )
    qpos = qpos.copy()
    qpos[:, 2], qpos[:, 3:7] = height, tipped.as_quat(scalar_first=True)
    return qpos


def with_joints(qpos, columns):
    return np.hstack([qpos[:, :7], qpos[:, 7:][:, columns]])


def save(path, **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        np.savez(file, **arrays)
    return path


def save_csv(path, values, header=()):
    np.savetxt(path, values, fmt="%.9g", delimiter=",", header=",".join(header), comments="")
    return path


def save_gmr(path, qpos, fps=50, protocol=4, **more):
    fields = {"fps": fps, "root_pos": qpos[:, :3], "root_rot": qpos[:, [4, 5, 6, 3]], "dof_pos": qpos[:, 7:]}
    path.write_bytes(pickle.dumps(fields | more, protocol))
    return path


def mjlab_arrays(qpos):
    model = bare_model()
    names = tuple(model.body(index).name for index in range(1, model.nbody))
    poses = body_poses(qpos, names)
    quat = Rotation.from_matrix(poses.rotation.reshape(-1, 3, 3)).as_quat(scalar_first=True)
    arrays = {
        "joint_pos": qpos[:, 7:],
        "body_pos_w": poses.position,
        "body_quat_w": quat.reshape(len(qpos), -1, 4),
    }
    return arrays, names


def assert_same_poses(found, expected, atol=1e-5):
    assert found.shape == expected.shape
    assert found.dtype == np.float32
    found = found.copy()
    found[:, 3:7] *= np.sign((found[:, 3:7] * expected[:, 3:7]).sum(axis=1))[:, None]
    np.testing.assert_allclose(found, expected, atol=atol)
