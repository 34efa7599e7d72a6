"""Auditing a model on spoiled copies of a study's rollouts."""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from db.groups import source_groups
from db.pairs import rollouts_recording
from db.workspace import Workspace
from humanscore.results.audit import Audit
from humanscore.study.models.training_data import groups_with
from humanscore.study.models.trust import model_notes
from rm.evaluation.audit import audit
from rm.features.tokens import RECORDED
from rm.model import Model, read_model
from rollouts.utils.errors import HumanScoreError
from rollouts.windows import windows


def audit_model(workspace: Workspace, path: Path) -> Audit:
    """The audit of one of our models, or of the authors' checkpoint."""
    model = read_model(path)
    if tuple(model.skeleton.joints) != workspace.robot.joints and model.recipe.inputs != "fast":
        raise HumanScoreError(
            f"{path}: this model is for the robot {model.skeleton.robot}, "
            f"and the study is for {workspace.robot.name}."
        )
    found = {"model": path.stem, **audit_figures(workspace, model), "notes": model_notes(path, workspace)}
    return TypeAdapter(Audit).validate_python(found)


def audit_figures(workspace: Workspace, model: Model) -> dict[str, Any]:
    """On the windows of every motion that the model never saw, whether labelled or not."""
    needed = [signal for signal in model.recipe.signals if signal in RECORDED]
    with workspace.read() as connection:
        seen = groups_with(source_groups(connection), model.trained_on)
        unseen = [row for row in rollouts_recording(connection, needed) if row.source_group not in seen]
    if not unseen:
        recorded = f" and records {', '.join(needed)}" * bool(needed)
        raise HumanScoreError(
            f"No rollout here is of a motion that the model never saw{recorded}. "
            "Add some with `humanscore add`."
        )
    clips = {
        workspace.clip(row.content_id, *window): row.source_group
        for row in unseen
        for window in windows(row.frames)
    }
    return audit(model, clips)
