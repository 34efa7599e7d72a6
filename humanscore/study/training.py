"""Training and validating a model on a study's labels."""

import hashlib
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from filelock import FileLock

from db.groups import source_groups
from db.models import add_model, model_path, report_path
from db.verdicts import LabelSelection
from db.workspace import Workspace
from humanscore.results.report import Report
from humanscore.study.reports import load_report, log_progress, write_json
from humanscore.study.training_data import TrainingData, pairs_by_side, prepared_features, training_data
from rm.evaluation.audit import audit
from rm.evaluation.learning_curve import learning_curve, still_needed
from rm.evaluation.validation import strict_test_pairs, validate
from rm.features.cache import Features
from rm.features.skeleton import skeleton_of
from rm.features.tokens import Recipe, choose_recipe
from rm.inference import pick_device
from rm.model import Model, save_model
from rm.settings import Settings, preset_settings
from rm.training.comparisons import on_side
from rm.training.loop import Run
from rm.training.trainer import Trained, reward_gaps, train_network, views_needed
from rm.trust import Trust
from rollouts.utils.parallel import EVERY_CORE, Workers

_COPIES_A_KIND = 20


def train_model(
    workspace: Workspace,
    preset: str = "fast",
    labels: LabelSelection = "human",
    seed: int = 0,
    *,
    overrides: Mapping[str, Any] | None = None,
    without: Collection[str] = (),
    forces: bool = False,
    future_reference: bool = False,
    device: str = "auto",
    workers: Workers = EVERY_CORE,
) -> Report:
    """Train a model, make it the study's latest, and return its report.

    `overrides` changes fields of `rm.settings.Settings`, and `without` leaves signals out. After a kill, the
    same call on the same labels goes on from its last checkpoint.
    """
    began, settings = time.monotonic(), preset_settings(preset, overrides)
    pick_device(device)
    data = training_data(workspace, labels)
    recipe = choose_recipe(settings, forces=forces, without=without, future_reference=future_reference)
    name = new_model_name(preset)
    log = partial(log_progress, workspace, name, data.label_origin)
    log("features", [])
    features = prepared_features(
        workspace, recipe, data.comparisons, views_needed(data.comparisons, settings), workers
    )
    run = Run(seed, device, log=partial(log, "training"))
    model, (*_, history, weights) = fit_model(workspace, data, features, settings, run)
    log("validating", history)
    log_odds = (
        reward_gaps(model, features, strict_test_pairs(data.comparisons)) / model.calibration.temperature
    )
    test_clips = {clip: pair.group for pair in on_side(data.comparisons, "test") for clip in (pair.a, pair.b)}
    report: dict[str, Any] = {
        "model": name,
        "preset": preset,
        "label_origin": data.label_origin,
        **validate(data.comparisons, log_odds, features.diagnostics),
        "split": data.split,
        "labelled_pairs": pairs_by_side(data.comparisons),
        "labels": labels,
        "labels_digest": data.digest,
        "seed": seed,
        "signals": recipe.signals,
        "settings": asdict(settings),
        "scale": asdict(model.calibration),
        "history": history,
        "annotators": _annotators(data, weights),
        "learning_curve": learning_curve(model, data.comparisons, features, weights, run),
        "audit": {"model": name, **audit(model, test_clips, _COPIES_A_KIND)},
        "seconds": time.monotonic() - began,
    }
    groups = len({pair.group for pair in data.comparisons})
    report["needed"] = still_needed(report, len(data.comparisons), groups)
    save_model(
        replace(model, trust=Trust.of(report, sorted(data.learnt_labels))), model_path(workspace, name)
    )
    write_json(report_path(workspace, name), report)
    _register(workspace, name, preset, data)
    log("done", history)
    return replace(load_report(workspace, name), saved=model_path(workspace, name))


def fit_model(
    workspace: Workspace, data: TrainingData, features: Features, settings: Settings, run: Run
) -> tuple[Model, Trained]:
    """A model of the train and validation sides, and how it was trained. It is not saved.

    Runs that differ in anything have their own checkpoints. Identical ones take turns.
    """
    folder = workspace.models / "unfinished" / _fingerprint(data, features.recipe, settings, run.seed)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        run = replace(run, checkpoint=folder / "checkpoint.pt")
        trained = train_network(on_side(data.comparisons, "train", "validation"), features, settings, run)
        shutil.rmtree(folder, ignore_errors=True)
    trained_on = tuple(sorted({*data.split["train"], *data.split["validation"]}))
    skeleton = skeleton_of(workspace.robot)
    about = data.label_origin, trained_on, skeleton, tuple(data.split["validation"])
    return Model(trained.network, features.recipe, trained.calibration, *about), trained


def new_model_name(preset: str) -> str:
    """A name that says what and when, and that no other run has."""
    return f"{preset}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"


def _annotators(data: TrainingData, weights: Mapping[str, float]) -> list[dict[str, Any]]:
    votes = Counter(voter for pair in on_side(data.comparisons, "train") for voter in pair.voters)
    return [
        {"name": name, "votes": votes[name], "weight": weights[name]}
        for name in sorted(weights, key=weights.__getitem__)
    ]


def _fingerprint(data: TrainingData, recipe: Recipe, settings: Settings, seed: int) -> str:
    return hashlib.sha256(repr((data.digest, recipe.key, settings, seed)).encode()).hexdigest()[:16]


def _register(workspace: Workspace, name: str, preset: str, data: TrainingData) -> None:
    """A model is stale at once if rollouts added meanwhile joined a test group to another side."""
    with workspace.write() as connection:
        now = {
            motion
            for group in source_groups(connection).values()
            if group.side == "test"
            for motion in group.motions
        }
        add_model(connection, name, preset, data.label_origin, stale=not now.issuperset(data.split["test"]))
