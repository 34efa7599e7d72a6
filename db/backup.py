"""Making a workspace from another one, or from nothing, with its tables in SQLite or PostgreSQL."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from db.copying import copy_database, start_database
from db.engine import Database
from db.integrity import check_models, check_rollouts
from db.workspace import DATABASE_FILE, URL_FILE, Workspace
from rollouts.utils.atomic import PARTIAL_PREFIX, atomic_output
from rollouts.utils.errors import HumanScoreError


def create_workspace(root: Path, url: str | None = None) -> Workspace:
    """Start an empty study, in PostgreSQL when given a URL."""
    with _new_workspace(root, url) as (_, database):
        start_database(database)
    return Workspace(root)


def copy_workspace(source: Workspace, root: Path, url: str | None = None) -> None:
    """Copy a study as it stands at one moment, also while people label. Caches are left behind.

    A study with a damaged database, rollout or model is refused, so a copy that exists is whole.
    """
    kept = (source.rollouts, source.models, source.reports, source.runs, source.robot_files)
    if any(root.resolve().is_relative_to(folder.resolve()) for folder in kept):
        raise HumanScoreError(f"{root}: this lies inside the study's own files. Choose another folder.")
    source.database.check_pages()
    if url:  # A refusal after the copy would leave that database filled.
        _check_files(source.database, source.root)
    with _new_workspace(root, url) as (folder, database):
        # Tables first: a file is written before the row that names it, and never changes afterwards.
        copy_database(source.database, database)
        for settings in source.root.glob("*.json"):
            shutil.copyfile(settings, folder / settings.name)
        for original in kept:
            if original.exists():
                passing = shutil.ignore_patterns(f"{PARTIAL_PREFIX}*", "*.lock")
                shutil.copytree(
                    original, folder / original.name, ignore=passing, copy_function=shutil.copyfile
                )
        _check_files(database, folder)


def _check_files(database: Database, root: Path) -> None:
    with database.read() as connection:
        check_rollouts(connection, root / "rollouts")
        check_models(connection, root / "models")


@contextmanager
def _new_workspace(root: Path, url: str | None) -> Iterator[tuple[Path, Database]]:
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise HumanScoreError(f"{root}: this already exists, and is never overwritten. Choose a new folder.")
    with atomic_output(root.resolve()) as folder:
        folder.mkdir()
        if url:
            (folder / URL_FILE).touch(mode=0o600)
            (folder / URL_FILE).write_text(url, encoding="utf-8")
        with closing(Database(url or folder / DATABASE_FILE)) as database:
            yield folder, database
