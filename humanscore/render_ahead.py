"""Keeping the videos that annotators will need next ready, for as long as the server runs."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil
from joblib import cpu_count

from db.workspace import Workspace
from humanscore.rendering import Job, render_job, soonest_jobs
from rollouts.errors import HumanScoreError

POLL_SECONDS = 1.0
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 10.0, 600.0


def follow_parent(
    workspace: Workspace, parent: psutil.Process | None, jobs: int | None, report: Callable[[str], None]
) -> None:
    """Render ahead at the lowest priority, on every core or `jobs` of them, until `parent` has ended."""
    psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS if sys.platform == "win32" else 19)
    render_ahead(workspace, jobs or cpu_count(), lambda: parent is None or _alive(parent), report)


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def render_ahead(
    workspace: Workspace, threads: int, going: Callable[[], bool], report: Callable[[str], None]
) -> None:
    """Render whatever is needed soonest whenever a thread is free, until `going` says to stop.

    Threads suffice, since the painter's loops release the GIL and ffmpeg is a process of its own.
    A video that fails is reported and tried again after ever longer pauses.
    """
    running: dict[Future[bool], Job] = {}
    rests = _Rests()
    with ThreadPoolExecutor(threads) as pool:
        while going():
            if len(running) < threads:
                for job in _next_jobs(workspace, rests, list(running.values()), report)[
                    : threads - len(running)
                ]:
                    running[pool.submit(render_job, job, wait=False)] = job
            if not running:
                time.sleep(POLL_SECONDS)
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                rests.note(running.pop(future), future, report)


class _Rests:
    """Which videos to leave alone for now, and for how long."""

    def __init__(self) -> None:
        self.until: dict[Path, float] = {}
        self._pauses: dict[Path, float] = {}

    def note(self, job: Job, outcome: Future[bool], report: Callable[[str], None]) -> None:
        if error := outcome.exception():
            report(str(error) if isinstance(error, HumanScoreError) else f"{job.name}: {error!r}")
            pause = self._pauses.get(job.path, _FIRST_RETRY_SECONDS)
            self._pauses[job.path] = min(2 * pause, _LONGEST_RETRY_SECONDS)
            self.until[job.path] = time.monotonic() + pause
        elif outcome.result():
            self.until.pop(job.path, None)
            self._pauses.pop(job.path, None)
        else:  # Another process is making it.
            self.until[job.path] = time.monotonic() + POLL_SECONDS


def _next_jobs(
    workspace: Workspace, rests: _Rests, busy: list[Job], report: Callable[[str], None]
) -> list[Job]:
    try:
        jobs = soonest_jobs(workspace)
    except (HumanScoreError, OSError) as error:
        report(str(error))
        time.sleep(_FIRST_RETRY_SECONDS)
        return []
    return [job for job in jobs if job not in busy and rests.until.get(job.path, 0) <= time.monotonic()]
