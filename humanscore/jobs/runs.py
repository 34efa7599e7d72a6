"""The one way to run background work: recorded in the database, at low priority, and outliving its page.

A run's arguments are those of a `humanscore` command, or a `call` of a function.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from sqlalchemy import Row

from db.engine import StorageError
from db.location import WORKSPACE_VARIABLE
from db.runs import add_run, end_run, list_runs
from db.workspace import Workspace
from humanscore.jobs.watcher import LONG_WORK, SHORT_WORK

_START_SECONDS, _STOP_SECONDS = 60, 10
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2, 120
_LOG_BYTES, _LOG_LINES = 4000, 6


@dataclass(frozen=True)
class Run:
    """Started work. It is `interrupted` when it was stopped or its machine went down."""

    id: int
    arguments: list[str]
    state: Literal["running", "done", "failed", "interrupted"]
    started_at: float
    ended_at: float | None
    log: Path

    def stop(self) -> None:
        """Ask it to stop, from any machine that shares the workspace."""
        self.log.with_suffix(".stop").touch()

    def output(self) -> str:
        """The end of what it has printed."""
        with suppress(FileNotFoundError), self.log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
            return "\n".join(log.read().decode(errors="replace").strip().splitlines()[-_LOG_LINES:])
        return ""

    def result(self) -> Any:
        """What the function of a `call` returned, as JSON. None unless it is done."""
        path = self.log.with_suffix(".json")
        return json.loads(path.read_bytes()) if self.state == "done" and path.exists() else None


def command(*arguments: object, module: str = "humanscore") -> list[str]:
    """The command line under this interpreter. Uses -P so that local files cannot shadow imports."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def call(function: Callable[..., Any], *arguments: Any) -> list[str]:
    """The arguments of a run of `function(workspace, *arguments)`. These and its result must suit JSON."""
    return [f"{function.__module__}:{function.__name__}", *map(json.dumps, arguments)]


def start_run(workspace: Workspace, arguments: Sequence[str], *, tied: bool = False) -> Run:
    """Start a run in the workspace's folder, unless the same is running already.

    Give paths relative to that folder, since the arguments are stored. A `tied` run ends with this process.
    """
    workspace.runs.mkdir(exist_ok=True)
    with workspace.write() as connection:
        for row in [] if tied else list_runs(connection, arguments, 10):
            if row.arguments == list(arguments) and row.ended_at is None and _alive(workspace, row):
                return _described(workspace, row)
        run_id = add_run(connection, arguments)
    log, is_call = _log(workspace, run_id), ":" in arguments[0]
    work = command(log, *arguments, module="humanscore.jobs.call") if is_call else command(*arguments)
    niceness = SHORT_WORK if is_call or arguments[0] == "render" else LONG_WORK
    watcher = subprocess.Popen(
        command(log, niceness, os.getpid() * tied, *work, module="humanscore.jobs.watcher"),
        cwd=workspace.root,
        env=os.environ | {WORKSPACE_VARIABLE: str(workspace.root)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=watcher.wait, daemon=True).start()
    return Run(run_id, list(arguments), "running", time.time(), None, log)


def run_cached(workspace: Workspace, function: Callable[..., Any], *arguments: Any) -> Run:
    """The latest run of this `call`, however it ended. One is started if there is none."""
    work = call(function, *arguments)
    return next(iter(recent_runs(workspace, *work, limit=1)), None) or start_run(workspace, work)


def recent_runs(workspace: Workspace, *beginning: str, limit: int = 50) -> list[Run]:
    """The latest runs whose arguments begin with these, newest first."""
    with workspace.read() as connection:
        rows = list_runs(connection, beginning, limit)
    return [_described(workspace, _checked(workspace, row)) for row in rows]


def refreshed(workspace: Workspace, run: Run) -> Run:
    """A run as it stands now."""
    return next((now for now in recent_runs(workspace, *run.arguments) if now.id == run.id), run)


@contextmanager
def kept_running(
    workspace: Workspace, arguments: Sequence[str], tell: Callable[[str], None]
) -> Iterator[None]:
    """Run a command during the block, and start it again if it dies. `tell` hears what it prints."""
    over = threading.Event()

    def keep(run: Run) -> None:
        pause, told = _FIRST_PAUSE_SECONDS, 0
        while not over.wait(1):
            with suppress(StorageError, OSError):
                lines = run.log.read_text(errors="replace").splitlines() if run.log.exists() else []
                for line in lines[told:]:
                    tell(line.removeprefix("Error: "))
                told = len(lines)
                if refreshed(workspace, run).state != "running":
                    tell(f"`humanscore {' '.join(arguments)}` stopped. It starts again in {pause} s.")
                    if not over.wait(pause):
                        run, told = start_run(workspace, arguments, tied=True), 0
                    pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        run.stop()
        with suppress(StorageError):
            while refreshed(workspace, run).state == "running":
                time.sleep(0.1)

    keeper = threading.Thread(target=keep, args=[start_run(workspace, arguments, tied=True)], daemon=True)
    keeper.start()
    try:
        yield
    finally:
        over.set()
        keeper.join(_STOP_SECONDS)


def _log(workspace: Workspace, run_id: int) -> Path:
    return workspace.runs / f"{run_id}.log"


def _checked(workspace: Workspace, row: Row[Any]) -> Row[Any]:
    """Record the end of a run whose watcher was killed."""
    if row.ended_at is not None or _alive(workspace, row):
        return row
    with workspace.write() as connection:
        return end_run(connection, row.id, None)


def _described(workspace: Workspace, row: Row[Any]) -> Run:
    stopped = row.exit_code is None or row.exit_code < 0
    ended = "interrupted" if stopped else "failed" if row.exit_code else "done"
    state: Any = ended if row.ended_at else "running"
    return Run(row.id, row.arguments, state, row.started_at, row.ended_at, _log(workspace, row.id))


def _alive(workspace: Workspace, row: Row[Any]) -> bool:
    log = _log(workspace, row.id)
    if not log.exists():  # The watcher makes it once it holds the lock.
        return time.time() - row.started_at < _START_SECONDS
    try:
        with FileLock(log.with_suffix(".lock"), timeout=0):
            return False
    except Timeout:
        return True
