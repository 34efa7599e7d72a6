"""Timelines of stored rollouts. Pages get them through `run_cached`, since scoring imports torch."""

from typing import Any

from db.models import model_path
from db.workspace import Workspace
from rollouts.utils.errors import HumanScoreError


def timelines(
    workspace: Workspace, model: str, rollouts: list[tuple[str, int, float]]
) -> list[dict[str, Any]]:
    """For each content id, length and rate: the named model's timeline, or its refusal as `error`."""
    from rm.scoring import load_model

    clips = [workspace.clip(content_id, 0, frames, fps) for content_id, frames, fps in rollouts]
    return [
        {"error": str(score)} if isinstance(score, HumanScoreError) else score.timeline or {}
        for score in load_model(model_path(workspace, model)).attempt(clips, timelines=True)
    ]
