"""The study's trained models. Each has a file of weights and a validation report."""

import time
from os import PathLike
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from db.tables import models
from db.workspace import Workspace
from rollouts.utils.errors import HumanScoreError


def model_path(workspace: Workspace, name: str) -> Path:
    """Where a model's weights lie."""
    return workspace.models / f"{name}.safetensors"


def report_path(workspace: Workspace, name: str) -> Path:
    """Where a model's validation lies."""
    return workspace.reports / f"{name}.json"


def add_model(connection: Connection, name: str, preset: str, label_origin: str, stale: bool) -> None:
    """Record a model whose files are already in place. It becomes the latest."""
    row = {"name": name, "preset": preset, "label_origin": label_origin, "stale": stale}
    connection.execute(insert(models).values(**row, created_at=time.time()))


def set_title(connection: Connection, name: str, title: str | None) -> None:
    """Store what people call a model."""
    connection.execute(update(models).where(models.c.name == name).values(title=title))


def remove_model(connection: Connection, name: str) -> None:
    """Forget a model. The one before it may become the latest."""
    connection.execute(delete(models).where(models.c.name == name))


def is_stale(connection: Connection, name: str) -> bool:
    """Whether the model may have learnt from what were its test motions."""
    return bool(connection.scalar(select(models.c.stale).where(models.c.name == name)))


def list_models(workspace: Workspace) -> list[Row[Any]]:
    """Every row of `models`, the latest first."""
    with workspace.read() as connection:
        return list(connection.execute(select(models).order_by(models.c.id.desc())))


def find_model(workspace: Workspace, name: str | None) -> Row[Any]:
    """The row of the model with this name or title, by default the latest."""
    if not (rows := list_models(workspace)):
        raise HumanScoreError("This workspace has no model yet. Run `humanscore train`.")
    for row in rows:
        if name is None or name in (row.name, row.title):
            return row
    names = ", ".join(row.title or row.name for row in rows)
    raise HumanScoreError(f"No model is called {name!r}. Choose from: {names}.")


def latest_model(workspace: Workspace) -> Path | None:
    """The file of the model that was trained last, or None before any was."""
    rows = list_models(workspace)
    return model_path(workspace, rows[0].name) if rows else None


def find_model_file(workspace: Workspace, given: str | PathLike[str] | None) -> Path | None:
    """A file, or one of the study's models by name or title. By default it is the latest."""
    if given is None:
        return latest_model(workspace)
    if Path(given).is_file():
        return Path(given)
    if Path(given).suffix in (".safetensors", ".pt") or len(Path(given).parts) > 1:
        raise HumanScoreError(f"{given}: no such model file. `humanscore train` makes one.")
    return model_path(workspace, find_model(workspace, str(given)).name)
