"""What must be said beside a model's scores. Nothing here imports torch."""

import json
from contextlib import suppress
from pathlib import Path

from db.learnt_labels import lapsed_labels
from db.models import is_stale, model_path, report_path
from db.workspace import Workspace
from rm.trust import Trust, read_trust
from rollouts.utils.wording import counted


def model_notes(path: Path, workspace: Workspace | None = None) -> list[str]:
    """Sentences for any model file: no better than chance, lost to a baseline, scripted, out of date, stale.

    Only a workspace can tell the last two. A model that is sound and rests on human labels has none.
    """
    trust, label_origin = read_trust(path)
    if workspace is None:
        return trust.notes(label_origin)
    own = path.resolve() == model_path(workspace, path.stem).resolve()
    if own and trust.pairs is None:  # The first format left validation to the report.
        with suppress(OSError, ValueError):
            trust = Trust.of(json.loads(report_path(workspace, path.stem).read_bytes()), [])
    notes = trust.notes(label_origin)
    if lapsed := count_lapsed(trust, workspace):
        notes.append(
            f"This model is out of date: it learnt from {counted(lapsed, 'label')} since excluded, withdrawn "
            "or retired. Train it again."
        )
    with workspace.read() as connection:
        if own and is_stale(connection, path.stem):
            notes.append(
                "This model's report is stale: newer rollouts joined motions from two parts of the split, so "
                "its test pairs may not have been unseen. Train it again."
            )
    return notes


def count_lapsed(trust: Trust, workspace: Workspace) -> int:
    """How many of the labels that a model learnt from no longer count in this study."""
    if not trust.labels:
        return 0
    with workspace.read() as connection:
        return len(lapsed_labels(connection).intersection(trust.labels))
