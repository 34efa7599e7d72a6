"""Cheats, careless annotators, parents and how far a model can be trusted."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch

import humanscore
from annotate.people import set_excluded
from db.labels import ensure_annotators, retract_label
from db.models import latest_model
from humanscore.study.models.trust import model_notes
from rm.features.tokens import FORMAT
from rm.model import read_model, save_model
from rm.training import spoiled
from rollouts.utils.errors import HumanScoreError
from tests.labelling import all_pairs, label_pairs
from tests.rm.models import SMALL, driven, random_model
from tests.support import make_rollout, save_rollout

pytestmark = pytest.mark.xdist_group("trust")

QUICK = SMALL | {"members": 2, "epochs": 2, "curve_points": 0, "spoiled_pairs": 36}
ORDER = ["steady", "wobbly", "shaky"]


def arrays(rollout, qpos=None):
    return {"qpos": rollout.qpos if qpos is None else qpos, "ref_qpos": rollout.ref_qpos, "fps": 50}


def smoother_wins(pairs):
    return {p.pair_id: "ab"[ORDER.index(p.tracker_a) > ORDER.index(p.tracker_b)] for p in pairs}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """40 motions, with a model of labels that care for smoothness alone."""
    folder = tmp_path_factory.mktemp("trust")
    # With more jitter the feet would really slide, and these would be no honest trackers.
    noises = dict(zip(ORDER, (0.0005, 0.001, 0.002), strict=True))
    rollouts = [make_rollout(seed, 50, name, noise) for seed in range(40) for name, noise in noises.items()]
    with humanscore.Study(folder / "study") as study:
        study.add([save_rollout(rollout, folder / "rollouts") for rollout in rollouts])
        study.pair()
        label_pairs(study.workspace, smoother_wins(all_pairs(study.workspace)), "careful")
        study.train(labels="scripted", settings=SMALL | {"members": 2, "epochs": 4})
    return folder / "study"


@pytest.fixture
def study(original, tmp_path):
    with humanscore.Study(shutil.copytree(original, tmp_path / "study")) as copy:
        yield copy


def test_cheats_lose_to_an_honest_rollout_though_the_labels_favour_them(study):
    honest = make_rollout(100, 100)
    floating, sliding = honest.ref_qpos.copy(), honest.ref_qpos.copy()
    floating[:, 2] += 0.1
    sliding[:, 1] += 0.3 * np.arange(100) / 50
    cheats = [arrays(honest, qpos) for qpos in (floating, sliding, honest.ref_qpos[[0] * 100])]
    model = read_model(latest_model(study.workspace))

    def wins(model):
        own, *others = humanscore.Scorer(model).score_batch([arrays(honest), *cheats])
        return [own.reward > other.reward for other in others]

    assert all(wins(model))
    model.network.guard = None
    assert not all(wins(model))


def test_the_audit_is_in_the_report_and_tells_a_model_that_can_be_fooled(study, cli):
    audit = json.loads(cli("audit", "--json", "-w", study.root).stdout)
    assert audit | {"notes": []} == json.loads(cli("report", "--json", "-w", study.root).stdout)["audit"]
    assert audit["win_rate"] > 0.95
    assert not study.audit().fooled_by
    assert audit["motions"] == len(study.report().split["test"])
    assert len(study.audit().to_pandas()) == len(spoiled.SPOILINGS)
    study.train(labels="scripted", settings=QUICK | {"spoiled_pairs": 0})
    assert "sliding reference" in study.audit().fooled_by
    assert "can be fooled by" in cli("report", "-w", study.root).stdout


def test_copies_come_from_the_train_split_and_are_never_stored(study, monkeypatch):
    taught, make = [], spoiled.spoiled_pairs
    monkeypatch.setattr(
        "rm.training.trainer.spoiled_pairs", lambda clips, *rest: taught.extend(clips) or make(clips, *rest)
    )
    before = study.status()
    study.train(labels="scripted", settings=QUICK)
    train = [pair for pair in all_pairs(study.workspace) if pair.split == "train"]
    assert set(taught) == {clip for pair in train for clip in study.workspace.clips(pair)}
    assert replace(study.status(), models=1) == before


def test_standing_still_does_not_pay_at_the_start_of_an_episode(study):
    stream = humanscore.RewardStream(humanscore.load_model(latest_model(study.workspace)).module(), 2)
    honest, rewards = make_rollout(100, 30), []
    for qpos, ref_qpos in zip(honest.qpos, honest.ref_qpos, strict=True):
        stream.step(torch.tensor(np.stack([qpos, honest.qpos[0]])), torch.tensor(ref_qpos).expand(2, -1))
        rewards.append(stream.reward())
    moving, still = torch.stack(rewards).sum(dim=0)
    assert still < moving / 4


def test_someone_who_clicks_at_random_counts_for_little(study):
    rng, pairs = Random(0), all_pairs(study.workspace)
    label_pairs(study.workspace, smoother_wins(pairs[::2]), "second")
    label_pairs(study.workspace, {p.pair_id: rng.choice(["a", "b", "both_good"]) for p in pairs}, "careless")
    report = study.train(labels="scripted", settings=QUICK)
    weights = {row.name: row.weight for row in report.annotators}
    assert weights["careless"] < 0.15 < 0.9 < min(weights["careful"], weights["second"])
    assert "careless" in str(report)
    assert not study.train(labels="scripted", settings=QUICK | {"weigh_annotators": False}).annotators


def test_a_model_of_coin_flips_says_so_wherever_its_file_goes(study, cli, tmp_path):
    assert "chance" not in " ".join(study.report().notes)
    rng = Random(0)
    label_pairs(
        study.workspace, {p.pair_id: rng.choice("ab") for p in all_pairs(study.workspace)}, kind="ruling"
    )
    report = study.train(labels="scripted", settings=QUICK)
    assert "no better than chance" in report.verdict
    file = shutil.copy(report.saved, tmp_path / "sent.safetensors")
    assert "no better than chance" in model_notes(file)[0]


def test_a_model_that_lost_to_a_baseline_says_so(study):
    report = study.train(labels="scripted", without=["kinematics", "reference", "contact"], settings=QUICK)
    assert report.baselines["joint_jerk"].align_rate == 1 > report.align_rate
    assert any(
        "lost to a baseline" in note and "joint_jerk (1.000)" in note for note in model_notes(report.saved)
    )


def test_a_model_is_out_of_date_just_when_labels_that_it_learnt_from_lapse(study):
    workspace = study.workspace
    by_split = {pair.split: pair for pair in all_pairs(workspace)}
    train, test = by_split["train"], by_split["test"]
    with workspace.write() as connection:
        person = ensure_annotators(connection, [])["careful"]
        retract_label(connection, test.pair_id, person, "vote")
    label_pairs(workspace, smoother_wins([train]), "newcomer")
    assert not study.report().out_of_date
    with workspace.write() as connection:
        retract_label(connection, train.pair_id, person, "vote")
    assert "learnt from 1 label since" in " ".join(study.report().notes)
    label_pairs(workspace, smoother_wins([train]), "careful")
    assert not study.report().out_of_date
    study.retire(pair=train.pair_id)
    assert study.report().out_of_date
    assert not study.train(labels="scripted", settings=QUICK).out_of_date
    with workspace.write() as connection:
        set_excluded(connection, person, True)
    assert study.report().out_of_date


def test_the_report_has_a_learning_curve_and_says_what_more_is_needed(study):
    report = study.report()
    sizes = [point.pairs for point in report.learning_curve]
    assert sizes == [report.labelled_pairs["train"] >> halvings for halvings in (3, 2, 1, 0)]
    assert report.learning_curve[-1].align_rate > 0.9
    assert report.needed.motions > 0
    assert "To narrow the interval to ±0.03" in str(report)


def test_a_child_starts_from_its_parent_and_keeps_what_that_rests_on(study, cli):
    parent = study.report()
    still = ["--set", "learning_rate=0", "--set", "fault_learning_rate=0", "--set", "epochs=1"]
    cli("train", "--from", parent.model, "--labels", "scripted", *still, "-w", study.root)
    child = study.report()
    assert (child.parent, child.split, child.settings["width"]) == (parent.model, parent.split, 16)
    old, new = (read_model(study.workspace.models / f"{r.model}.safetensors") for r in (parent, child))
    assert torch.equal(old.network.fault_path.blend, new.network.fault_path.blend)
    assert new.trust.labels == old.trust.labels
    for options in ({"settings": {"width": 32}}, {"preset": "paper"}, {"forces": True}):
        with pytest.raises(HumanScoreError, match="goes on from"):
            study.train(parent=parent.model, labels="scripted", **options)


def test_a_child_is_never_validated_on_what_its_parent_learnt(study, tmp_path):
    split, file = study.report().split, tmp_path / "elsewhere.safetensors"
    seen = (split["test"][0], f"{split['test'][1].upper()}_flipped", split["validation"][0])
    save_model(replace(random_model(), trained_on=seen, label_origin="human"), file)
    child = study.train(parent=file, labels="scripted", settings={"epochs": 1, "curve_points": 0})
    assert child.split["test"] == split["test"][2:]
    assert child.split["validation"] == split["validation"][1:]
    assert set(child.split["train"]) == {*split["train"], split["validation"][0]}
    assert child.label_origin == "human+scripted"
    assert set(seen) < set(read_model(child.saved).trained_on)
    assert study.ablate(retrain=False).pairs == child.pairs
    save_model(replace(random_model(), trained_on=tuple(split["validation"])), file)
    with pytest.raises(HumanScoreError, match="parent model learnt from"):
        study.train(parent=file, labels="scripted")


def test_a_model_of_the_first_format_can_be_audited_and_go_on(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[3] / "released/format-0002.zip", tmp_path)
    with humanscore.Study(tmp_path / "workspace") as study:
        parent, old = study.report(), humanscore.load_model(latest_model(study.workspace))
        assert parent.audit is None
        assert "sliding reference" in study.audit().fooled_by
        still = {"learning_rate": 0, "fault_learning_rate": 0, "epochs": 1, "curve_points": 0}
        child = study.train(parent=parent.model, labels="scripted", settings=still)
        assert child.split == parent.split
        assert child.audit.win_rate > study.audit(parent.model).win_rate
    assert (old.model.recipe.version, read_model(child.saved).recipe.version) == (1, FORMAT)


def test_the_authors_checkpoint_can_be_audited_and_go_on(real_data, study, tmp_path):
    checkpoint = real_data / "humantracker/tiny_checkpoint.pt"
    with pytest.raises(HumanScoreError, match="records foot_force, action, motor_target"):
        study.audit(checkpoint)
    rollouts = [driven(make_rollout(seed, 50, name)) for seed in range(8) for name in ORDER]
    with humanscore.Study(tmp_path / "driven") as other:
        other.add([save_rollout(rollout, tmp_path / "rollouts") for rollout in rollouts])
        assert other.audit(checkpoint).fooled_by  # Its weights are random.
        other.pair()
        other.judge()
        child = other.train(parent=checkpoint, labels="scripted", settings={"learning_rate": 0, "epochs": 1})
    assert (child.preset, child.label_origin, child.annotators) == ("released", "scripted+unknown", [])
    old, new = (read_model(path).network for path in (checkpoint, child.saved))
    assert new.guard is None
    assert all(torch.equal(value, new.state_dict()[name]) for name, value in old.state_dict().items())
