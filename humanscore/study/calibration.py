"""Refitting a model's 0-100 scale on a named set of rollouts."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from db.models import add_model, is_stale, model_path, report_path
from db.workspace import Workspace
from humanscore.study.reports import load_report, write_json
from humanscore.study.training import new_model_name
from rm.model import Model, read_model, save_model
from rm.scoring import score_all
from rollouts.files import AS_FOUND, ReadOptions
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import EVERY_CORE, Workers
from rollouts.utils.progress import progress


def recalibrated(
    path: Path,
    files: Sequence[Path],
    name: str,
    workers: Workers = EVERY_CORE,
    options: ReadOptions = AS_FOUND,
) -> Model:
    """The model with the scale of these rollouts. A refused file stops it, as the rest differ in scale."""
    model, raw = read_model(path), []
    for _, score in progress(score_all(path, files, workers, options), "Scoring", len(files)):
        if isinstance(score, HumanScoreError):
            raise score
        raw.append(score.reward)
    return replace(model, calibration=model.calibration.refitted(np.array(raw), name))


def add_recalibrated(workspace: Workspace, parent: str, model: Model) -> Path:
    """Make `model` the study's latest, with its parent's validation, which no scale changes."""
    report = load_report(workspace, parent)
    name = new_model_name(report.preset)
    save_model(model, model_path(workspace, name))
    write_json(
        report_path(workspace, name), report.to_json() | {"model": name, "scale": asdict(model.calibration)}
    )
    with workspace.write() as connection:
        add_model(connection, name, report.preset, model.label_origin, is_stale(connection, parent))
    return model_path(workspace, name)
