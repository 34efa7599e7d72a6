"""Repeats, and the authors' set-up."""

from dataclasses import replace

import numpy as np
import pytest

from rollouts.files import find_rollouts, read_rollout
from rollouts.simulation import Conditions, Reference, run_episode
from rollouts.simulation.conditions import Variation
from rollouts.simulation.trackers.twist2 import Twist2
from rollouts.simulation.world import World
from tests.rollouts.simulation.test_episode import Stiff, standing, weight
from tests.support import STANDING

NONE = Variation(push=0, start=0, mass=0, friction=0)


def repeat(number=1, seed=0, friction=None, **sizes):
    return Conditions(seed=seed, friction=friction, repeat=number, variation=replace(NONE, **sizes))


def pushes_met(tracker, conditions):
    """Nothing else changes the horizontal velocity of a robot that holds still in free fall."""
    qvel = run_episode(tracker, standing(300, raised=500), conditions).signals["qvel"]
    changes = np.diff(qvel[:, :2], axis=0)
    return {int(frame): changes[frame] for frame in np.flatnonzero(np.linalg.norm(changes, axis=1) > 0.01)}


def test_every_tracker_meets_the_same_pushes_and_each_repeat_and_seed_others():
    class Drawing(Stiff):
        kp = 50

        def step(self, frame, qpos, qvel):
            return np.random.normal(size=3), self.joints[frame]

    pushes, others = (pushes_met(tracker, repeat(push=0.4)) for tracker in (Stiff, Drawing))
    assert list(pushes) == list(others)
    assert np.array(list(pushes.values())) == pytest.approx(np.array(list(others.values())), abs=1e-4)
    assert all(50 <= gap <= 150 for gap in np.diff([-1, *pushes]))
    assert len(pushes) >= 2
    assert all(0.2 <= np.linalg.norm(push) <= 0.4 for push in pushes.values())
    for other in (repeat(2, push=0.4), repeat(seed=1, push=0.4)):
        assert list(pushes_met(Stiff, other)) != list(pushes)


def test_a_repeat_varies_the_mass_that_the_feet_carry():
    shares = []
    for conditions in (repeat(number, mass=0.2) for number in (1, 2, 3)):
        forces = run_episode(Stiff, standing(), conditions).signals["foot_force"][25:, [0, 3]]
        shares.append(forces.sum(axis=1).mean() / weight())
        assert shares[-1] == pytest.approx(conditions.disturbance("", 50, 29).mass, abs=0.01)
    assert 0.8 < min(shares) < max(shares) - 0.05 < 1.15


def test_a_repeat_varies_the_friction_about_the_stated_one():
    varied = replace(repeat(friction=0.05), variation=replace(NONE, friction=0.9))
    factor = varied.disturbance("", 30, 29).friction
    slid, expected, plain = (
        run_episode(Stiff, standing(30, speed=1.0), conditions).qpos[-1, 0]
        for conditions in (varied, Conditions(friction=0.05 * factor), Conditions(friction=0.05))
    )
    assert slid == pytest.approx(expected, abs=1e-4)
    assert abs(slid - plain) > 0.003


def test_a_repeat_starts_on_the_floor_near_the_first_pose_and_within_the_joints_limits():
    class Watching(Stiff):
        def step(self, frame, qpos, qvel):
            return qpos, self.joints[frame]

    world = World(np.zeros((3, 29)))
    world.qpos[:] = first = run_episode(Watching, standing(2), repeat(start=0.6)).signals["action"][0]
    low, high = world.model.jnt_range[1:].T
    assert 0.4 < np.abs(first - STANDING)[7:].max() <= 0.6
    assert np.all((low - 1e-6 <= first[7:]) & (first[7:] <= high + 1e-6))
    assert world.clearance() == pytest.approx(0, abs=1e-5)


def test_names_are_equal_only_where_disturbances_are():
    alike = {Conditions(noise=noise, repeat=1).name_for("walk") for noise in (0, 0.1)}
    unlike = [repeat(), repeat(2), repeat(seed=1), repeat(push=1), repeat(mass=0.1), Conditions()]
    assert len(alike) == 1
    assert len({conditions.name_for("walk") for conditions in unlike}) == len(unlike)
    assert repeat(push=1).name_for("walk") == repeat(push=1.0).name_for("walk")


def test_the_released_setup_has_the_authors_step_limits_and_start():
    model = World(np.full((3, 29), 1000), setup="released").model
    assert model.opt.timestep == 0.001
    assert model.actuator_forcerange[:6, 1].tolist() == [139, 139, 88, 139, 35, 35]
    assert model.actuator_forcerange[12:22, 1].tolist() == [88, 35, 35, 25, 25, 25, 25, 25, 13.4, 13.4]
    reference = standing(2, raised=0.1, speed=1)
    reference.qpos[:, :2] += 3
    rollout = run_episode(Stiff, reference, Conditions(setup="released"))
    assert rollout.qpos[0, :3] == pytest.approx([0, 0, STANDING[2] + 0.1 - 9.81 * 0.02**2 / 2], abs=2e-4)
    assert rollout.ref_qpos[0, 0] == 3


def test_the_released_setup_moves_as_the_authors_simulator_did(real_data):
    theirs = read_rollout(
        next(p for p in find_rollouts([real_data / "humantracker/rollouts"]) if "walk" in p.name)
    )

    class Replay:
        kp, kd, torque_limit = Twist2.kp, Twist2.kd, Twist2.torque_limit

        def __init__(self, _reference):
            pass

        def step(self, frame, qpos, qvel):
            return [0], theirs.signals["motor_target"][frame]

    released, default = (
        np.abs(
            run_episode(Replay, Reference(theirs.ref_qpos), Conditions(setup=setup), 25).qpos
            - theirs.qpos[:25]
        ).mean()
        for setup in ("released", "default")
    )
    assert released < min(0.001, default / 10)
