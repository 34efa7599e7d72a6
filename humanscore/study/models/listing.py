"""A study's models: listing, naming and deleting them, and saying how they differ."""

import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from db.counts import count_action
from db.models import find_model, list_models, model_path, remove_model, set_title
from db.workspace import Workspace
from humanscore.results.report import Report
from humanscore.results.result import Result, TextTable
from humanscore.study.study import Study
from rollouts.utils.errors import HumanScoreError

MAX_TITLE = 60


@dataclass(frozen=True)
class ModelEntry:
    """A model. Commands take its `name` or the `title` that it was given. `file` is None if that is gone."""

    name: str
    title: str | None
    preset: str
    label_origin: str
    created_at: float
    file: Path | None


@dataclass(frozen=True)
class Models(Result):
    """The study's models, the latest first."""

    models: list[ModelEntry]

    def sections(self) -> Iterator[str | TextTable]:
        rows = [
            [m.name, m.title or "", m.label_origin, time.ctime(m.created_at), str(m.file or "missing")]
            for m in self.models
        ]
        header = ["Model", "Title", "Labels", "Made", "File"]
        yield TextTable("The latest first", header, rows, len(header)) if rows else "There is no model yet."

    def records(self) -> list[dict[str, Any]]:
        return self.to_json()["models"]


def study_models(workspace: Workspace) -> Models:
    """List them."""
    found = []
    for row in list_models(workspace):
        file = path if (path := model_path(workspace, row.name)).is_file() else None
        found.append(ModelEntry(row.name, row.title, row.preset, row.label_origin, row.created_at, file))
    return Models(found)


def name_model(workspace: Workspace, model: str | None, title: str) -> None:
    """Give a model a title that no other has. An empty one takes its title away."""
    name, title = find_model(workspace, model).name, " ".join(title.split())
    if len(title) > MAX_TITLE or not title.isprintable():
        raise HumanScoreError(
            f"{title[:MAX_TITLE]!r} is not a title. Use up to {MAX_TITLE} printable characters."
        )
    with workspace.write() as connection:
        if any(row.name != name and title in (row.name, row.title) for row in list_models(workspace)):
            raise HumanScoreError(f"Another model is called {title!r}. Choose another title.")
        set_title(connection, name, title or None)
        count_action(connection)


def delete_model(workspace: Workspace, model: str) -> None:
    """Remove a model with its reports and exports. The row goes first, so that none names a missing file."""
    name = find_model(workspace, model).name
    with workspace.write() as connection:
        remove_model(connection, name)
        count_action(connection)
    for path in (model_path(workspace, name), *workspace.reports.glob(f"{name}.*")):
        path.unlink(missing_ok=True)
    shutil.rmtree(rewards_folder(workspace, name), ignore_errors=True)


def audit_json(workspace: Workspace, model: str, _rollouts_added: int) -> Any:
    """`Study.audit`, for `run_cached`, which then runs it again when there are new rollouts."""
    return Study(workspace).audit(model).to_json()


def rewards_folder(workspace: Workspace, name: str) -> Path:
    """Where the app keeps a model's exports."""
    return workspace.root / "exports" / "models" / name


def differences(reports: Sequence[Report]) -> dict[str, list[str]]:
    """How these models were made, a value for each, leaving out whatever they all share."""
    shared = set.intersection(*(set(report.signals) for report in reports))
    each = [
        {
            "Preset": report.preset,
            "Went on from": report.parent or "nothing",
            "Labels": report.label_origin,
            "Set of labels learnt from": report.labels_digest[:8],
            **{f"Labelled {split} pairs": f"{count:,}" for split, count in report.labelled_pairs.items()},
            "Seed": report.seed,
            "Also reads": ", ".join(name for name in report.signals if name not in shared) or "nothing",
            "Scale fitted on": report.scale.get("fitted_on"),
            **report.settings,
        }
        for report in reports
    ]
    rows = {name: [str(made.get(name, "-")) for made in each] for made in each for name in made}
    return {name: values for name, values in rows.items() if len(set(values)) > 1}
