"""Any policy that describes itself: BeyondMimic's, mjlab's, Unitree's and wbc's."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rollouts.robots.mjcf import bare_model
from rollouts.robots.rotations import Array
from rollouts.simulation.exported.description import describe, joint_indices, lacking
from rollouts.simulation.exported.motion import other_motion_warning
from rollouts.simulation.exported.terms import TERMS, State, Term
from rollouts.simulation.history import History
from rollouts.simulation.policy import load_policy
from rollouts.simulation.reference import Reference
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import some


class Exported:
    """Builds each observation from the terms that the policy names. Keywords override its description.

    Joints that the policy does not drive are held at zero, with its median gains.
    """

    def __init__(
        self, reference: Reference, policy: Path, terms: Mapping[str, Term] | None = None, /, **overrides: Any
    ) -> None:
        self.path, self.reference = policy, reference
        self.description = described = describe(policy, reference.robot, overrides)
        self.joints = joint_indices(policy, described, reference.robot)
        self.kp, self.kd = (
            self._per_joint(described.joint_stiffness),
            self._per_joint(described.joint_damping),
        )
        self.torque_limit = self._per_joint(described.torque_limit) if described.torque_limit else np.inf
        self.state = State(reference, self.joints, np.array(described.default_joint_pos), self._anchor_name)
        self.anchor = ""
        self._lay_out(TERMS | dict(terms or {}))
        residual = described.action_mode == "reference_residual"
        offset = self.state.ref_joint_pos if residual else described.action_offset or self.state.default
        self.offset = np.broadcast_to(offset, self.state.ref_joint_pos.shape)
        self.scale = np.array(described.action_scale)
        self.limits = np.transpose(described.action_clip) if described.action_clip else None

    def step(self, frame: int, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        state = self.state
        state.frame, state.qpos, state.qvel = frame, qpos, qvel
        state.action = action = self.policy(self.observe())
        driven = self.offset[frame] + self.scale * action
        target = np.zeros(len(self.kp))
        target[self.joints] = driven if self.limits is None else driven.clip(*self.limits)
        return action, target

    def observe(self) -> Array:
        """The policy's input: each term is clipped, then scaled, and then enters its history."""
        state = self.state
        row = np.concatenate([term(state) for term in self.terms])
        if self.clips is not None:
            row = row.clip(*self.clips)
        if self.scales is not None:
            row = row * self.scales
        return self.history.after(row) if self.history else row

    def _lay_out(self, table: Mapping[str, Term]) -> None:
        described, names = self.description, self.description.observation_names
        if unknown := [name for name in names if name not in table]:
            raise HumanScoreError(
                f"{self.path}: unknown observation term {', '.join(unknown)}. Define it in a Python file and "
                f"add --terms FILE. The known terms are {', '.join(table)}."
            )
        self.terms = [table[name] for name in names]
        widths = [len(np.asarray(term(self.state), float)) for term in self.terms]
        lengths = np.broadcast_to(described.observation_history_lengths, len(names)).clip(1).tolist()
        self.history = History(widths, lengths, [True] * len(names)) if max(lengths) > 1 else None
        scales = [described.observation_scales.get(name, [1.0]) for name in names]
        for name, scale, width in zip(names, scales, widths, strict=True):
            if len(scale) not in (1, width):
                raise HumanScoreError(
                    f"{self.path}: the term {name} is {width} wide, with {len(scale)} scales."
                )
        scaled = np.concatenate(list(map(np.broadcast_to, scales, widths)))
        self.scales = None if (scaled == 1).all() else scaled
        clips = [described.observation_clips.get(name, (-np.inf, np.inf)) for name in names]
        self.clips = np.repeat(clips, widths, axis=0).T if described.observation_clips else None
        parts = (
            f"{name} {w}" + f" x {n}" * (n > 1) for name, w, n in zip(names, widths, lengths, strict=True)
        )
        advice = f"Its terms: {', '.join(parts)}. Check their names and history lengths."
        self.policy = load_policy(self.path, int(np.dot(widths, lengths)), len(self.joints), advice=advice)

    def _per_joint(self, values: list[float]) -> Array:
        row = np.full(len(self.reference.robot.joints), np.median(values))
        row[self.joints] = values
        return row

    def _anchor_name(self) -> str:
        """Only a policy whose terms use the anchor has to name one."""
        if not self.anchor:
            name, model = self.description.anchor_body_name, bare_model(self.reference.robot)
            if not name:
                raise HumanScoreError(lacking(self.path, "anchor_body_name"))
            if name not in (model.body(index).name for index in range(model.nbody)):
                raise HumanScoreError(
                    f"{self.path}: anchor_body_name is {name}, which the robot does not have."
                )
            self.anchor = name
        return self.anchor

    @property
    def warnings(self) -> list[str]:
        notes = []
        if held := np.delete(self.reference.robot.joints, self.joints).tolist():
            notes.append(f"{self.path} does not drive {some(held)}. They are held at zero.")
        if warning := other_motion_warning(self.path, self.state, self.description.observation_names):
            notes.append(warning)
        return notes
