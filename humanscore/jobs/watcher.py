"""The process behind `start_run`: it runs one command line at low priority, and records how it ended."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock

SHORT_WORK, LONG_WORK = 10, 15
"""Niceness. Videos that annotators are about to need come before training."""
_TIDYING_SECONDS = 3


def lower_priority(niceness: int) -> None:
    """Let this process, and those that it starts, yield the CPU."""
    with suppress(psutil.AccessDenied):  # It was lower already.
        psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", niceness))  # Only Windows has that.
    if sys.platform == "linux" and os.getsid(0) == os.getpid():
        with suppress(OSError):  # Linux may share the CPU between sessions before it looks at priorities.
            Path("/proc/self/autogroup").write_text(str(niceness))


def is_alive(process: psutil.Process) -> bool:
    """Whether a process has yet to end."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def watch(log: Path, owner: psutil.Process | None, line: list[str]) -> None:
    """Run the line until it ends, is asked to stop, or outlives its `owner`. The lock says that it lives."""
    with FileLock(log.with_suffix(".lock")), log.open("wb") as output:
        child = psutil.Popen(line, stdout=output, stderr=subprocess.STDOUT)
        while (exit_code := child.poll()) is None:
            if log.with_suffix(".stop").exists() or (owner and not is_alive(owner)):
                exit_code = _stop(child)
                break
            time.sleep(0.1)
        from db.runs import end_run  # Imported last, so that the work does not wait for it.
        from db.workspace import Workspace

        with Workspace(Path.cwd()).write() as connection:
            end_run(connection, int(log.stem), exit_code)


def _stop(child: psutil.Popen) -> int | None:
    """Interrupt it, so that it can remove its partial files, and then kill what is left. 0 if it finished."""
    family, exit_code = [*child.children(recursive=True), child], None
    with suppress(psutil.Error, ValueError):  # Windows has no such signal.
        child.send_signal(signal.SIGINT)
        exit_code = child.wait(_TIDYING_SECONDS)
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    return 0 if exit_code == 0 else None


if __name__ == "__main__":
    _, log_path, niceness, owner_id, *command_line = sys.argv
    lower_priority(int(niceness))
    watch(Path(log_path), psutil.Process(int(owner_id)) if int(owner_id) else None, command_line)
