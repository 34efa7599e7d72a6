"""One tracker on one reference, from its first frame to its last."""

import math
import reprlib
import sys
import zlib
from collections.abc import Mapping

import numpy as np

from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.simulation.conditions import IDEAL, SETUPS, Conditions
from rollouts.simulation.generators import seed_globals
from rollouts.simulation.reference import Reference
from rollouts.simulation.tracker import MakeTracker, Tracker
from rollouts.simulation.world import World
from rollouts.utils.wording import one_or_more


def run_episode(
    make_tracker: MakeTracker,
    reference: Reference,
    conditions: Conditions = IDEAL,
    frames: int | None = None,
) -> Rollout:
    """Simulate the reference, or its first `frames`. A fall stops nothing; a divergence ends the rollout.

    Row t holds the state after step t, which is compared with reference frame t.
    """
    robot, ref_qpos = reference.robot, reference.qpos.astype(np.float32)
    first_qvel = reference.qvel[0].copy()
    disturbance = conditions.disturbance(reference.name, len(ref_qpos), len(robot.joints))
    tracker, rng = _seeded(make_tracker, reference, conditions)
    world = World(gains_of(tracker, len(robot.joints)), conditions.friction, robot, conditions.setup)
    if conditions.repeat:
        world.vary(disturbance.mass, disturbance.friction)
    first_qpos = world.shifted(ref_qpos[0], disturbance.start)
    if SETUPS[conditions.setup].from_rest:
        world.qpos[:] = [0, 0, *first_qpos[2:]]
    else:
        world.place(first_qpos, first_qvel)
    frames = min(frames or len(ref_qpos), len(ref_qpos))
    noise = rng.normal(0, conditions.noise, (frames, len(robot.joints)))
    recorded = _track(tracker, world, noise, round(conditions.delay / conditions.step_ms), disturbance.pushes)
    warnings = tuple(map(str, one_or_more(getattr(tracker, "warnings", ()))))
    qpos = recorded.pop("qpos")
    return Rollout(qpos, ref_qpos, recorded, warnings=warnings, robot=robot, conditions=conditions.describe())


def _seeded(
    make_tracker: MakeTracker, reference: Reference, conditions: Conditions
) -> tuple[Tracker, np.random.Generator]:
    """The tracker and its noise. All random numbers depend on the seed, the motion and the repeat alone."""
    had_torch = "torch" in sys.modules
    motion = zlib.crc32(reference.qpos.astype(np.float32).tobytes())
    rng = np.random.default_rng([conditions.seed, motion, conditions.repeat])
    seed_globals(rng)
    tracker = make_tracker(reference)
    if "torch" in sys.modules and not had_torch:  # The tracker has just imported it, unseeded.
        return _seeded(make_tracker, reference, conditions)
    return tracker, rng


def _track(
    tracker: Tracker, world: World, noise: Array, delay: int, pushes: Mapping[int, Array]
) -> dict[str, Array]:
    """Run a control step for each row of `noise`, with targets arriving `delay` physics steps late."""
    frames, joints = noise.shape
    qpos, qvel = np.empty((frames, len(world.qpos))), np.empty((frames, len(world.qvel)))
    qpos[0], qvel[0] = world.qpos, world.qvel
    feet = np.zeros((frames, 8))
    late_frames, late_steps = divmod(delay, world.substeps)
    targets = [world.qpos[7:].copy()] * (late_frames + 1)  # The first pose is held until a target arrives.
    actions: list[Array] = []
    for frame in range(frames):
        if frame in pushes:
            world.qvel[:2] += pushes[frame]
        action, target = _decision(tracker.step(frame, world.qpos.copy(), world.qvel.copy()), joints)
        targets.append(target + noise[frame])
        if late_steps:
            world.advance(targets[frame], late_steps)
        world.advance(targets[frame + 1], world.substeps - late_steps)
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


def gains_of(tracker: Tracker, joints: int) -> Array:
    """Rows of kp, kd and torque limit."""
    gains = np.empty((3, joints))
    given = {"kp": tracker.kp, "kd": tracker.kd, "torque_limit": getattr(tracker, "torque_limit", np.inf)}
    for row, (name, value) in enumerate(given.items()):
        values = _numbers(name, value)
        if len(values) not in (1, joints) or not np.all(values >= 0):
            raise ValueError(
                f"{name} must be one number or {joints}, and none negative, not {reprlib.repr(value)}"
            )
        gains[row] = values
    return gains


def _decision(returned: tuple[Array, Array], joints: int) -> tuple[Array, Array]:
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise ValueError(f"step must return (action, target), not {reprlib.repr(returned)}")
    action, target = _numbers("the action", returned[0]), _numbers("the target", returned[1])
    if len(target) != joints:
        raise ValueError(f"the target must have {joints} angles, not {len(target)}")
    return action.astype(np.float32), target


def _numbers(name: str, given: Array) -> Array:
    """A plain cast would turn None into NaN, and the mistake would pass for a divergence."""
    values = np.asarray(given)
    if values.dtype.kind not in "fiub" or not values.size:
        raise ValueError(f"{name} must be one or more numbers, not {reprlib.repr(given)}")
    return values.ravel()
