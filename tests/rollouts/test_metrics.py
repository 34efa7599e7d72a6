import json
import re
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import humanscore
from rollouts.duplicates import same_reference
from rollouts.files import find_rollouts, read_rollout
from rollouts.g1 import JOINTS
from rollouts.metrics import diagnostics, measure
from rollouts.robots.kinematics import CHUNK, body_poses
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


@pytest.mark.parametrize("pitch", [-np.pi / 2, np.pi / 2], ids=["on its back", "on its face"])
def test_a_robot_that_lies_flat_is_judged_by_its_true_error(pitch):
    qpos, reference = STILL.copy(), STILL.copy()
    for poses, tilt in ((qpos, pitch + 0.04), (reference, pitch - 0.04)):  # Their headings are opposite.
        poses[:, 2:7] = [0.1, np.cos(tilt / 2), 0, np.sin(tilt / 2), 0]
    found = measure(Rollout(qpos, reference))
    assert found.success
    assert found.keypoint_error < 0.02
    nearly = [np.r_[STILL[:1], STILL + np.eye(36)[0]] for _ in range(2)]  # It gets up, and stands 1 m away.
    for poses, tilt in zip(nearly, (pitch + 0.001, pitch - 0.001), strict=True):
        poses[0, 2:7] = [0.1, np.cos(tilt / 2), 0, np.sin(tilt / 2), 0]
    assert same_reference(*nearly)


@pytest.mark.parametrize("motion", ["getup_01", "liedown_01"])
def test_real_floor_motions_that_are_tracked_well_succeed(real_data, tmp_path, motion):
    policy = real_data / "policies/wbc/policy.onnx"
    humanscore.simulate(real_data / f"field/{motion}.npz", tracker="wbc", policy=policy, out=tmp_path, jobs=1)
    assert [each.success for each in humanscore.measure(tmp_path).rollouts] == [True]


def test_drift_and_body_errors_show_a_robot_that_stays_behind():
    walking = STILL.copy()
    walking[:, 0] = np.linspace(0, 6, 100)
    found = measure(Rollout(STILL, walking))
    assert found.success
    assert (found.root_drift, found.body_error, found.body_error_local) == pytest.approx(
        (6, 3000, 0), abs=1e-3
    )
    there_and_back = np.r_[walking[::2], walking[::-2]]
    assert measure(Rollout(STILL, there_and_back)).root_drift == pytest.approx(6)


def test_body_errors_are_the_mean_distances_of_the_keypoints():
    rollout = make_rollout(5, CHUNK + 30, "shaky")
    rollout.qpos[:, :3] += [0.03, -0.02, 0.01]
    apart = body_poses(rollout.qpos).position - body_poses(rollout.ref_qpos).position
    world, local = (1000 * np.linalg.norm(each, axis=-1).mean() for each in (apart, apart - apart[:, :1]))
    found = measure(rollout)
    assert (found.body_error, found.body_error_local) == pytest.approx((world, local))


@pytest.mark.parametrize("lacking", [("qpos", "ref_qpos"), ("qpos",), ("ref_qpos",)])
@pytest.mark.parametrize("absent", ["wrist", "wrist_pitch|wrist_yaw|waist_roll|waist_pitch"])
def test_absent_joints_count_in_no_mean(lacking, absent):
    whole = make_rollout(tracker="shaky")
    kept = [7 + index for index, name in enumerate(JOINTS) if not re.search(absent, name)]
    rollout = replace(whole, **{name: np.zeros_like(whole.qpos) for name in lacking})
    for name in lacking:
        getattr(rollout, name)[:, [*range(7), *kept]] = getattr(whole, name)[:, [*range(7), *kept]]
    found, angles = measure(rollout), whole.qpos[:, kept].astype(float)
    assert found.joints == 23
    assert found.mpjpe == pytest.approx(np.abs(angles - whole.ref_qpos[:, kept]).mean())
    assert found.joint_jerk == pytest.approx(np.abs(np.diff(angles, 3, axis=0)).mean() * 50**3)


@pytest.mark.parametrize("protocol", ["paper", "released"])
def test_velocities_that_contradict_the_poses_improve_nothing(protocol):
    rollout = make_rollout(tracker="shaky")
    own, copied = rollout.joint_vel, rollout.ref_joint_vel
    for signals in ({"joint_vel": copied}, {"qvel": np.c_[own[:, :6], copied]}, {"ref_joint_vel": own}):
        assert measure(replace(rollout, signals=signals), protocol) == measure(rollout, protocol)


def test_the_summary_weighs_by_frames_and_names_what_was_measured(tmp_path, cli):
    runs = [
        make_rollout(1, 50),
        make_rollout(2, 150, noise=0.02, fall_at=100, family="Ground"),
        make_rollout(1, 50, "shaky"),
    ]
    for rollout in runs:
        save_rollout(rollout, tmp_path)
    rows = json.loads(cli("metrics", tmp_path, "--summary", "--json").stdout)
    total = next(row for row in rows if (row["tracker"], row["family"]) == ("steady", "All"))
    one, two = map(measure, runs[:2])
    assert (total["episodes"], total["succ"], total["protocol"], total["robot"]) == (2, 0.5, "paper", "g1")
    assert total["motions"] == sorted(rollout.motion for rollout in runs[:2])
    assert total["mpjpe"] == pytest.approx(
        np.average([one.mpjpe, two.mpjpe], weights=[50, two.frames_executed])
    )
    said = cli("metrics", tmp_path, "--columns", "jerk,slip", "--protocol", "released").stdout
    assert all(
        part in said
        for part in ("Jerk", "Protocol: released", "Robot: g1", "shaky lacks all or part of motion_002")
    )
    assert "MPJPE" not in said
    assert "root_drift" in cli("metrics", tmp_path, "--columns", "wobble", ok=False).stderr


def test_measure_takes_arrays_and_gives_a_table():
    found = humanscore.measure(
        [{"qpos": STILL, "ref_qpos": STILL, "fps": 50}, {"qpos": STILL}], columns="drift"
    )
    assert found.to_pandas()[["file", "success", "root_drift"]].to_numpy().tolist() == [
        ["rollout 1", True, 0]
    ]
    assert "rollout 2" in str(found.refused[0])
    assert "Drift" in found._repr_html_()
    with pytest.raises(humanscore.HumanScoreError, match="paper, released"):
        humanscore.measure([], protocol="mine")


def test_metrics_takes_the_good_files_and_names_the_bad(tmp_path, cli):
    good = save_rollout(make_rollout(fall_at=50), tmp_path)
    (bad := good.with_name("bad.npz")).write_text("not an archive")
    result = cli("metrics", tmp_path, "--json", ok=False)
    assert [(row["file"], row["success"]) for row in json.loads(result.stdout)] == [(str(good), False)]
    assert str(bad) in result.stderr
    assert "0 of 1" in cli("metrics", good).stdout


def test_a_robot_that_is_no_humanoid_is_refused(tmp_path, cli):
    (robot := tmp_path / "ball.xml").write_text("<mujoco><worldbody><geom size='1'/></worldbody></mujoco>")
    rollout = save_rollout(make_rollout(), tmp_path)
    assert "not a humanoid" in cli("metrics", rollout, "--robot", robot, ok=False).stderr
