"""Reading what training wrote: reports, ablations and progress. Nothing here imports torch."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from db.models import find_model, model_path, report_path
from db.workspace import Workspace
from humanscore.results.ablation import Ablation
from humanscore.results.report import Report
from humanscore.study.models.trust import count_lapsed, model_notes
from rm.trust import Trust, read_trust
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import origin_note

FEW_MOTIONS = 10
_REPORT = TypeAdapter(Report)


def load_report(workspace: Workspace, name: str | None = None) -> Report:
    """A model's validation, by default the latest's, with `stale`, a plain `verdict` and `notes` added."""
    row = find_model(workspace, name)
    path = report_path(workspace, row.name)
    try:
        report = replace(_REPORT.validate_json(path.read_bytes()), stale=row.stale)
    except (FileNotFoundError, ValueError) as error:
        raise HumanScoreError(f"{path}: the report is missing or damaged. Run `humanscore train`.") from error
    file = model_path(workspace, row.name)
    return replace(
        report,
        out_of_date=count_lapsed(read_trust(file)[0], workspace) > 0,
        verdict=_verdict(report),
        notes=[*model_notes(file, workspace), *_few_motions(report)],
    )


def ablation_path(workspace: Workspace, name: str) -> Path:
    """Where `ablate` keeps a model's results."""
    return workspace.reports / f"{name}.ablation.json"


def load_ablation(workspace: Workspace, name: str) -> Ablation | None:
    """What `ablate` found for a model, or None if it was not run."""
    if not (path := ablation_path(workspace, name)).exists():
        return None
    found = TypeAdapter(Ablation).validate_json(path.read_bytes())
    notes = [*model_notes(model_path(workspace, name), workspace), origin_note(found.label_origin)]
    return replace(found, notes=list(dict.fromkeys(filter(None, notes))))


def log_progress(
    workspace: Workspace, name: str, label_origin: str, stage: str, history: list[dict[str, Any]]
) -> None:
    """Replace a run's log. `stage` is `features`, `training`, `validating` or `done`.

    From the second epoch on, `seconds_left` is how long all remaining steps would take at the pace so far.
    """
    path, now = workspace.reports / f"{name}.progress.json", time.time()
    entry: dict[str, Any] = {"model": name, "label_origin": label_origin, "stage": stage, "updated_at": now}
    if stage == "training" and history:
        step, earlier = history[-1]["step"], json.loads(path.read_bytes()) if path.exists() else {}
        then, first = entry["first_epoch"] = earlier.get("first_epoch", (now, step))
        if step > first:
            entry["seconds_left"] = (history[-1]["steps"] - step) * (now - then) / (step - first)
    write_json(path, entry | {"history": history}, durable=False)


def training_progress(workspace: Workspace) -> dict[str, Any] | None:
    """The log of the training run that wrote last, or None. A run that was killed stays at its last stage."""
    logs = list(workspace.reports.glob("*.progress.json"))
    try:
        return json.loads(max(logs, key=lambda path: path.stat().st_mtime_ns).read_bytes())
    except ValueError:  # No log, or one emptied by a power cut.
        return None


def write_json(path: Path, content: dict[str, Any], *, durable: bool = True) -> None:
    """Write strict JSON, whole or not at all."""
    with atomic_path(path, durable=durable) as partial:
        partial.write_text(json.dumps(content, indent=1, allow_nan=False))


def _verdict(report: Report) -> str:
    if report.align_rate is None:
        return (
            "HumanScore is not validated: no test pair has a strict preference. Label pairs of more motions."
        )
    trust = Trust.of(report.to_json(), [])
    if trust.too_few_pairs:
        return "The test is too small to tell HumanScore from guessing. Label pairs of more motions."
    if trust.at_chance:
        return f"HumanScore ({report.align_rate:.3f}) is no better than chance."
    baselines = report.baselines
    if unbeaten := [name for name, rates in baselines.items() if (rates.lead or 0) <= 1e-9]:
        rivals = ", ".join(f"{name} ({baselines[name].align_rate:.3f})" for name in unbeaten)
        return f"HumanScore ({report.align_rate:.3f}) does not beat {rivals}."
    if close := [
        name for name, rates in baselines.items() if not rates.lead_interval or rates.lead_interval[0] <= 0
    ]:
        return f"HumanScore leads every baseline, but its lead over {', '.join(close)} could be chance."
    return "HumanScore beats every baseline by more than chance would explain."


def _few_motions(report: Report) -> list[str]:
    note = (
        f"The test split has few source motions ({report.motions}), so new ones may differ by more than the "
        "intervals suggest."
    )
    return [note] * (0 < report.motions < FEW_MOTIONS)
