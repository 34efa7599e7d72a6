"""Commands that the app starts: recorded in the database, at low priority, and outliving their page."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from sqlalchemy import Row, insert, select

from db.location import WORKSPACE_VARIABLE
from db.tables import runs
from db.workspace import Workspace

_START_SECONDS = 60


@dataclass(frozen=True)
class Run:
    """A started command. It is `interrupted` when it was stopped or its machine went down."""

    id: int
    arguments: list[str]
    state: Literal["running", "done", "failed", "interrupted"]
    started_at: float
    ended_at: float | None
    log: Path


def command(*arguments: object, module: str = "humanscore") -> list[str]:
    """The command line under this interpreter. Uses -P so that local files cannot shadow imports."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def run_file(workspace: Workspace, run_id: int, kind: Literal["log", "lock", "stop"]) -> Path:
    """A run's output, the lock that it holds while alive, or the file that asks it to stop."""
    return workspace.runs / f"{run_id}.{kind}"


def start_run(workspace: Workspace, arguments: Sequence[str]) -> int:
    """Start `humanscore ARGUMENTS` in the workspace's folder, unless it is running already. Return its id.

    Give paths relative to that folder, since the arguments are stored.
    """
    workspace.runs.mkdir(exist_ok=True)
    with workspace.write() as connection:
        for row in connection.execute(select(runs).where(runs.c.ended_at.is_(None))).all():
            if row.arguments == list(arguments) and _alive(workspace, row):
                return row.id
        new = insert(runs).values(arguments=list(arguments), started_at=time.time())
        run_id = connection.execute(new.returning(runs.c.id)).scalar_one()
    watcher = subprocess.Popen(
        command(run_id, module="humanscore.jobs.watcher"),
        cwd=workspace.root,
        env=os.environ | {WORKSPACE_VARIABLE: str(workspace.root)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=watcher.wait, daemon=True).start()
    return run_id


def stop_run(workspace: Workspace, run_id: int) -> None:
    """Ask a run to stop, from any machine that shares the workspace."""
    run_file(workspace, run_id, "stop").touch()


def recent_runs(workspace: Workspace, limit: int = 200) -> list[Run]:
    """The latest runs, newest first."""
    with workspace.read() as connection:
        rows = connection.execute(select(runs).order_by(runs.c.id.desc()).limit(limit)).all()
    return [_described(workspace, row) for row in rows]


def _described(workspace: Workspace, row: Row[Any]) -> Run:
    log = run_file(workspace, row.id, "log")
    if row.ended_at is None:
        if _alive(workspace, row):
            return Run(row.id, row.arguments, "running", row.started_at, None, log)
        with workspace.read() as connection:  # It may have ended since its row was read.
            row = connection.execute(select(runs).where(runs.c.id == row.id)).one()
    if row.exit_code is None or row.exit_code < 0:
        return Run(row.id, row.arguments, "interrupted", row.started_at, row.ended_at, log)
    return Run(
        row.id, row.arguments, "failed" if row.exit_code else "done", row.started_at, row.ended_at, log
    )


def _alive(workspace: Workspace, row: Row[Any]) -> bool:
    if not run_file(workspace, row.id, "log").exists():  # The watcher makes it once it holds the lock.
        return time.time() - row.started_at < _START_SECONDS
    try:
        with FileLock(run_file(workspace, row.id, "lock"), timeout=0):
            return False
    except Timeout:
        return True
