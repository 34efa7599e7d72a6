"""Using a study's models: to score rollouts, to refit a scale, and as a reward."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from db.models import add_model, find_model_file, is_stale, model_path, report_path
from db.workspace import Workspace
from humanscore.api.models import Calibrated, FilePath, recalibrated
from humanscore.study.models.trust import model_notes
from rm.trust import NO_MODEL
from rollouts.files import RolloutSources
from rollouts.utils.errors import HumanScoreError


def model_file(workspace: Workspace, model: FilePath | None) -> Path:
    """The file of a model that is given by its path or its name in the study, by default the latest."""
    if (file := find_model_file(workspace, model)) is None:
        raise HumanScoreError(f"{workspace.root}: no model here. {NO_MODEL}")
    return file


def add_recalibrated(
    workspace: Workspace, rollouts: RolloutSources, name: str | None, reading: dict[str, Any]
) -> Calibrated:
    """Make a new latest model with the scale of these rollouts. No scale changes its parent's validation."""
    from humanscore.study.models.reports import load_report, write_json
    from humanscore.study.models.training import new_model_name
    from rm.model import save_model

    parent = model_file(workspace, None)
    model, report = recalibrated(rollouts, parent, name, reading), load_report(workspace, parent.stem)
    path = model_path(workspace, new_model_name(report.preset))
    save_model(model, path)
    changed = {"model": path.stem, "scale": asdict(model.calibration)}
    write_json(report_path(workspace, path.stem), report.to_json() | changed)
    with workspace.write() as connection:
        add_model(connection, path.stem, report.preset, model.label_origin, is_stale(connection, parent.stem))
    return Calibrated(path, model.calibration.fitted_on, model_notes(path, workspace))
