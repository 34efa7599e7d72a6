"""Contact from the soles, and references that float or sink."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from humanscore.study.demo import BUNDLED_ROLLOUTS
from rollouts.clips import Clip, store
from rollouts.duplicates import same_reference
from rollouts.files import find_rollouts, read_rollout, write_rollout
from rollouts.floor import floor_shift, levelled, raised
from rollouts.metrics import diagnostics, measure
from rollouts.motions import read_motion
from rollouts.robots import G1
from rollouts.robots.contact import footing


def bundled(motion):
    (path,) = BUNDLED_ROLLOUTS.glob(f"wbc/*/{motion}.npz")
    return read_rollout(path)


def test_contact_agrees_with_the_simulator(real_data):
    rollouts = list(map(read_rollout, find_rollouts([real_data / "rollouts"])))
    derived = np.concatenate([footing(each.qpos, G1).contact for each in rollouts])
    simulated = np.concatenate([each.signals["foot_contact"] > 0.5 for each in rollouts])
    assert (derived == simulated).mean() > 0.99
    assert derived[~simulated].mean() < 0.03
    assert not any(floor_shift(each.ref_qpos, G1) for each in rollouts)


@pytest.mark.parametrize("motion", ["walk_forward", "jump_up", "kneel_to_all_fours"])
def test_a_perfect_tracker_has_perfect_contact(motion):
    rollout = bundled(motion)
    for poses in (rollout.qpos, rollout.ref_qpos):
        assert measure(replace(rollout, qpos=poses, ref_qpos=poses)).contact_accuracy == 1


def test_standing_still_or_hovering_has_worse_contact_than_walking(real_data):
    def accuracy(change):
        changed = (replace(walk, qpos=change(walk.qpos)) for walk in walks)
        return np.mean([diagnostics(each)["contact_accuracy"] for each in changed])

    walks = list(map(read_rollout, find_rollouts([real_data / "rollouts/wbc/Daily"])))
    standing = bundled("wave").qpos[50]
    assert accuracy(lambda qpos: qpos) > 0.81
    assert accuracy(lambda qpos: np.tile(standing, (len(qpos), 1))) < 0.75
    assert accuracy(lambda qpos: raised(qpos, 0.03)) < 0.6


def test_recorded_flags_change_no_figure():
    walk = bundled("walk_forward")
    never = {name: np.zeros((walk.frames, 2)) for name in ("foot_contact", "ref_foot_contact")}
    assert measure(walk) == measure(replace(walk, signals={})) == measure(replace(walk, signals=never))


def test_sliding_a_little_above_the_floor_is_still_slip():
    standing = bundled("wave")
    qpos = raised(standing.qpos, 0.008)
    qpos[:, 0] += 0.4 * np.arange(len(qpos)) / 50
    assert measure(replace(standing, qpos=qpos)).foot_slip == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize("offset", [-0.04, 0.05, 0.1])
@pytest.mark.parametrize("motion", ["walk_forward", "jump_up"])
def test_a_floating_or_sunk_reference_gives_the_level_ones_figures(motion, offset):
    level = bundled(motion)
    expected = asdict(measure(level)) | {"floor_shift": -offset}
    floating = replace(level, ref_qpos=raised(level.ref_qpos, offset))
    # A robot that is lowered with its reference lands a fraction of a millimetre off, which contact feels.
    for rollout, within in ((floating, 1e-3), (replace(floating, qpos=raised(level.qpos, offset)), 1e-2)):
        assert asdict(measure(rollout)) == {
            name: value and pytest.approx(value, rel=1e-3, abs=within) for name, value in expected.items()
        }
    assert measure(floating, "released").floor_shift == 0


def test_a_real_walk_is_levelled(real_data):
    for path in (real_data / "rollouts/wbc/Daily").glob("*.npz"):
        walk = read_rollout(path)
        found = measure(replace(walk, ref_qpos=raised(walk.ref_qpos, 0.1)))
        assert found.floor_shift == pytest.approx(-0.1, abs=0.012)
        assert found.contact_accuracy == pytest.approx(measure(walk).contact_accuracy, abs=0.015)


def test_a_robot_that_floats_alone_is_not_excused():
    level = bundled("walk_forward")
    assert measure(replace(level, qpos=raised(level.qpos, 0.1))).keypoint_error > 0.03


@pytest.mark.parametrize("motion", ["lying_leg_raises", "sit_and_reach", "kneel_to_all_fours", "jump_up"])
def test_feet_that_are_up_on_purpose_move_nothing(motion):
    assert floor_shift(bundled(motion).ref_qpos, G1) == 0


@pytest.mark.parametrize(
    "heights", [(0, 0.15, 0.15, 0.15, 0.15), (0.05, 0.1, 0.15, 0.2, 0.25)], ids=["step", "stairs"]
)
def test_a_floor_that_is_not_flat_is_left_alone(heights):
    qpos = bundled("wave").ref_qpos.copy()
    qpos[:, 2] += np.repeat(heights, 50)
    assert floor_shift(qpos, G1) == 0


def test_the_shift_is_reported_and_holds_for_motions_and_stored_windows(tmp_path, cli):
    level = bundled("walk_forward")
    floating = replace(level, ref_qpos=raised(level.ref_qpos, 0.05))
    write_rollout(floating, path := tmp_path / "wbc/Daily/walk.npz")
    assert "float by 5.0 cm" in cli("metrics", path).stderr
    assert "float by 5.0 cm" in cli("add", path, "-w", tmp_path / "study").stderr
    motion = read_motion(path)
    assert "float by 5.0 cm" in motion.warnings[0]
    np.testing.assert_allclose(motion.qpos, level.ref_qpos, atol=5e-4)
    assert same_reference(motion.qpos, floating.ref_qpos)
    clip = Clip(store(floating, tmp_path / "stored"), 100, 105)
    np.testing.assert_array_equal(clip.load().ref_qpos, floating.ref_qpos[100:105])
    np.testing.assert_array_equal(clip.load(level=True).ref_qpos, levelled(floating).ref_qpos[100:105])
