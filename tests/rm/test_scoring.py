import json
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy.spatial.transform import Rotation

from rm.calibration import Calibration, fit_temperature, median_and_scale
from rm.evaluation.ablation import ablations
from rm.features.cache import Features, View
from rm.features.tokens import encode, layout
from rm.model import save_model
from rm.parallel_scoring import score_all
from rm.scoring import Scorer, load_model
from rm.training.comparisons import Comparison
from rollouts.clips import Clip, store
from rollouts.robots.rotations import mirror_qpos
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers
from tests.rm.models import driven, random_model
from tests.support import make_rollout, save_rollout


@cache
def scorer(forces=False):
    return Scorer(random_model(forces=forces))


def arrays(rollout, **changes):
    return rollout.arrays | {"fps": 50} | changes


def moved(qpos, turn, shift):
    rotation = Rotation.from_euler("z", turn)
    root = rotation * Rotation.from_quat(qpos[:, 3:7], scalar_first=True)
    return np.hstack(
        [rotation.apply(qpos[:, :3]) + np.r_[shift, 0], root.as_quat(scalar_first=True), qpos[:, 7:]]
    )


def leaning(seed, fall_at):
    """A rollout that also drifts, veers and rolls to one side, so that a mirror has something to change."""
    rollout = make_rollout(seed, 120, "wobbly", fall_at=fall_at)
    qpos, time = rollout.qpos.copy(), np.linspace(0, 1, 120)[:, None]
    root = Rotation.from_rotvec(time * [0.15, 0, 0.4]) * Rotation.from_quat(qpos[:, 3:7], scalar_first=True)
    qpos[:, 3:7], qpos[:, :2] = root.as_quat(scalar_first=True), qpos[:, :2] + time * [0.1, 0.3]
    return driven(replace(rollout, qpos=qpos))


@given(st.integers(0, 99), st.floats(-4, 4), st.floats(-30, 30), st.sampled_from([None, 60]))
def test_place_heading_sign_and_mirror_leave_a_score_alone(seed, turn, shift, fall_at):
    rollout = leaning(seed, fall_at)
    poses, force = {"qpos": rollout.qpos, "ref_qpos": rollout.ref_qpos}, rollout.signals["foot_force"]
    signs = np.ones((120, 36))
    signs[:, 3:7] = np.random.default_rng(seed).choice([-1, 1], (120, 1))
    variants = [
        {name: moved(qpos, turn, (shift, 1.0)) for name, qpos in poses.items()},
        {"qpos": rollout.qpos * signs, "ref_qpos": rollout.ref_qpos * signs[::-1]},
        {name: mirror_qpos(qpos) for name, qpos in poses.items()} | {"foot_force": np.roll(force, 3, axis=1)},
    ]
    first, *others = scorer(forces=True).score_batch([arrays(rollout, **each) for each in [{}, *variants]])
    assert [other.reward for other in others] == pytest.approx([first.reward] * 3, abs=5e-3)


def test_optional_arrays_do_not_shift_a_score():
    rollout, rng = make_rollout(), np.random.default_rng(0)
    extras = driven(rollout).signals | {"qvel": rng.normal(size=(100, 35)), "foot_contact": np.eye(100, 2)}
    assert scorer().score(arrays(rollout, **extras)).reward == scorer().score(arrays(rollout)).reward
    force = extras["foot_force"]
    six, two = (scorer(True).score(arrays(rollout, foot_force=each)) for each in (force, force[:, ::3]))
    assert six.reward == two.reward


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_floating_reference_is_levelled_for_files_and_clips_alike(preset, tmp_path):
    model, rollout = random_model(preset, version=2), make_rollout()
    floating = replace(rollout, ref_qpos=rollout.ref_qpos + np.float32(0.1 * np.eye(36)[2]))
    level, file, clip = Scorer(model).score_batch(
        [rollout, floating, Clip(store(floating, tmp_path), 0, 100)]
    )
    assert file.reward == pytest.approx(clip.reward, abs=1e-4) and "float by" in file.warnings[0]
    as_recorded = Scorer(random_model(preset, version=1)).score_batch([rollout, floating])
    assert abs(file.reward - level.reward) < abs(as_recorded[1].reward - as_recorded[0].reward) / 3


def test_the_paper_preset_reads_recorded_contact():
    recipe, rollout = random_model("paper", version=2).recipe, make_rollout()
    contact = np.float32(np.random.default_rng(0).random((100, 2)) < 0.5)
    first = layout(rollout, recipe).signals.index({"contact"})
    for mirrored in (False, True):
        tokens = encode(replace(rollout, signals={"foot_contact": contact}), recipe, mirrored)
        assert np.array_equal(tokens[:, first : first + 2], contact[:, :: -1 if mirrored else 1])


def test_a_missing_signal_is_refused_by_name(tmp_path):
    path = save_rollout(make_rollout(), tmp_path)
    with pytest.raises(HumanScoreError, match=r"motion_000.npz.*foot_force.*without=.foot_force"):
        scorer(forces=True).score(path)
    with pytest.raises(HumanScoreError, match="reads action, motor_target, foot_force"):
        Scorer(random_model("released")).score(path)


def test_stopping_early_never_helps():
    rollout = make_rollout(frames=400, fall_at=330)
    stops = [1, 100, 250, 251, 320, 385, 400]
    scores = scorer().score_batch([arrays(rollout, qpos=rollout.qpos[:stop]) for stop in stops])
    assert (np.diff([score.humanscore for score in scores]) > 0).all()
    assert [score.coverage for score in scores] == pytest.approx(np.array(stops) / 400)
    assert scores[2].worst_start == 250
    first = scorer().score(arrays(rollout.window(0, 250))).reward
    assert scores[2].reward == pytest.approx((250 * first + 150 * -60) / 400, abs=1e-4)

    broken = rollout.qpos.copy()
    broken[320:] = np.nan
    assert scorer().score(arrays(rollout, qpos=broken)).reward == pytest.approx(scores[4].reward, abs=1e-4)


def test_a_dropped_last_frame_costs_about_one_frame():
    rollout = make_rollout(frames=250)
    short, seen = scorer().score_batch(
        [arrays(rollout, qpos=rollout.qpos[:-1]), arrays(rollout.window(0, 249))]
    )
    assert 1 <= 250 * (seen.reward - short.reward) / (seen.reward + 60) < 2.5


def test_misuse_of_the_api_is_explained():
    rollout = make_rollout()
    for call, source, message in [
        (scorer().score, rollout.qpos, "ndarray is not a rollout"),
        (scorer().score, rollout.arrays, '"fps": 50'),
        (scorer().score_batch, "walk.npz", "takes a list"),
        (scorer().score_batch, arrays(rollout), "takes a list"),
    ]:
        with pytest.raises(HumanScoreError, match=message):
            call(source)


def test_a_clip_with_no_recorded_frame_gets_the_lowest_reward(tmp_path):
    rollout = make_rollout(frames=400)
    clip = Clip(store(replace(rollout, qpos=rollout.qpos[:100]), tmp_path), 250, 400)
    score = scorer().score(clip)
    assert (score.reward, score.coverage) == (-60, 0)


def test_the_context_study_sees_nothing_past_its_cut(tmp_path):
    rollout, model = make_rollout(frames=150), scorer().model
    frozen = replace(rollout, qpos=rollout.qpos[np.minimum(np.arange(150), 60)])
    a, b = (Clip(store(each, tmp_path), 0, 150) for each in (rollout, frozen))
    features = Features(tmp_path, model.recipe)
    assert not list(features.prepare([View(a), View(b)]))
    pair = Comparison(a, b, ("a",), ("a",), "a", "Daily", 0, "test", "walk", ("x", "y"), 0, "key")
    gaps = {name: abs(gap[0]) for _, name, gap in ablations(model, features, [pair])}
    assert gaps["1 s"] < 1e-5 < 0.01 < gaps["3 s"]


def test_the_scale_puts_the_quartiles_at_25_and_75():
    calibration = Calibration(*median_and_scale(np.arange(5.0)), lowest=0)
    assert [calibration.score(np.array([r]), np.ones(1)) for r in (1, 2, 3)] == pytest.approx([25, 50, 75])
    rewards, frames = np.array([0, math.log(3)]), np.array([3, 1])
    assert Calibration().score(rewards, frames) == pytest.approx(100 * (3 * 0.5 + 0.75) / 4)


def test_the_temperature_is_recovered():
    rng = np.random.default_rng(0)
    gaps = rng.normal(0, 4, 5000)
    won = rng.random(5000) < 1 / (1 + np.exp(-gaps / 2))
    assert fit_temperature(np.where(won, gaps, -gaps)) == pytest.approx(2, rel=0.1)


def test_a_batch_scores_as_its_files_do_alone_and_skips_bad_ones(tmp_path):
    save_model(scorer().model, path := tmp_path / "model.safetensors")
    files = [save_rollout(make_rollout(seed, 40 + 130 * seed), tmp_path) for seed in range(4)]
    files[1].write_bytes(b"not a rollout")
    results = dict(score_all(path, files * 10, Workers(1)))
    assert list(results) == files
    assert str(files[1]) in str(results.pop(files[1]))
    for file, score in results.items():
        assert score.humanscore == pytest.approx(scorer().score(file).humanscore, abs=1e-3)
    assert (load_model(path).label_origin, load_model(path).trained_on) == ("scripted", ("walk",))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda described: described.update(format=99), "format 99.*Upgrade"),
        (lambda described: described["settings"].update(width=8192, layers=64), "more weights than it holds"),
        (lambda described: described["calibration"].update(scale=0), "calibration"),
        (lambda described: described.pop("signals"), "damaged"),
    ],
)
def test_newer_or_damaged_models_are_refused(tmp_path, change, message):
    save_model(scorer().model, path := tmp_path / "model.safetensors")
    with safe_open(path, "numpy") as file:
        described = json.loads(file.metadata()["humanscore"])
    change(described)
    save_file(load_file(path), other := tmp_path / "other.safetensors", {"humanscore": json.dumps(described)})
    with pytest.raises(HumanScoreError, match=f"other.safetensors.*{message}"):
        load_model(other)


def test_a_model_cut_short_is_refused(tmp_path):
    save_model(scorer().model, path := tmp_path / "model.safetensors")
    content = path.read_bytes()
    for length in (0, 7, 500, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(HumanScoreError, match="damaged"):
            load_model(path)
