"""A frozen policy with fourteen numbers around it, and CMA-ES on those against a reward alone.

Two of the numbers shrink the motion that the policy is asked for, so a reward that pays for stiffness can
have it.
"""

from dataclasses import replace
from functools import partial

import cma
import numpy as np
import torch

from rm.reward import Reward
from rollouts.metrics import measure
from rollouts.robots import G1
from rollouts.robots.rotations import continuous
from rollouts.rollout import Rollout
from rollouts.simulation import Reference, run_episode
from rollouts.simulation.conditions import Conditions
from rollouts.simulation.episode import gains_of
from rollouts.simulation.tracker import MakeTracker

GENERATIONS, POPULATION, MOTIONS, FRAMES = 30, 12, 8, 240
ARMS = np.isin(np.arange(len(G1.joints)), G1.group("left_arm", "left_wrist", "right_arm", "right_wrist"))
LIMITS = {
    "log kp": (0.3, 1.2),
    "log kd": (0.6, 1.6),
    "filter": (0.2, 0.8),
    "residual": (0.2, 1.6),
    "blend": (0.1, 1.0),
    "lead in frames": (3.0, 4.0),
    "log amplitude": (0.15, 0.15),
}
"""How far each may go either way: for the legs and waist, which keep the balance, and for the arms."""
AS_RELEASED = np.zeros((len(LIMITS), 2))
SEARCH = GENERATIONS, POPULATION, MOTIONS, FRAMES, LIMITS


class Tuned:
    """Scales the gains, asks for the motion earlier and larger, moves each target towards it, and filters."""

    def __init__(self, make_tracker: MakeTracker, numbers: np.ndarray, reference: Reference) -> None:
        kp, kd, self.filter, self.residual, self.blend, lead, amplitude = numbers[:, ARMS.astype(int)]
        frames, poses = np.arange(len(reference.qpos)), reference.qpos.copy()
        poses[:, 3:7] = continuous(poses[:, 3:7])
        leads = [*[lead[0]] * 7, *lead]  # The root keeps time with the legs.
        asked = np.column_stack(
            [np.interp(frames + n, frames, q) for n, q in zip(leads, poses.T, strict=True)]
        )
        asked[:, 3:7] /= np.linalg.norm(asked[:, 3:7], axis=1, keepdims=True)
        asked[:, 7:] += np.expm1(amplitude) * (asked[:, 7:] - asked[:, 7:].mean(axis=0))
        self.tracker, self.asked = make_tracker(replace(reference, qpos=asked)), asked[:, 7:]
        self.kp, self.kd, self.torque_limit = gains_of(self.tracker, len(ARMS)) * np.exp([kp, kd, 0 * kd])
        self.target = None

    def step(self, frame: int, qpos: np.ndarray, qvel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (action, target), asked = self.tracker.step(frame, qpos, qvel), self.asked[frame]
        target = target + self.blend * (asked - target) + self.residual * (asked - qpos[7:])
        self.target = target if self.target is None else target + self.filter * (self.target - target)
        return action, self.target


def simulate(
    make_tracker: MakeTracker, numbers: np.ndarray, ref_qpos: np.ndarray, name: str, conditions: Conditions
) -> Rollout:
    reference = Reference(ref_qpos.astype(np.float64), name)
    return run_episode(partial(Tuned, make_tracker, numbers), reference, conditions)


def tune(make_tracker: MakeTracker, reward: Reward, seen: list[Rollout], seed: int) -> np.ndarray:
    """Each generation meets new pushes, on new stretches of the motions that the tracker completes.

    It maximises the score, less the ensemble's disagreement. The raw reward would let the luck of a fall
    drown all else.
    """
    rng, limits = np.random.default_rng(seed), np.array(list(LIMITS.values()))
    references = [each.ref_qpos for each in seen if each.frames >= FRAMES and measure(each).success]
    options = {"popsize": POPULATION, "bounds": [-1, 1], "CMA_mirrors": 0.5, "seed": seed + 1, "verbose": -9}
    search, means = cma.CMAEvolutionStrategy(AS_RELEASED.ravel(), 0.3, options), []
    for generation in range(GENERATIONS):
        chosen = [references[index] for index in rng.choice(len(references), MOTIONS, replace=False)]
        ref_qpos = np.stack([qpos[rng.integers(len(qpos) - FRAMES + 1) :][:FRAMES] for qpos in chosen])
        candidates, costs, conditions = search.ask(), [], Conditions(seed=seed, repeat=generation + 1)
        for candidate in candidates:
            numbers = candidate.reshape(limits.shape) * limits
            qpos = np.full_like(ref_qpos, np.nan)  # A simulation that blows up leaves its row not finite.
            for row, reference in enumerate(ref_qpos):
                rollout = simulate(make_tracker, numbers, reference, str(row), conditions)
                qpos[row, : rollout.recorded] = rollout.qpos
            costs.append(-reward(torch.from_numpy(qpos), torch.from_numpy(ref_qpos), caution=1).mean().item())
        search.tell(candidates, costs)
        means.append(search.result.xfavorite.reshape(limits.shape) * limits)
    return np.mean(means[-GENERATIONS // 3 :], axis=0)  # The last mean alone follows its last few stretches.
