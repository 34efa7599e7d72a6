"""A reward for the recent past of many environments, fed one step at a time."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .features.frames import FPS, WINDOW
from .reward import FRAMES_TO_JUDGE, Reward

_ENVIRONMENTS_A_PASS = 1024


class RewardStream:
    """Keeps each environment's last `seconds` since its reset, on the reward's device.

    Poses are environments x (root position, quaternion, joints), one every 1 / `fps` s. `joint_names` is the
    order of their joints, by default the model's; joints that the model does not know are ignored. `quat` is
    `wxyz` or `xyzw`. `origins`, environments x 3, is where each floor lies in the world. It is read at every
    step, so a trainer may change it in place, and it is taken off the reference too unless `local_reference`.
    `caution` is how many standard deviations of the ensemble are charged.
    """

    @torch.inference_mode(False)  # A trainer may leave that mode, and its tensors could then not be written.
    def __init__(
        self,
        reward: Reward,
        environments: int,
        *,
        joint_names: Sequence[str] | None = None,
        origins: Tensor | None = None,
        local_reference: bool = False,
        quat: str = "wxyz",
        fps: float = FPS,
        seconds: float = 1.0,
        caution: float = 1.0,
    ) -> None:
        if quat not in ("wxyz", "xyzw"):
            raise ValueError(f"quat must be wxyz or xyzw, not {quat!r}.")
        if not (FRAMES_TO_JUDGE / FPS <= seconds <= WINDOW / FPS and 10 <= fps <= 2000):
            raise ValueError("seconds must be from 0.2 to 5, and fps from 10 to 2,000.")
        if not (environments >= 1 and caution >= 0):
            raise ValueError("environments must be at least 1, and caution at least 0.")
        if origins is not None and origins.shape != (environments, 3):
            raise ValueError(f"origins must be {environments} x 3, and is {tuple(origins.shape)}.")
        known = list(map(_plain_name, reward.joints))
        names = known if joint_names is None else list(map(_plain_name, joint_names))
        if wrong := [name for name in known if names.count(name) != 1]:
            raise ValueError(f"joint_names must hold each of the {reward.robot}'s once: {', '.join(wrong)}.")
        self.module, self.origins, self.local_reference = reward, origins, local_reference
        self.caution, self.shape = caution, (environments, 7 + len(names))
        device, self._frames, self._stride = reward.network.centre.device, round(seconds * FPS), fps / FPS
        order = [0, 1, 2, *(3 + quat.index(part) for part in "wxyz"), *(7 + names.index(n) for n in known)]
        self._order = torch.tensor(order, device=device)
        self._widths = [len(order)] * 2 + [2] * reward.reads_forces
        steps = math.ceil((self._frames - 1) * self._stride) + 1
        self._ring = torch.zeros(environments, steps, sum(self._widths), dtype=torch.float32, device=device)
        self._newest, self._steps = 0, torch.zeros(environments, dtype=torch.long, device=device)

    @torch.no_grad()
    def step(
        self, qpos: Tensor, ref_qpos: Tensor, reset: Tensor | None = None, foot_force: Tensor | None = None
    ) -> None:
        """Take in one step. `reset` is true for each environment whose poses start a new episode."""
        if not all(isinstance(each, Tensor | None) for each in (qpos, ref_qpos, reset, foot_force)):
            raise ValueError("A step takes tensors. Convert arrays with torch.as_tensor.")
        if qpos.shape != self.shape or ref_qpos.shape != self.shape:
            raise ValueError(f"Poses must be {self.shape}, not {tuple(qpos.shape)}, {tuple(ref_qpos.shape)}.")
        if self.module.reads_forces and foot_force is None:
            raise ValueError("This model reads foot_force: give each foot's in N, as environments x 2.")
        if reset is not None:
            if reset.shape != self._steps.shape or reset.dtype != torch.bool:
                raise ValueError("reset needs one boolean for each environment. For indices, use reset().")
            self._steps.masked_fill_(reset, 0)
        before = self._ring[:, self._newest].split(self._widths, dim=1)
        poses = [each.index_select(1, self._order) for each in (qpos, ref_qpos)]
        for pose, previous, local in zip(poses, before, (False, self.local_reference), strict=False):
            if self.origins is not None and not local:
                pose[:, :3] -= self.origins
            # A quaternion keeps to the sign of the one before, so that the two can be blended.
            flipped = (pose[:, 3:7] * previous[:, 3:7]).sum(dim=1, keepdim=True) < 0
            pose[:, 3:7] *= 1 - 2 * flipped.int()
        forces = [foot_force] if self.module.reads_forces and foot_force is not None else []
        self._newest = (self._newest + 1) % self._ring.shape[1]
        self._ring[:, self._newest] = torch.cat([*poses, *forces], dim=1)
        self._steps.add_(1).clamp_(max=self._ring.shape[1])

    def reset(self, environments: Tensor | Sequence[int] | slice | None = None) -> None:
        """Forget the past of these environments, by default of all. Their next step starts an episode."""
        self._steps[slice(None) if environments is None else environments] = 0

    @torch.no_grad()
    def reward(self, *, raw: bool = False) -> Tensor:
        """Each environment's HumanScore over 100, or its `raw` reward, less the charge for disagreement.

        It rises from the lowest reward over an episode's first 0.2 s, and is never negative unless `raw`. So
        ending an episode early does not pay.
        """
        found = []
        passes = zip(*(each.split(_ENVIRONMENTS_A_PASS) for each in (self._ring, self._steps)), strict=True)
        for ring, steps in passes:
            lengths = ((steps - 1) / self._stride + 1e-4).floor().long().clamp(-1, self._frames - 1) + 1
            qpos, ref_qpos, *force = self._history(ring, lengths).split(self._widths, dim=2)
            options = {"foot_force": force[0]} if force else {}
            found.append(
                self.module(qpos, ref_qpos, lengths, raw=raw, caution=self.caution, strict=True, **options)
            )
        return torch.cat(found) / (1 if raw else 100)

    def _history(self, ring: Tensor, lengths: Tensor) -> Tensor:
        """Environments x frames at 50 Hz, oldest first, each row reaching its newest step at its length."""
        (rows, steps), device = ring.shape[:2], ring.device
        ago = (lengths[:, None] - 1 - torch.arange(self._frames, device=device)).clamp(min=0) * self._stride
        first = torch.arange(rows, device=device)[:, None] * steps

        def poses(back: Tensor) -> Tensor:
            index = (first + (self._newest - back.long()) % steps).flatten()
            return ring.flatten(0, 1).index_select(0, index).unflatten(0, (rows, -1))

        if self._stride == int(self._stride):
            return poses(ago)
        return poses((ago + 1e-3).floor()).lerp(poses((ago - 1e-3).ceil()), (ago % 1).float()[..., None])


def _plain_name(joint: str) -> str:
    return joint.rpartition("/")[2].removesuffix("_joint")
