from dataclasses import replace

import numpy as np
import pytest

from rollouts.files import find_rollouts, read_rollout
from rollouts.released import RELEASED_KEYS, RELEASED_WIDTHS, mirror_released, released_arrays
from rollouts.robots.rotations import mirror_joints, mirror_qpos
from rollouts.utils.errors import HumanScoreError
from tests.support import make_rollout

RECORDED_ONLY = ("action", "motor_target", "foot_force")
DERIVABLE = [key for key in RELEASED_KEYS if key not in RECORDED_ONLY]
# The authors' G1 differs from Menagerie's by 5 mm at the wrists, and slightly in its centre of mass.
TOLERANCE = {
    "acu_kpt2gv_pose": 0.006,
    "next_ref2acu_kpt_pose": 0.011,
    "acu_kpt_cvel_in_gv": 0.15,
    "next_ref2acu_kpt_cvel": 0.15,
    "ref_root_navi_vel": 0.02,
    "next_ref2acu_gv_vel": 0.02,
}


@pytest.fixture(scope="module")
def authors(real_data):
    paths = find_rollouts([real_data / "humantracker/rollouts"])
    assert len(paths) == 6
    return [(read_rollout(path), dict(np.load(path))) for path in paths]


def test_recorded_arrays_come_back_bit_for_bit(authors):
    for rollout, truth in authors:
        arrays = released_arrays(rollout)
        assert list(arrays) == [key for key in truth if key not in ("qpos", "qvel")]
        for key, values in arrays.items():
            np.testing.assert_array_equal(values, truth[key], err_msg=key)


def test_derived_arrays_match_those_that_the_authors_code_wrote(authors):
    for rollout, truth in authors:
        bare = replace(rollout, signals={name: rollout.signals[name] for name in ("qvel", "foot_contact")})
        for key, values in released_arrays(bare, DERIVABLE).items():
            np.testing.assert_allclose(values, truth[key], atol=TOLERANCE.get(key, 2e-4), err_msg=key)
            assert np.abs(values - truth[key]).mean() < 0.003 * np.abs(truth[key]).mean(), key


def test_poses_alone_give_close_velocities_and_contacts(authors):
    rollout, truth = authors[0]
    arrays = released_arrays(replace(rollout, signals={}), DERIVABLE)
    for key in ("foot_vel", "linvel_pelvis", "root_navi_vel", "acu_kpt_cvel_in_gv"):
        assert np.corrcoef(arrays[key].ravel(), truth[key].ravel())[0, 1] > 0.95, key
    assert (arrays["foot_contact"] == truth["foot_contact"]).mean() > 0.7


def test_mirroring_the_arrays_equals_deriving_from_the_mirrored_rollout():
    rollout = make_rollout(fall_at=60)
    tilt = np.cumsum(np.random.default_rng(0).normal(0, 0.01, (2, 100, 4)), axis=1)
    for qpos, change in zip((rollout.qpos, rollout.ref_qpos), tilt, strict=True):
        qpos[:, 3:7] = (quat := qpos[:, 3:7] + change) / np.linalg.norm(quat, axis=1, keepdims=True)
    target = rollout.ref_qpos[:, 7:] * 1.1
    target[:, [18, 19, 20, 21, 25, 26, 27, 28]] = 0  # The 25 actions hold only one side of these.
    signals = {"action": target, "motor_target": rollout.qpos[:, 7:] * 0.9}
    rollout = replace(rollout, signals=signals)
    mirrored = replace(
        rollout,
        qpos=mirror_qpos(rollout.qpos),
        ref_qpos=mirror_qpos(rollout.ref_qpos),
        signals={name: mirror_joints(values) for name, values in signals.items()},
    )
    keys = [*DERIVABLE, *signals]
    expected = released_arrays(mirrored, keys)
    for key, values in mirror_released(released_arrays(rollout, keys)).items():
        np.testing.assert_allclose(values, expected[key], atol=0.02 if "cvel" in key else 2e-3, err_msg=key)


def test_mirroring_twice_changes_nothing_in_a_batch():
    rng = np.random.default_rng(0)
    arrays = {key: rng.normal(size=(2, 3, width)) for key, width in RELEASED_WIDTHS.items()}
    for key, values in mirror_released(mirror_released(arrays)).items():
        np.testing.assert_array_equal(values, arrays[key])


def test_a_signal_never_recorded_is_refused_by_name():
    rollout = replace(make_rollout(), signals={"foot_force": np.ones((100, 2), np.float32)})
    with pytest.raises(
        HumanScoreError, match="steady/motion_000 never recorded action, motor_target, foot_force"
    ):
        released_arrays(rollout)


@pytest.mark.parametrize("recorded", [0, 1, 2, 40])
def test_arrays_cover_the_simulated_frames(recorded):
    rollout = make_rollout()
    for key, values in released_arrays(replace(rollout, qpos=rollout.qpos[:recorded]), DERIVABLE).items():
        assert values.shape == (recorded, RELEASED_WIDTHS[key])
        assert values.dtype == np.float32
        assert np.isfinite(values).all()
