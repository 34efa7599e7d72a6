"""One tracker on one reference, from its first frame to its last."""

import math
import random
import reprlib
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rollouts.g1 import JOINTS, QPOS_WIDTH, QVEL_WIDTH
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.simulation.reference import Reference
from rollouts.simulation.tracker import Tracker
from rollouts.simulation.world import SUBSTEPS, TIMESTEP, World
from rollouts.utils.errors import HumanScoreError

_RANGES = {"noise": (0, 10), "delay": (0, 10_000), "friction": (0.01, 2)}
"""With less friction MuJoCo's contacts turn unstable, and with more the robot sinks into the floor."""
_STEP_MS = 1000 * TIMESTEP


@dataclass(frozen=True)
class Conditions:
    """What makes variants of one policy.

    `noise` is the standard deviation, in rad, of what is added to each motor target. `delay` is how many
    milliseconds a target takes to reach the motors. `friction` replaces the floor's coefficient.
    """

    noise: float = 0.0
    delay: float = 0.0
    friction: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not least <= value <= most:
                raise HumanScoreError(f"--{name} must be from {least} to {most:,}, not {value}.")
        if 0 < self.delay < _STEP_MS:
            raise HumanScoreError(
                f"--delay is in milliseconds, and {self.delay} is less than one physics step. "
                f"Use 0, or at least {_STEP_MS:.0f}."
            )


IDEAL = Conditions()


def run_episode(
    make_tracker: Callable[[Reference], Tracker],
    reference: Reference,
    conditions: Conditions = IDEAL,
    frames: int | None = None,
) -> Rollout:
    """Simulate the reference, or its first `frames`. A fall stops nothing; a divergence ends the rollout.

    Row t holds the state after step t, which is compared with reference frame t.
    """
    ref_qpos = reference.qpos.astype(np.float32)
    rng = _seed_everything(conditions.seed, ref_qpos)
    start = ref_qpos[0], reference.qvel[0].copy()
    tracker = make_tracker(reference)
    world = World(gains_of(tracker), conditions.friction, reference.robot)
    world.place(*start)
    frames = min(frames or len(ref_qpos), len(ref_qpos))
    noise = rng.normal(0, conditions.noise, (frames, len(JOINTS)))
    recorded = _track(tracker, world, noise, round(conditions.delay / _STEP_MS))
    return Rollout(recorded.pop("qpos"), ref_qpos, recorded)


def _track(tracker: Tracker, world: World, noise: Array, delay: int) -> dict[str, Array]:
    """Run a control step for each row of `noise`, with targets arriving `delay` physics steps late."""
    frames = len(noise)
    qpos, qvel = np.empty((frames, QPOS_WIDTH)), np.empty((frames, QVEL_WIDTH))
    qpos[0], qvel[0] = world.qpos, world.qvel
    feet = np.zeros((frames, 8))
    late_frames, late_steps = divmod(delay, SUBSTEPS)
    targets = [world.qpos[7:].copy()] * (late_frames + 1)  # The first pose is held until a target arrives.
    actions: list[Array] = []
    for frame in range(frames):
        action, target = _decision(tracker.step(frame, world.qpos.copy(), world.qvel.copy()))
        targets.append(target + noise[frame])
        if late_steps:
            world.advance(targets[frame], late_steps)
        world.advance(targets[frame + 1], SUBSTEPS - late_steps)
        if world.diverged or not math.isfinite(sum(action.tolist()) + sum(target.tolist())):
            break
        if actions and len(action) != len(actions[0]):
            raise ValueError(f"the action must keep its length of {len(actions[0])}, but has {len(action)}")
        actions.append(action)
        qpos[frame], qvel[frame], feet[frame] = world.qpos, world.qvel, world.read_feet()
    if not actions:  # A rollout needs a frame, so one that diverges at once keeps its starting state.
        actions, targets[-1] = [np.zeros_like(action)], targets[0]
    recorded = {
        "qpos": qpos,
        "qvel": qvel,
        "action": np.array(actions),
        "motor_target": np.array(targets[late_frames + 1 :]),
        "foot_contact": feet[:, [0, 4]],
        "foot_force": feet[:, [1, 2, 3, 5, 6, 7]],
    }
    return {name: values[: len(actions)].astype(np.float32) for name, values in recorded.items()}


def _seed_everything(seed: int, ref_qpos: Array) -> np.random.Generator:
    """Random numbers that depend on the seed and the motion alone, also for a tracker that draws its own."""
    rng = np.random.default_rng([seed, zlib.crc32(ref_qpos.tobytes())])
    random.seed(int(rng.integers(2**32)))
    np.random.seed(rng.integers(2**32))
    torch_seed = int(rng.integers(2**32))
    if torch := sys.modules.get("torch"):
        torch.manual_seed(torch_seed)
    return rng


def gains_of(tracker: Tracker) -> Array:
    """Rows of kp, kd and torque limit, 29 wide."""
    gains = np.empty((3, len(JOINTS)))
    given = {"kp": tracker.kp, "kd": tracker.kd, "torque_limit": getattr(tracker, "torque_limit", np.inf)}
    for row, (name, value) in enumerate(given.items()):
        values = _numbers(name, value)
        if len(values) not in (1, len(JOINTS)) or not np.all(values >= 0):
            raise ValueError(
                f"{name} must be one number or {len(JOINTS)}, and none negative, not {reprlib.repr(value)}"
            )
        gains[row] = values
    return gains


def _decision(returned: tuple[Array, Array]) -> tuple[Array, Array]:
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise ValueError(f"step must return (action, target), not {reprlib.repr(returned)}")
    action, target = _numbers("the action", returned[0]), _numbers("the target", returned[1])
    if len(target) != len(JOINTS):
        raise ValueError(f"the target must have {len(JOINTS)} angles, not {len(target)}")
    return action.astype(np.float32), target.astype(np.float64)


def _numbers(name: str, given: Array) -> Array:
    """A plain cast would turn None into NaN, and the mistake would pass for a divergence."""
    values = np.asarray(given)
    if values.dtype.kind not in "fiub" or not values.size:
        raise ValueError(f"{name} must be one or more numbers, not {reprlib.repr(given)}")
    return values.ravel()
