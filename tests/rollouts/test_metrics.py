import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollouts.files import find_rollouts, read_rollout
from rollouts.metrics import diagnostics, measure
from rollouts.robots.rotations import aligned, mirror_qpos
from rollouts.rollout import Rollout
from tests.support import STANDING, make_rollout, save_rollout

STILL = np.tile(STANDING, (100, 1)).astype(np.float32)


def test_released_protocol_gives_the_authors_figures(real_data, cli):
    rows = json.loads(
        cli("metrics", real_data / "humantracker/rollouts", "--protocol", "released", "--json").stdout
    )
    assert len(rows) == 6
    for row, path in zip(rows, find_rollouts([real_data / "humantracker/rollouts"]), strict=True):
        theirs = json.loads(path.with_suffix(".meta.json").read_text())["metrics"]
        assert row["frames_executed"] == theirs["termination_step"]
        assert row["success"] == (theirs["length_ratio"] == 1)
        assert row["contact_accuracy"] == pytest.approx(theirs["foot_contact_acc"], abs=1e-12)
        assert row["keypoint_error"] == pytest.approx(theirs["kpt_pos_mae"], rel=0.006)
        assert [row[name] for name in ("mpjpe", "mpjve", "joint_acc", "joint_jerk")] == pytest.approx(
            [
                theirs[name]
                for name in ("joint_pos_mae", "joint_vel_mae", "joint_acc_mean", "joint_jerk_mean")
            ],
            rel=1e-6,
        )


def test_the_protocols_differ_on_a_real_rollout(real_data):
    (path,) = (real_data / "humantracker/rollouts").glob("*twist2_20k*/*/*M_ShortMove15.npz")
    rollout = read_rollout(path)
    assert measure(rollout, "released").success
    assert (measure(rollout).success, measure(rollout).frames_executed) == (False, 75)


def test_diagnostics_of_a_worked_example():
    qpos, time = STILL.astype(np.float64), np.arange(100) / 50
    qpos[:, 0] += 0.3 * time  # The whole robot slides, feet planted.
    qpos[:, -1] += 0.1 * time**3  # One wrist turns about its own keypoint.
    found = diagnostics(Rollout(qpos, STILL))
    assert found["mpjpe"] == pytest.approx((0.1 * time**3).mean() / 29)
    assert found["mpjve"] == pytest.approx((0.3 * time**2).mean() / 29, rel=1e-3)
    assert found["joint_acc"] == pytest.approx(0.6 * time[1:-1].mean() / 29)
    assert found["joint_jerk"] == pytest.approx(0.6 / 29)
    assert found["foot_slip"] == pytest.approx(0.3)
    assert found["keypoint_error"] == pytest.approx(0, abs=1e-9)
    assert found["contact_accuracy"] == 1


@pytest.mark.parametrize(("drop", "executed"), [(0.24, 100), (0.26, 41)])
def test_paper_protocol_stops_at_the_first_failing_frame(drop, executed):
    qpos = STILL.copy()
    qpos[40:, 2] -= drop
    qpos[41:, -1] += 0.29
    result = measure(Rollout(qpos, STILL))
    assert (result.success, result.frames_executed) == (executed == 100, executed)
    assert result.mpjpe == pytest.approx(0.0059 if result.success else 0, abs=1e-6)


@pytest.mark.parametrize("protocol", ["paper", "released"])
@pytest.mark.parametrize("recorded", [1, 3, 99])
def test_a_rollout_that_ends_early_fails(protocol, recorded):
    result = measure(Rollout(STILL[:recorded], STILL), protocol)
    assert (result.success, result.frames_executed) == (False, recorded + 1)
    assert (result.joint_jerk is None) == (recorded < 4)


@given(st.floats(-3, 3), st.floats(-20, 20), st.booleans(), st.sampled_from(["paper", "released"]))
def test_place_heading_quaternion_sign_and_mirroring_change_nothing(turn, shift, mirror, protocol):
    rollout = make_rollout(3, 48, "shaky", fall_at=50)
    qpos = aligned(rollout.qpos, np.array([shift, -shift, 0, np.cos(turn / 2), 0, 0, np.sin(turn / 2)]))
    qpos[::2, 3:7] *= -1
    moved = replace(rollout, qpos=qpos)
    if mirror:
        moved = replace(rollout, qpos=mirror_qpos(qpos), ref_qpos=mirror_qpos(rollout.ref_qpos))
    found, expected = asdict(measure(moved, protocol)), asdict(measure(rollout, protocol))
    if abs(shift) < 0.1 and abs(turn) < 0.11:  # So near its reference, the difference is an error.
        found |= {name: expected[name] for name in ("root_drift", "body_error", "body_error_local")}
    assert found == pytest.approx(expected, rel=1e-3, abs=1e-5)


def test_metrics_takes_the_good_files_and_names_the_bad(tmp_path, cli):
    good = save_rollout(make_rollout(fall_at=50), tmp_path)
    (bad := good.with_name("bad.npz")).write_text("not an archive")
    result = cli("metrics", tmp_path, "--json", ok=False)
    assert [(row["file"], row["success"]) for row in json.loads(result.stdout)] == [(str(good), False)]
    assert str(bad) in result.stderr
    assert "0 of 1" in cli("metrics", good).stdout


def test_a_robot_that_is_not_a_g1_is_refused(tmp_path, cli):
    (robot := tmp_path / "ball.xml").write_text("<mujoco><worldbody><geom size='1'/></worldbody></mujoco>")
    rollout = save_rollout(make_rollout(), tmp_path)
    assert "not a humanoid" in cli("metrics", rollout, "--robot", robot, ok=False).stderr
