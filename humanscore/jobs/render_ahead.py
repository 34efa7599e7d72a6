"""Keeping the videos that annotators will need next ready, for as long as the server runs."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

import psutil

from db.workspace import Workspace
from humanscore.jobs.watcher import SHORT_WORK, is_alive, lower_priority
from humanscore.study.renders import Job, render_job, soonest_jobs
from rollouts.utils.errors import HumanScoreError

POLL_SECONDS = 1.0
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 10.0, 600.0

Report = Callable[[str], None]


def serve_parent(parent: psutil.Process | None) -> None:
    """Give this process a low priority, and end it as soon as `parent` has ended."""

    def watch(process: psutil.Process) -> None:
        while is_alive(process):
            time.sleep(POLL_SECONDS)
        os._exit(0)  # A render may be cut off at any moment, and a slow one is not worth waiting for.

    lower_priority(SHORT_WORK)
    if parent:
        threading.Thread(target=watch, args=[parent], daemon=True).start()


class Renderer:
    """Renders whatever is needed soonest whenever one of its threads is free.

    Threads suffice, since the painter's loops release the GIL and ffmpeg is a process of its own.
    A video that fails is reported, and tried again after ever longer pauses.
    """

    def __init__(self, workspace: Workspace, threads: int, report: Report) -> None:
        self._workspace, self._threads, self._report = workspace, threads, report
        self._pool = ThreadPoolExecutor(threads)
        self._running: dict[Future[bool], Job] = {}
        self._rest_until: dict[Path, float] = {}
        self._next_pause: dict[Path, float] = {}

    def step(self) -> None:
        """Start what can be started, then wait until a video is done or it is time to look again."""
        if free := self._threads - len(self._running):
            for job in self._due()[:free]:
                self._running[self._pool.submit(render_job, job, wait=False)] = job
        if not self._running:
            time.sleep(POLL_SECONDS)
        for outcome in wait(self._running, POLL_SECONDS, FIRST_COMPLETED).done:
            self._note(self._running.pop(outcome), outcome)

    def _due(self) -> list[Job]:
        try:
            jobs = soonest_jobs(self._workspace)
        except (HumanScoreError, OSError) as error:
            self._report(str(error))
            time.sleep(_FIRST_RETRY_SECONDS)
            return []
        now, busy = time.monotonic(), {job.path for job in self._running.values()}
        self._rest_until = {path: until for path, until in self._rest_until.items() if until > now}
        return [job for job in jobs if job.path not in busy and job.path not in self._rest_until]

    def _note(self, job: Job, outcome: Future[bool]) -> None:
        pause = self._next_pause.pop(job.path, _FIRST_RETRY_SECONDS)
        if error := outcome.exception():
            self._report(str(error) if isinstance(error, HumanScoreError) else f"{job.name}: {error!r}")
            self._next_pause[job.path] = min(2 * pause, _LONGEST_RETRY_SECONDS)
            self._rest_until[job.path] = time.monotonic() + pause
        elif not outcome.result():  # Another process is making it.
            self._rest_until[job.path] = time.monotonic() + POLL_SECONDS
