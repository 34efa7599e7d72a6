import shutil
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from db.pairs import pair_details
from humanscore import Study
from humanscore.study.demo import BUNDLED_ROLLOUTS
from rm.scoring import load_model
from rollouts.duplicates import same_reference
from rollouts.files import find_rollouts, read_rollout, rollout_from_arrays, write_rollout
from rollouts.rates import on_time
from rollouts.unseen_jitter import with_unseen_jitter
from rollouts.utils.errors import HumanScoreError
from tests.rates import logged_at, poses_of
from tests.support import make_rollout


def jerk(rollout):
    return np.abs(np.diff(rollout.qpos[:, 7:], 3, axis=0)).mean()


@pytest.fixture(scope="module")
def real(real_data):
    return [read_rollout(path) for path in find_rollouts([real_data / "rollouts"])[::5]]


@pytest.mark.parametrize("fps", [10, 25, 29.97, 30, 50, 120])
def test_a_file_keeps_its_recorded_rate_when_written_again(fps, tmp_path):
    rollout = rollout_from_arrays(logged_at(poses_of(make_rollout()), fps))
    write_rollout(rollout, tmp_path / "again.npz")
    again = read_rollout(tmp_path / "again.npz")
    assert (again.fps, again.content_id) == (pytest.approx(fps), rollout.content_id)
    assert any("recorded at" in warning for warning in rollout.warnings) == (fps < 29)


@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize("fps", [10, 25, 30])
def test_upsampling_does_not_hide_a_low_rate(real, fps, degree):
    for rollout in real[::4]:
        assert rollout_from_arrays(logged_at(logged_at(poses_of(rollout), fps), 50, degree)).fps == fps


def test_full_rate_rollouts_are_not_taken_for_upsampled_ones(real):
    bundled = [read_rollout(path) for path in find_rollouts([BUNDLED_ROLLOUTS])[::9]]
    replays = [rollout_from_arrays(poses_of(replace(each, qpos=each.ref_qpos))) for each in real]
    smooth = make_rollout(noise=0)
    smooth.qpos[:, 7:] *= 0.9
    assert {each.fps for each in (*real, *bundled, *replays, rollout_from_arrays(poses_of(smooth)))} == {50}


def test_another_rate_or_a_frames_delay_leaves_the_motion_the_same(real):
    alike = partial(same_reference, roughly=True)
    for rollout, other in pairwise(real):
        slow = rollout_from_arrays(logged_at(poses_of(rollout), 30))
        assert alike(rollout.ref_qpos, slow.ref_qpos), rollout.motion
        assert alike(slow.ref_qpos, rollout.ref_qpos)
        assert alike(rollout.ref_qpos, rollout.ref_qpos[2:])
        assert not alike(rollout.ref_qpos, rollout.ref_qpos[10:])
        assert not alike(rollout.ref_qpos, other.ref_qpos)


@pytest.mark.parametrize("noise", [0.003, 0.03])
def test_noise_looks_no_smaller_at_30_fps(noise):
    full = make_rollout(frames=251, noise=noise)
    slow = rollout_from_arrays(logged_at(poses_of(full), 30))
    assert jerk(slow) < 0.5 * jerk(full)
    assert jerk(full) < jerk(with_unseen_jitter(slow)) < 2.5 * jerk(full)
    assert with_unseen_jitter(full) is full


def test_steady_real_rollouts_get_little_jitter(real):
    slow = [rollout_from_arrays(logged_at(poses_of(each), 30)) for each in real]
    assert np.median([jerk(with_unseen_jitter(each)) / jerk(each) for each in slow]) < 1.6


@pytest.mark.parametrize(("hertz", "fps"), [(20, 30), (22, 30), (18, 40)])
def test_most_of_a_fast_tremor_is_restored(hertz, fps):
    full = make_rollout(frames=251, noise=0)
    full.qpos[:, 7:] += 0.015 * np.sin(2 * np.pi * hertz * np.arange(251)[:, None] / 50)
    slow = rollout_from_arrays(logged_at(poses_of(full), fps))
    assert jerk(slow) < 0.5 * jerk(full) < jerk(with_unseen_jitter(slow))


@pytest.mark.parametrize("frames", [2, 10, 19, 45])
def test_a_short_slow_rollout_keeps_its_shape(frames):
    slow = replace(make_rollout(frames=frames), fps=30)
    assert with_unseen_jitter(slow).qpos == pytest.approx(slow.qpos, abs=0.2)


@pytest.mark.parametrize(("fps", "skipped"), [(30, 0), (30, 1), (29.97, 0), (40, 2)])
def test_a_logger_that_takes_the_latest_frame_adds_no_jitter(real, fps, skipped):
    for full in real[::4]:
        latest, even = (logged_at(poses_of(full), fps, degree) for degree in (0, 3))
        for arrays in (latest, even):
            arrays |= {name: arrays[name][skipped:] for name in ("qpos", "ref_qpos")}
        assert jerk(rollout_from_arrays(latest)) < 1.2 * jerk(rollout_from_arrays(even))
        assert on_time(even["qpos"], fps) is even["qpos"]


def test_a_pair_shows_and_exports_both_rollouts_at_the_lower_rate(tmp_path):
    arrays = poses_of(make_rollout(frames=301, noise=0.02)) | {"motion": "walk"}
    with Study(tmp_path) as study:
        for fps in (50, 30, 10):
            study.add(logged_at(arrays, fps), tracker=f"at {fps}", motion="walk")
        study.pair()
        with study.workspace.read() as connection:
            pairs = connection.execute(pair_details()).all()
        assert len(pairs) == 2
        for pair in pairs:
            assert {pair.tracker_a, pair.tracker_b} == {"at 50", "at 30"}
            a, b = (clip.load().qpos[:-2] for clip in study.workspace.clips(pair))
            assert a == pytest.approx(b, abs=1e-5)
        study.judge()
        study.export_labels(tmp_path / "out", format="hf", labels="scripted")
    for row in pq.read_table(tmp_path / "out/data").to_pylist():
        assert np.array(row["chosen"][:-2]) == pytest.approx(np.array(row["rejected"][:-2]), abs=1e-5)


@pytest.fixture(scope="module")
def released_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(Path(__file__).parents[1] / "released/format-0002.zip", folder)
    return load_model(next(folder.glob("workspace/models/*.safetensors")))


def test_jitter_scores_no_higher_at_a_lower_rate(released_model):
    files = [poses_of(make_rollout(seed, 251, noise=0.01)) for seed in range(4)]
    full = [score.humanscore for score in released_model.score_batch(files)]
    slow = [logged_at(arrays, 30) for arrays in files]
    for logs in (slow, [logged_at(arrays, 50) for arrays in slow]):
        assert np.mean([score.humanscore for score in released_model.score_batch(logs)]) <= np.mean(full)
    with pytest.raises(HumanScoreError, match="recorded at 10 fps"):
        released_model.score(logged_at(logged_at(files[0], 10), 50))


@pytest.mark.parametrize("fall_at", [250, 255, 258, 260])
def test_stopping_in_the_last_frames_of_a_fall_gains_nothing(released_model, fall_at):
    whole = make_rollout(frames=250, fall_at=fall_at)
    first, *stopped = released_model.score_batch(
        [replace(whole, qpos=whole.qpos[: 250 - n]) for n in range(4)]
    )
    assert all(score.humanscore <= first.humanscore for score in stopped)
