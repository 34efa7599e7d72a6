"""A tracker's attempt at one reference motion."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rollouts.g1 import FPS
from rollouts.robots import G1, Robot
from rollouts.robots.rotations import Array, rate


@dataclass(frozen=True, eq=False)
class Rollout:
    """Simulated and reference poses at 50 Hz: finite float32, frames x the `robot`'s `qpos_width`.

    `qpos` is shorter than `ref_qpos` when the rollout ended early. `signals` holds what else was recorded,
    frames x width (here the G1's): `qvel` (35), `joint_vel` (29), `foot_contact` (2, as 0 or 1),
    `foot_force` (2 or 6), `action`, `motor_target` (29), `ref_foot_contact` (2), `ref_joint_vel` (29) and
    HumanTracker's derived arrays. Those named `ref_*` are as long as the reference, the others as `qpos`.
    `source` names the recording that the motion came from. `warnings` are messages for the user from reading
    the file, each naming it; `glitch` says that the reference holds an impossible jump. `fps` is the rate
    at which the poses were recorded, before they were brought to 50 Hz. `conditions` are those under
    which `simulate` made it, such as "default setup, noise 0.1 rad".
    """

    qpos: Array
    ref_qpos: Array
    signals: Mapping[str, Array] = field(default_factory=dict)
    tracker: str = ""
    family: str = ""
    motion: str = ""
    source: str = ""
    warnings: tuple[str, ...] = ()
    glitch: bool = False
    robot: Robot = G1
    fps: float = FPS
    conditions: str = ""

    def __repr__(self) -> str:
        name = "/".join(filter(None, (self.tracker, self.family, self.motion)))
        return f"Rollout({name!r}: {self.recorded} of {self.frames} frames of {', '.join(self.arrays)})"

    @property
    def frames(self) -> int:
        """The reference's length."""
        return len(self.ref_qpos)

    @property
    def recorded(self) -> int:
        """How many of those frames were simulated."""
        return len(self.qpos)

    @property
    def arrays(self) -> dict[str, Array]:
        """Every array by name, as contiguous float32."""
        named = {"qpos": self.qpos, "ref_qpos": self.ref_qpos, **self.signals}
        return {name: np.ascontiguousarray(named[name], dtype=np.float32) for name in sorted(named)}

    @property
    def content_id(self) -> str:
        """A digest of the arrays. Names play no part in it."""
        digest = hashlib.sha256()
        for name, values in self.arrays.items():
            digest.update(f"{name}{values.shape}".encode())
            digest.update(values.data)
        return digest.hexdigest()[:32]

    @property
    def joint_vel(self) -> Array:
        """Simulated joint velocities in rad/s: as recorded, or else from the angles."""
        if "joint_vel" in self.signals:
            return self.signals["joint_vel"]
        return self.signals["qvel"][:, 6:] if "qvel" in self.signals else rate(self.qpos[:, 7:])

    @property
    def ref_joint_vel(self) -> Array:
        """Reference joint velocities in rad/s: as recorded, or else from the angles."""
        return (
            self.signals["ref_joint_vel"] if "ref_joint_vel" in self.signals else rate(self.ref_qpos[:, 7:])
        )

    def window(self, start: int, end: int) -> "Rollout":
        """Frames `start` to `end`, of which some or all may not have been simulated.

        Past its own end the reference holds its last pose, so that a file which stops at a fall can be
        set beside one that covers the whole motion.
        """
        held = np.minimum(np.arange(start, end), self.frames - 1)
        signals = {
            name: values[held] if name.startswith("ref_") else values[start:end]
            for name, values in self.signals.items()
        }
        return replace(self, qpos=self.qpos[start:end], ref_qpos=self.ref_qpos[held], signals=signals)
