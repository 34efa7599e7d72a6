"""Training and validating a model on a study's labels."""

import hashlib
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from db.groups import source_groups
from db.models import add_model, model_path, report_path
from db.verdicts import LabelSelection
from db.workspace import Workspace
from humanscore.results.report import Report
from humanscore.study.models.audits import audit_figures
from humanscore.study.models.parents import Parent, read_parent
from humanscore.study.models.reports import load_report, log_progress, write_json
from humanscore.study.models.training_data import (
    TrainingData,
    pairs_by_split,
    prepared_features,
    training_data,
)
from rm.evaluation.learning_curve import learning_curve
from rm.evaluation.needs import still_needed
from rm.evaluation.validation import strict_test_pairs, validate
from rm.features.cache import Features
from rm.features.skeleton import skeleton_of
from rm.features.tokens import choose_recipe
from rm.inference import pick_device
from rm.model import Model, save_model
from rm.settings import Settings, preset_settings
from rm.training.comparisons import in_split
from rm.training.loop import Run
from rm.training.trainer import Trained, reward_gaps, train_network, views_needed
from rm.trust import Trust
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import EVERY_CORE, Workers


def train_model(
    workspace: Workspace,
    preset: str | None = None,
    labels: LabelSelection = "human",
    seed: int = 0,
    *,
    overrides: Mapping[str, Any] | None = None,
    without: Collection[str] = (),
    forces: bool = False,
    future_reference: bool = False,
    parent_file: Path | None = None,
    device: str = "auto",
    workers: Workers = EVERY_CORE,
) -> Report:
    """Train a model, make it the study's latest, and return its report.

    `overrides` changes fields of `rm.settings.Settings`, and `without` leaves signals out. After a kill, the
    same call on the same labels goes on from its last checkpoint.
    """
    began, parent = time.monotonic(), read_parent(workspace, parent_file) if parent_file else None
    pick_device(device)
    if parent:
        if preset not in (None, parent.recipe.inputs) or without or forces or future_reference:
            raise HumanScoreError(
                f"A model that goes on from {parent.name} keeps its preset, {parent.recipe.inputs}, and its "
                "signals. With --from, leave out --preset, --without, --forces and --future-reference."
            )
        preset, settings, recipe = parent.recipe.inputs, parent.settings(overrides), parent.recipe
        data = training_data(workspace, labels, parent.model.trained_on, parent.learnt)
    else:
        settings = preset_settings(preset := preset or "fast", overrides)
        recipe = choose_recipe(settings, forces=forces, without=without, future_reference=future_reference)
        data = training_data(workspace, labels)
    name = new_model_name(preset)
    log = partial(log_progress, workspace, name, data.label_origin)
    log("features", [])
    features = prepared_features(
        workspace, recipe, data.comparisons, views_needed(data.comparisons, settings), workers
    )
    run = Run(seed, device, log=partial(log, "training"))
    model, trained = fit_model(workspace, data, features, settings, run, parent)
    log("validating", trained.history)
    report: dict[str, Any] = {
        "model": name,
        "preset": preset,
        "label_origin": model.label_origin,
        **_validation(model, data, features, trained.weights, run),
        "split": data.split,
        "labelled_pairs": pairs_by_split(data.comparisons),
        "labels": labels,
        "labels_digest": data.digest,
        "parent": parent and parent.name,
        "seed": seed,
        "signals": recipe.signals,
        "settings": asdict(settings),
        "scale": asdict(model.calibration),
        "history": trained.history,
    }
    with suppress(HumanScoreError):  # `humanscore audit` says why there is none.
        report["audit"] = {"model": name, **audit_figures(workspace, model)}
    save_model(replace(model, trust=Trust.of(report, model.trust.labels)), model_path(workspace, name))
    write_json(report_path(workspace, name), report | {"seconds": time.monotonic() - began})
    _register(workspace, name, preset, model.label_origin, data.split["test"])
    log("done", trained.history)
    return replace(load_report(workspace, name), saved=model_path(workspace, name))


def fit_model(
    workspace: Workspace,
    data: TrainingData,
    features: Features,
    settings: Settings,
    run: Run,
    parent: Parent | None = None,
) -> tuple[Model, Trained]:
    """A model of the train and validation splits, and how it was trained. It is not saved.

    Runs that differ in anything have their own checkpoints. Identical ones take turns.
    """
    shaped_by = data.digest, features.recipe.key, settings, run.seed, parent and parent.digest
    folder = workspace.models / "unfinished" / hashlib.sha256(repr(shaped_by).encode()).hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    learnt, start = (
        in_split(data.comparisons, "train", "validation"),
        parent.model.network if parent else None,
    )
    with FileLock(folder.with_suffix(".lock")):
        trained = train_network(
            learnt, features, settings, replace(run, checkpoint=folder / "checkpoint.pt"), start
        )
        shutil.rmtree(folder, ignore_errors=True)
    model = Model(
        trained.network,
        features.recipe,
        trained.calibration,
        data.label_origin,
        trained_on=tuple(sorted({*data.split["train"], *data.split["validation"]})),
        skeleton=skeleton_of(workspace.robot),
        held_out=tuple(data.split["validation"]),
        trust=Trust(labels=sorted(data.learnt_labels)),
    )
    return parent.passed_on(model) if parent else model, trained


def new_model_name(preset: str) -> str:
    """A name that says what and when, and that no other run has."""
    return f"{preset}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"


def _validation(
    model: Model, data: TrainingData, features: Features, weights: Mapping[str, float], run: Run
) -> dict[str, Any]:
    pairs = data.comparisons
    log_odds = reward_gaps(model, features, strict_test_pairs(pairs)) / model.calibration.temperature
    figures = validate(pairs, log_odds, features.diagnostics)
    votes = Counter(voter for pair in in_split(pairs, "train") for voter in pair.voters)
    return figures | {
        "learning_curve": learning_curve(model, pairs, features, weights, run),
        "needed": still_needed(pairs, log_odds),
        "annotators": [
            {"name": name, "votes": votes[name], "weight": weights[name]}
            for name in sorted(weights, key=weights.__getitem__)
        ],
    }


def _register(workspace: Workspace, name: str, preset: str, label_origin: str, tested_on: list[str]) -> None:
    """A model is stale at once if rollouts added meanwhile joined a test group to another split."""
    with workspace.write() as connection:
        test = [group for group in source_groups(connection).values() if group.split == "test"]
        now = {motion for group in test for motion in group.motions}
        add_model(connection, name, preset, label_origin, stale=not now.issuperset(tested_on))
