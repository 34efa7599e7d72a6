import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollouts.files import (
    ReadOptions,
    family_name,
    find_rollouts,
    read_named_rollout,
    read_rollout,
    rollout_from_arrays,
    write_rollout,
)
from rollouts.metrics import measure
from rollouts.readers.names import family_key
from rollouts.robots.rotations import rate
from rollouts.utils.errors import HumanScoreError
from tests.rollouts.readers.samples import NAMES, assert_same_poses, save, waving, with_joints

QPOS = waving()


def arrays_at(fps=50, **changes):
    reference = waving(fps)
    qpos = reference + np.float32(0.01)
    frames = len(qpos)
    return {
        "qpos": qpos,
        "ref_qpos": reference,
        "fps": fps,
        "qvel": np.hstack([np.zeros((frames, 6)), rate(qpos[:, 7:]) * fps / 50]).astype(np.float32),
        "foot_contact": np.where(np.arange(frames)[:, None] / fps < [0.5, 1.5], 1, -1),
        "foot_force": np.ones((frames, 2, 3), np.float32),
        "action": qpos[:, :12],
        "motor_target": reference[:, 7:],
    } | changes


@given(fps=st.sampled_from([24, 29.97, 50, 60, 200]), kept=st.floats(0.01, 1), wide=st.booleans())
def test_reading_is_idempotent_and_blind_to_the_float_width(tmp_path_factory, fps, kept, wide):
    folder, arrays = tmp_path_factory.mktemp("round"), arrays_at(fps)
    arrays["qpos"][max(int(kept * len(arrays["qpos"])), 1) :] = np.nan
    expected = rollout_from_arrays(arrays)
    stored = {name: np.asarray(values, np.float64 if wide else np.float32) for name, values in arrays.items()}
    first = read_rollout(save(folder / "first.npz", **stored))
    write_rollout(first, folder / "second.NPZ")
    second = read_rollout(folder / "second.NPZ")
    assert expected.content_id == first.content_id == second.content_id
    assert (second.source, second.warnings) == ("first", ())
    assert (second.recorded < second.frames) == np.isnan(arrays["qpos"]).any()
    assert all(len(values) == second.recorded for values in second.signals.values())
    np.testing.assert_allclose(np.linalg.norm(second.qpos[:, 3:7], axis=1), 1, atol=2e-6)


def test_signals_are_resampled_alongside_and_unknown_arrays_ignored(tmp_path):
    path = save(tmp_path / "m.npz", **arrays_at(120), notes=np.array([ReadOptions()], dtype=object))
    rollout, expected = read_rollout(path), rollout_from_arrays(arrays_at(50))
    assert sorted(rollout.signals) == ["action", "foot_contact", "foot_force", "motor_target", "qvel"]
    assert set(np.unique(rollout.signals["foot_contact"])) == {0, 1}
    for name, values in expected.arrays.items():
        np.testing.assert_allclose(rollout.arrays[name], values, atol=0.03, err_msg=name)


def test_named_joints_reorder_the_signals_too():
    arrays, order = arrays_at(), np.random.default_rng(0).permutation(29)
    shuffled = arrays | {name: with_joints(arrays[name], order) for name in ("qpos", "ref_qpos")}
    shuffled["qvel"] = np.hstack([arrays["qvel"][:, :6], arrays["qvel"][:, 6:][:, order]])
    shuffled |= {"motor_target": arrays["motor_target"][:, order], "joint_names": np.array(NAMES)[order]}
    assert rollout_from_arrays(shuffled).content_id == rollout_from_arrays(arrays).content_id


def test_an_objects_columns_are_left_out():
    arrays = arrays_at()
    wider = arrays | {
        "qpos": np.hstack([arrays["qpos"], QPOS[:, :7]]),
        "qvel": np.pad(arrays["qvel"], ((0, 0), (0, 6))),
    }
    assert rollout_from_arrays(wider).content_id == rollout_from_arrays(arrays).content_id


@pytest.mark.parametrize(("name", "value"), [("qpos", np.nan), ("qpos", 0), ("qpos", 1e30), ("qvel", np.inf)])
def test_a_lost_state_ends_the_rollout_as_a_failure(name, value):
    arrays = arrays_at()
    arrays[name][40:] = value
    rollout = rollout_from_arrays(arrays)
    assert (rollout.recorded, rollout.frames, measure(rollout).success) == (40, 101, False)


def test_a_broken_signal_is_left_out_and_fakes_no_failure():
    arrays = arrays_at()
    arrays["foot_force"][9] = np.nan
    rollout = rollout_from_arrays(arrays)
    assert rollout.recorded == 101
    assert "foot_force" not in rollout.signals
    assert "'foot_force' is not finite at frame 9" in rollout.warnings[0]


def test_a_glitch_is_flagged_never_trimmed_and_survives_writing(tmp_path):
    reference = QPOS.copy()
    reference[0, 0] += 3
    rollout = read_rollout(save(tmp_path / "m.npz", qpos=QPOS, ref_qpos=reference, fps=50))
    assert_same_poses(rollout.ref_qpos, reference)
    assert rollout.glitch
    assert "m.npz: glitch in the reference: the root jumps 3.0 m from frame 0 to 1" in rollout.warnings[0]
    write_rollout(replace(rollout, ref_qpos=QPOS), tmp_path / "softened.npz")
    assert read_rollout(tmp_path / "softened.npz").glitch


def test_a_rate_that_the_velocities_contradict_is_pointed_out():
    assert "fit about 30 fps" in rollout_from_arrays(arrays_at(30) | {"fps": 50}).warnings[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fps": None}, "fps=30"),
        ({"qpos": None}, "'qpos' is missing"),
        ({"ref_qpos": None}, "not a rollout"),
        ({"qpos": QPOS[:0]}, r"shape \(0, 36\)"),
        ({"qpos": QPOS[0]}, r"shape \(36,\)"),
        ({"qpos": QPOS[:, :35]}, "'qpos': it has 28 joint columns"),
        ({"qpos": QPOS.astype(str)}, "plain numbers"),
        ({"qpos": QPOS * np.nan}, "frame 0 of 'qpos' is not finite"),
        ({"ref_qpos": QPOS[:-1]}, "101 frames and 'ref_qpos' only 100"),
        ({"ref_qpos": np.zeros((101, 36))}, "quaternion of length 0"),
        ({"ref_qpos": np.where(np.arange(101)[:, None] == 7, np.nan, QPOS)}, "frame 7 of the reference"),
        ({"foot_contact": np.ones((101, 3))}, "frames x 2"),
        ({"action": np.ones((100, 29))}, "'action' has 100 frames"),
        ({"qvel": np.ones((101, 29))}, "'qvel' has 29 columns. It must have 35"),
        ({"source": ["a", "b"]}, "'source' holds 2 names"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, changes, message):
    arrays = {name: values for name, values in (arrays_at() | changes).items() if values is not None}
    with pytest.raises(HumanScoreError, match=rf"bad\.npz: .*{message}"):
        read_rollout(save(tmp_path / "bad.npz", **arrays))


def test_family_names_match_in_any_case_or_spacing():
    spellings = ["Highly Dynamic", "high_dynamic", "HIGHLY-DYNAMIC", " highlydynamic "]
    assert {family_name(name) for name in spellings} == {"HighlyDynamic"}
    assert family_name(" Park our") == "Park our"
    assert family_key("Park our") == family_key("PARK_OUR") != family_key("Daily")


def test_names_come_from_folders_only_where_they_can_be_names(tmp_path, monkeypatch):
    def names(place, **options):
        rollout = read_named_rollout(save(tmp_path / place, **arrays_at()), ReadOptions(**options))
        return rollout.tracker, rollout.family, rollout.motion, bool(rollout.warnings)

    assert names("my [v2]/high dynamic/ходьба 1.npz") == ("my [v2]", "HighlyDynamic", "ходьба 1", False)
    assert names("wbc/Parkour/m.npz") == ("wbc", "Parkour", "m", True)
    assert names("Downloads/m.npz", tracker="wbc", family="daily") == ("wbc", "Daily", "m", False)
    assert names("runs/wbc/m.npz", tracker="wbc") == ("wbc", "Other", "m", True)
    monkeypatch.chdir(tmp_path)
    for place in (
        "m.npz",
        "samples/m.npz",
        "Downloads/m.npz",
        "runs/wbc/m.npz",
        "rollouts/Daily/m.npz",
        "Daily/wbc/m.npz",
    ):
        with pytest.raises(HumanScoreError, match="--tracker"):
            names(place)
        assert read_rollout(tmp_path / place).recorded == 101


def test_finding_skips_hidden_files_and_follows_links_once(tmp_path):
    wanted = [save(tmp_path / "all" / name) for name in ("a/one.npz", "a/two.NPZ", "b.npz/three.npz")]
    for name in ("a/._one.npz", "a/.partial-12.npz", ".cache/x.npz", "__MACOSX/x.npz", "a/notes.txt"):
        save(tmp_path / "all" / name)
    save(tmp_path / "outside/four.npz")
    (tmp_path / "all/c").symlink_to(tmp_path / "outside")
    (tmp_path / "all/a/loop").symlink_to(tmp_path / "all")
    assert find_rollouts([tmp_path / "all", wanted[0]]) == [*wanted, tmp_path / "all/c/four.npz"]
    (tmp_path / "empty").mkdir()
    with pytest.raises(HumanScoreError, match="empty: this folder holds no rollout files"):
        find_rollouts([tmp_path / "empty"])
    with pytest.raises(HumanScoreError, match="gone: no such file"):
        find_rollouts([tmp_path / "gone"])


def test_real_plain_rollouts_are_read_unchanged(real_data):
    paths = find_rollouts([real_data / "rollouts"])
    assert len(paths) == 152
    for path in paths:
        rollout = read_named_rollout(path)
        assert (rollout.tracker, rollout.family, rollout.motion) == (*path.parts[-3:-1], path.stem)
        assert all("glitch" in warning for warning in rollout.warnings)
        with np.load(path) as file:
            for name, values in rollout.arrays.items():
                np.testing.assert_allclose(values, file[name], atol=1e-5)


def test_the_authors_clips_are_named_by_their_metadata_and_round_trip(real_data, tmp_path):
    for path in find_rollouts([real_data / "humantracker/clips"]):
        rollout, meta = read_named_rollout(path), json.loads(path.with_suffix(".meta.json").read_text())
        assert (rollout.tracker, rollout.family) == (meta["tracker"], meta["category"])
        assert rollout.motion == meta["clip_id"]
        assert meta["source_motion_path"].endswith(f"/{rollout.source}.npz")
        write_rollout(rollout, tmp_path / "plain.npz")
        assert read_rollout(tmp_path / "plain.npz").content_id == rollout.content_id


def test_the_authors_rollout_without_metadata_and_one_that_diverged(real_data, tmp_path):
    original = find_rollouts([real_data / "humantracker/rollouts"])[0]
    path = tmp_path.joinpath(*original.parts[-3:])
    path.parent.mkdir(parents=True)
    shutil.copyfile(original, path)
    whole = read_rollout(path)
    assert (whole.tracker, whole.family, whole.motion) == (
        "twist2_20k",
        "Daily",
        "Daily_0807_yanjie_walk_008",
    )
    assert measure(whole).success
    path.with_suffix(".meta.json").write_text(json.dumps({"truncated_nonfinite_at": 310}))
    assert not measure(read_rollout(path)).success
