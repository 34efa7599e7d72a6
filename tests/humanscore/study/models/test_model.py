import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from safetensors.numpy import load_file

import humanscore
from db.groups import join_groups, source_groups
from db.models import latest_model, list_models
from db.workspace import Workspace
from humanscore.study.additions import add_rollouts
from humanscore.study.labelling.scripted_labels import add_scripted_labels
from humanscore.study.models.reports import load_ablation, load_report, training_progress
from humanscore.study.models.training import train_model
from humanscore.study.pairs import add_balanced_pairs
from humanscore.study.uncertain_pairs import add_uncertain_pairs
from rm.features import cache as features
from rm.training import loop
from rollouts.g1 import FAMILIES
from rollouts.robots.rotations import mirror_qpos
from rollouts.utils.errors import HumanScoreError
from tests.labelling import all_pairs, label_pairs, prefer, table_rows
from tests.rm.models import SMALL, driven
from tests.support import BRIEF, command, make_rollout, make_study, save_rollout

pytestmark = pytest.mark.xdist_group("model")

NOISES = {"steady": 0.002, "wobbly": 0.006, "shaky": 0.015, "wild": 0.04}
ANY_PRESET = SMALL | {"members": 2, "epochs": 2, "batch": 16}
QUICK = ANY_PRESET | BRIEF


def add(workspace, folder, rollouts):
    assert not add_rollouts(workspace, [save_rollout(rollout, folder) for rollout in rollouts]).refused


def attempts(seed, **options):
    family = FAMILIES[seed % 3]
    return [make_rollout(seed, 50, name, noise, family=family, **options) for name, noise in NOISES.items()]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """18 motions of 3 families, 72 of their 108 pairs labelled by two scripted annotators, and a model."""
    folder = tmp_path_factory.mktemp("model")
    workspace = Workspace(folder / "study", create=True)
    add(workspace, folder / "rollouts", [each for seed in range(18) for each in attempts(seed)])
    add_balanced_pairs(workspace, 72)
    for seed in (0, 1):
        add_scripted_labels(workspace, seed=seed)
    train_model(workspace, labels="scripted")
    workspace.close()
    return folder


@pytest.fixture
def trained(original, tmp_path):
    workspace = Workspace(shutil.copytree(original / "study", tmp_path / "study"))
    yield workspace
    workspace.close()


def weights(workspace, preset="fast", labels="scripted", seed=0, **overrides):
    train_model(workspace, preset, labels, seed, overrides=QUICK | overrides)
    return np.concatenate([each.ravel() for _, each in sorted(load_file(latest_model(workspace)).items())])


def test_the_report_is_complete_and_says_scripted(trained, cli):
    report = json.loads(cli("report", "--json", "-w", trained.root).stdout)
    assert report["align_rate"] > 0.9
    assert report["label_origin"] == "scripted"
    assert report["families"]["Ground"]["align_rate"] is None
    assert report["baselines"]["joint_jerk"]["align_rate"] > 0.9
    assert report["agreement"]["align_rate"] > 0.9
    assert sum(row["pairs"] for row in report["tracker_pairs"]) == report["pairs"]
    assert sorted(map(len, report["split"].values())) == [2, 4, 12]
    trained_on = humanscore.load_model(latest_model(trained)).trained_on
    assert set(trained_on) == {*report["split"]["train"], *report["split"]["validation"]}
    assert training_progress(trained)["history"] == report["history"]
    text = cli("report", "-w", trained.root, "--plot", trained.root / "report.svg").stdout
    assert all(words in text for words in ("rests on scripted labels", "missing", "does not beat", "Ceiling"))
    assert "scripted labels" in (trained.root / "report.svg").read_text()


def test_human_labels_are_the_default(trained, cli):
    assert "--labels scripted" in cli("train", "-w", trained.root, ok=False).stderr
    prefer(trained, list(NOISES)[::-1], origin="human")
    assert train_model(trained, labels="all", overrides=QUICK).label_origin == "human+scripted"
    # These labels prefer jitter, which only the Transformer can express and which the guard would overrule.
    contrary = train_model(trained, overrides={"members": 1, "batch": 16, "spoiled_pairs": 0})
    assert (contrary.label_origin, contrary.baselines["joint_jerk"].align_rate) == ("human", 0)
    assert contrary.align_rate > 0.8


def test_too_few_labels_and_no_model_say_what_is_needed(study, cli):
    assert "Added 5 scripted labels" in cli("judge", "--count", 5, "-w", study.root).stdout
    assert "Added 7 scripted labels" in cli("judge", "-w", study.root).stdout
    assert add_scripted_labels(study) == 0
    assert {row.origin for row in table_rows(study)} == {"scripted"}
    assert "rhythm" in cli("judge", "--judge", "nobody", "-w", study.root, ok=False).stderr
    assert "at least 20 pairs" in cli("train", "--labels", "all", "-w", study.root, ok=False).stderr
    rollouts = study.root.parent / "rollouts"
    for arguments in (["report"], ["ablate"], ["score", rollouts], ["pair", "--strategy", "uncertain"]):
        assert "humanscore train" in cli(*arguments, "-w", study.root, ok=False).stderr


def test_a_test_split_of_ties_gives_no_number(trained, cli):
    ties = {pair.pair_id: "both_good" for pair in all_pairs(trained) if pair.split == "test"}
    label_pairs(trained, ties, kind="ruling")
    report = train_model(trained, labels="scripted", overrides=QUICK)
    assert (report.align_rate, report.pooled, report.baselines["mpjpe"].align_rate) == (None,) * 3
    assert "not validated" in cli("report", "-w", trained.root, "--plot", trained.root / "plot.html").stdout
    assert "No test pair" in cli("ablate", "-w", trained.root, ok=False).stderr


@pytest.mark.usefixtures("brief_training")
def test_nothing_is_fitted_or_chosen_on_test(trained, tmp_path):
    before, scale = weights(trained), load_report(trained).scale
    test = load_report(trained).split["test"]
    add(trained, tmp_path, [make_rollout(int(name[-3:]), 50, "awful", 0.3, fall_at=20) for name in test])
    add_balanced_pairs(trained, 1000)
    for annotator in "xyz":
        label_pairs(
            trained, {pair.pair_id: "a" for pair in all_pairs(trained) if pair.split == "test"}, annotator
        )
    assert np.array_equal(weights(trained), before)
    assert load_report(trained).scale == scale
    assert load_report(trained).align_rate < 0.9
    assert not np.array_equal(weights(trained, seed=1), before)


def test_copies_stay_in_their_originals_split(trained, tmp_path):
    split = load_report(trained).split
    originals = [names[0] for names in split.values()]
    for name in originals:
        seed = int(name[-3:])
        flipped = [
            replace(each, qpos=mirror_qpos(each.qpos), ref_qpos=mirror_qpos(each.ref_qpos))
            for each in attempts(seed, motion=f"other_{seed}")
        ]
        add(trained, tmp_path, flipped + attempts(seed, motion=f"renamed_{seed}"))
    add_balanced_pairs(trained, 1000)
    add_scripted_labels(trained)
    later = train_model(trained, labels="scripted", overrides=QUICK).split
    for part, name in zip(split, originals, strict=True):
        assert set(later[part]) == {*split[part], f"other_{int(name[-3:])}", f"renamed_{int(name[-3:])}"}


@pytest.mark.usefixtures("brief_training")
def test_shuffled_labels_score_about_a_half(tmp_path):
    workspace = make_study(tmp_path, 2000, motions=20, frames=50, trackers="abcdefghijkl")
    rng = Random(0)
    label_pairs(workspace, {pair.pair_id: rng.choice("ab") for pair in all_pairs(workspace)})
    report = train_model(workspace, labels="scripted", overrides=QUICK | {"batch": 64})
    workspace.close()
    assert report.pairs > 250
    assert report.pooled == pytest.approx(0.5, abs=0.1)
    assert "beats every baseline" not in report.verdict


@pytest.mark.usefixtures("brief_training")
def test_an_interrupted_run_resumes_and_ends_as_a_whole_one(trained, monkeypatch):
    whole, steps = weights(trained, dropout=0.1), []

    def follow(stop):
        def progress(remaining, description, total):
            for step in remaining:
                if step == stop:
                    raise KeyboardInterrupt
                steps.append(step)
                yield step

        return progress

    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop, "_SECONDS_A_CHECKPOINT_EARNS", 0)
    monkeypatch.setattr(loop, "progress", follow(4))
    with pytest.raises(KeyboardInterrupt):
        weights(trained, dropout=0.1)
    assert len(list_models(trained)) == 2
    monkeypatch.setattr(loop, "progress", follow(None))
    assert np.array_equal(weights(trained, dropout=0.1), whole)
    assert steps == list(range(6))


def test_training_stops_early_and_keeps_the_best_epoch(trained):
    still = {"learning_rate": 0, "fault_learning_rate": 0, "epochs": 30, "patience": 2}
    history = train_model(trained, labels="scripted", overrides=QUICK | still).history
    assert [entry["best"] for entry in history] == [True, False, False]


def test_caches_and_memory_limits_change_nothing(trained, monkeypatch):
    before = weights(trained)
    first, second, *_ = trained.features.rglob("*.safetensors")
    first.write_bytes(first.read_bytes()[:100])
    second.unlink()
    monkeypatch.setattr(features, "MEMORY_BYTES", 0)
    assert np.array_equal(weights(trained), before)


def test_accumulated_gradients_equal_one_batch(trained):
    losses = []
    for size in (3, 16):
        overrides = ANY_PRESET | {"members": 1, "dropout": 0, "learning_rate": 1e-3, "micro_batch": size}
        history = train_model(trained, "paper", "scripted", overrides=overrides).history
        losses.append([entry["validation_loss"] for entry in history])
    assert losses[0] == pytest.approx(losses[1], abs=1e-5)
    assert losses[0][1] < losses[0][0]


def test_two_runs_at_once_both_finish(trained):
    shutil.rmtree(trained.features)
    brief = [f"--set={name}={value}" for name, value in BRIEF.items()]
    arguments = command("train", "--labels", "scripted", *brief, "-w", trained.root)
    runs = [subprocess.Popen(arguments, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    first, second, _ = (load_report(trained, row.name) for row in list_models(trained))
    assert first.model != second.model
    # Which run encoded a clip, and beside which others, moves its features by a rounding error.
    assert first.history == [pytest.approx(entry, rel=1e-3) for entry in second.history]


@pytest.mark.usefixtures("brief_training")
def test_forces_are_read_only_when_asked_for(tmp_path, cli):
    workspace = Workspace(tmp_path / "study", create=True)
    add(workspace, tmp_path, [driven(each) for seed in range(5) for each in attempts(seed)])
    add_balanced_pairs(workspace, 1000)
    add_scripted_labels(workspace)
    options = {"labels": "scripted", "overrides": QUICK}
    assert "action" in train_model(workspace, "released", "scripted", overrides=ANY_PRESET).signals
    assert "foot_force" not in train_model(workspace, **options).signals
    assert "foot_force" in train_model(workspace, forces=True, **options).signals

    stops = make_rollout(0, 50, "stops")
    add(workspace, tmp_path, [replace(stops, qpos=stops.qpos[:20])])
    assert "--without foot_force" in cli("score", tmp_path / "stops", "-w", workspace.root, ok=False).stderr
    assert add_uncertain_pairs(workspace, 10) == 4
    add_scripted_labels(workspace)
    with pytest.raises(HumanScoreError, match=r"'stops' on motion 'motion_000'.*foot_force"):
        train_model(workspace, forces=True, **options)
    with pytest.raises(HumanScoreError, match=r"'stops' on motion 'motion_000'.*--without action"):
        train_model(workspace, "released", "scripted", overrides=ANY_PRESET)
    workspace.close()


def test_a_stale_report_says_so(trained, cli):
    with trained.write() as connection:
        group_of = {group.split: key for key, group in source_groups(connection).items()}
        join_groups(connection, {group_of["test"]: group_of["train"]})
    assert "report is stale" in cli("report", "-w", trained.root).stdout
    assert "stale" in cli("ablate", "-w", trained.root, ok=False).stderr
    assert not train_model(trained, labels="scripted", overrides=QUICK).stale


def test_ablate(trained, cli):
    report = train_model(trained, labels="scripted", overrides=QUICK)
    assert "scripted labels" in cli("ablate", "-w", trained.root).stdout
    rows = {row.name: row for row in load_ablation(trained, report.model).rows}
    assert len(rows) == 12
    assert rows["all signals"].align_rate == rows["5 s"].align_rate == report.align_rate
    # These trackers differ in jitter, which no single frame's joint angles show.
    assert rows["kinematics only"].align_rate < 0.8 < rows["no reference"].align_rate
    assert rows["no contact"].families["Daily"].align_rate > 0.9
    assert "future reference" in next(trained.reports.glob("*.svg")).read_text()
    assert latest_model(trained).stem == report.model


def test_calibrate_moves_the_scale_and_not_the_order(trained, original, cli, tmp_path):
    def scores(*arguments):
        rows = json.loads(cli("score", rollouts, "--json", "-w", trained.root, *arguments).stdout)
        return np.array([row["humanscore"] for row in rows])

    rollouts, old = original / "rollouts" / "shaky", latest_model(trained)
    before = scores()
    cli("calibrate", rollouts, "--name", "shaky set", "-w", trained.root)
    assert np.median(scores()) == pytest.approx(50, abs=0.1)
    assert np.array_equal(scores().argsort(), before.argsort())
    assert np.array_equal(scores("--model", old), before)
    assert load_report(trained).scale["fitted_on"] == "shaky set (18 rollouts)"
    cli("calibrate", rollouts, "--model", old, "--out", tmp_path / "copy.safetensors")
    assert np.array_equal(scores("--model", tmp_path / "copy.safetensors"), scores())
    one = next(rollouts.rglob("*.npz"))
    assert "at least 4 rollouts" in cli("calibrate", one, "-w", trained.root, ok=False).stderr


def test_the_timeline_finds_a_burst_of_jitter(trained, cli, tmp_path):
    rollout = make_rollout(frames=400)
    rollout.qpos[260:310] = make_rollout(frames=400, noise=0.05).qpos[260:310]
    arguments = ("score", save_rollout(rollout, tmp_path), "-w", trained.root)
    (row,) = json.loads(cli(*arguments, "--json", "--plot", tmp_path / "timeline.png").stdout)
    assert row["timeline"]["worst"][0]["start"] == pytest.approx(5.2, abs=0.21)
    assert (row["worst_start"], row["timeline"]["moments"][-1]["end"]) == (250, 8)
    assert (tmp_path / "timeline.png").read_bytes().startswith(b"\x89PNG")
    text = cli(*arguments, "--timeline").stdout
    assert "Costliest moments" in text
    assert "scripted labels" in text


def test_uncertain_pairs_keep_families_and_held_out_pairs_as_balanced_would(trained, tmp_path):
    add(
        trained,
        tmp_path,
        [make_rollout(seed, 50, "twin", NOISES["wobbly"], family=FAMILIES[seed % 3]) for seed in range(18)],
    )
    trained.close()
    other = Workspace(shutil.copytree(trained.root, tmp_path / "other"))
    assert add_uncertain_pairs(trained, 18, seed=3) == add_balanced_pairs(other, 18, seed=3) == 18
    ours, even = all_pairs(trained)[72:], all_pairs(other)[72:]
    other.close()
    assert Counter(pair.family for pair in ours) == Counter(pair.family for pair in even)
    assert [p.key for p in ours if p.split != "train"] == [p.key for p in even if p.split != "train"]

    def close_calls(pairs):
        return sum({pair.tracker_a, pair.tracker_b} == {"twin", "wobbly"} for pair in pairs)

    assert close_calls(ours) > close_calls(even)


def test_the_api_works_beside_the_users_own_modules(trained, original, tmp_path):
    for name in ("db", "render", "app", "utils", "annotate"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the user module was imported')")
    script = f"""
import sys, humanscore
assert "torch" not in sys.modules and "numpy" not in sys.modules
import numpy as np
file = {str(next((original / "rollouts" / "steady").rglob("*.npz")))!r}
by_file, by_arrays = humanscore.load_model({str(latest_model(trained))!r}).score_batch([file, np.load(file)])
assert abs(by_file.humanscore - by_arrays.humanscore) < 1e-3 and by_file.humanscore > 50
assert "sqlalchemy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_reports_and_charts_import_no_torch(trained):
    script = f"""
import sys, humanscore.results.charts, humanscore.cli
humanscore.cli.app(["report", "-w", {str(trained.root)!r}], standalone_mode=False)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-P", "-c", script], check=True, capture_output=True)
