"""The process behind `start_run`: it runs one recorded command and writes down how it ended."""

import subprocess
import sys
import time
from pathlib import Path

import psutil
from filelock import FileLock
from sqlalchemy import select, update

from db.tables import runs
from db.workspace import Workspace
from humanscore.jobs.priority import LONG_WORK, RENDERING, lower_priority
from humanscore.jobs.runs import command, run_file


def watch(workspace: Workspace, run_id: int) -> None:
    """Run the command to its end, or until it is asked to stop."""
    with workspace.read() as connection:
        arguments = connection.execute(select(runs.c.arguments).where(runs.c.id == run_id)).scalar_one()
    with FileLock(run_file(workspace, run_id, "lock")), run_file(workspace, run_id, "log").open("wb") as log:
        lower_priority(RENDERING if arguments[0] == "render" else LONG_WORK)
        child = psutil.Popen(command(*arguments), stdout=log, stderr=subprocess.STDOUT)
        while child.poll() is None:
            if run_file(workspace, run_id, "stop").exists():
                for process in (*child.children(recursive=True), child):
                    process.kill()
                break
            time.sleep(0.1)
        ended = {"exit_code": child.wait(), "ended_at": time.time()}
        with workspace.write() as connection:
            connection.execute(update(runs).where(runs.c.id == run_id).values(ended))


if __name__ == "__main__":
    watch(Workspace(Path.cwd()), int(sys.argv[1]))
