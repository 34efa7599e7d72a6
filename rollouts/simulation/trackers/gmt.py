"""GMT (zixuan417/humanoid-general-motion-tracking), as the HumanTracker benchmark runs it."""

from pathlib import Path

import numpy as np

from rollouts.g1 import FPS, JOINTS
from rollouts.robots.rotations import Array
from rollouts.simulation.attitude import roll_pitch
from rollouts.simulation.policy import load_policy
from rollouts.simulation.reference import Reference
from rollouts.simulation.trackers.g1_motors import bent_pose, motors

_DRIVEN = np.array([index for index, joint in enumerate(JOINTS) if "wrist" not in joint])
_ANGLES, _SPEEDS = _DRIVEN + 7, _DRIVEN + 6
_DEFAULT = bent_pose(hip_pitch=-0.2, knee=0.4, ankle_pitch=-0.2, shoulder_roll=0.4, elbow=1.2)[_DRIVEN]
_VELOCITY_SCALE = np.array([0 if "ankle" in JOINTS[index] else 0.05 for index in _DRIVEN])
_LOOK_AHEAD = np.array([1, *range(5, 100, 5)])
_GOAL, _ROW, _HISTORY = 30, 74, 20
_GYRO_SCALE, _ACTION_SCALE, _ACTION_LIMIT = 0.25, 0.5, 10


class Gmt:
    """Sees 20 goals of the next two seconds, its state and its last 20 states. Its wrists stay at zero."""

    kp = np.array([100, 100, 100, 150, 40, 40] * 2 + [150] * 3 + [40, 40, 40, 40, 20, 20, 20] * 2)
    kd = np.array([2, 2, 2, 4, 2, 2] * 2 + [4] * 3 + [5, 5, 5, 5, 1, 1, 1] * 2)
    torque_limit = motors().torque_limit

    def __init__(self, reference: Reference, policy: Path) -> None:
        self.policy = load_policy(policy, len(_LOOK_AHEAD) * _GOAL + (1 + _HISTORY) * _ROW, len(_DRIVEN))
        qpos, qvel = reference.qpos, reference.backward_qvel
        travel = np.einsum("fij,fi->fj", reference.root.rotation, qvel[:, :3])
        tilts = [roll_pitch(pose) for pose in qpos]
        self.goals = np.column_stack([qpos[:, 2], tilts, travel, qvel[:, 5], qpos[:, _ANGLES]])
        # Goals wrap to the motion's start. Going by seconds rounds some down a frame, as the authors' do.
        step = 1 / FPS
        seconds = (np.arange(len(qpos))[:, None] + _LOOK_AHEAD) * step % (len(qpos) * step)
        self.ahead = np.minimum((seconds / step).astype(int), len(qpos) - 1)
        self.history = np.zeros(_HISTORY * _ROW)
        self.action = np.zeros(len(_DRIVEN))

    def step(self, frame: int, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        joints = (qpos[_ANGLES] - _DEFAULT, qvel[_SPEEDS] * _VELOCITY_SCALE)
        row = np.concatenate([qvel[3:6] * _GYRO_SCALE, roll_pitch(qpos), *joints, self.action])
        self.history = np.concatenate([self.history[_ROW:], row])
        goals = self.goals.take(self.ahead[frame], axis=0).ravel()
        self.action = self.policy(np.concatenate([goals, row, self.history]))
        clipped = np.minimum(np.maximum(self.action, -_ACTION_LIMIT), _ACTION_LIMIT)
        target = np.zeros(len(JOINTS))
        target[_DRIVEN] = _DEFAULT + _ACTION_SCALE * clipped
        return self.action, target
