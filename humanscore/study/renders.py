"""Rendering a study's videos: each once, however many processes try."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from sqlalchemy import Row

from annotate.queue import HELD, upcoming
from annotate.recruiting.checks import Check, checks_in_use
from db.catalogue import has_rollouts
from db.pairs import pairs_by_id, pairs_in_pool
from db.workspace import Workspace
from humanscore.results.result import Result
from humanscore.study.videos import clip_video_path, study_look, video_path
from render.look import LONGEST_VIDEO, Look
from render.mp4 import is_whole
from rollouts.clips import Clip
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_range
from rollouts.utils.parallel import Workers, parallel_map
from rollouts.utils.progress import progress
from rollouts.utils.wording import counted

SOON = 100
"""How many of the pairs that annotators will see next are rendered first, and kept ready by `serve`."""


@dataclass(frozen=True)
class Job:
    """One video to make. `name` is how messages call it."""

    name: str
    clips: tuple[Clip, ...]
    path: Path
    look: Look


@dataclass
class RenderResult(Result):
    """How many videos this call `rendered`, how many are `left`, and why it could not render some."""

    rendered: int = 0
    left: int = 0
    new_look: str | None = None
    refused: list[HumanScoreError] = field(default_factory=list)

    def sections(self) -> Iterator[str]:
        if self.new_look:
            yield f"From now on this study's videos are {self.new_look}."
        left = f"{self.left:,}" if self.left else "none"
        yield f"Rendered {counted(self.rendered, 'video')}; {left} left to render."


def render_missing(
    workspace: Workspace,
    limit: int | None,
    pair_ids: Sequence[int],
    clip: tuple[str, int, int] | None,
    workers: Workers,
) -> RenderResult:
    """Render up to `limit` missing videos of these pairs and this clip, or with neither, of the pool."""
    check_range("--limit", limit, 1)
    wanted = pair_jobs(workspace, list(dict.fromkeys(pair_ids))) if pair_ids else []
    if clip:
        wanted.append(clip_job(workspace, *clip))
    if not pair_ids and not clip:
        wanted = pool_jobs(workspace)
    result = render_all(wanted[:limit], workers)
    result.left = len(wanted) - len(wanted[:limit]) + len(result.refused)
    return result


def pair_jobs(workspace: Workspace, ids: Sequence[int]) -> list[Job]:
    """The missing videos of these pairs, retired or not."""
    with workspace.read() as connection:
        try:
            rows = pairs_by_id(connection, ids)
        except KeyError as error:
            raise HumanScoreError(f"No pair has the id {error}. `humanscore status` counts them.") from error
    return missing_jobs(workspace, rows)


def soonest_jobs(workspace: Workspace) -> list[Job]:
    """The missing videos among those that annotators need next, soonest first."""
    with workspace.read() as connection:
        rows = pairs_by_id(connection, upcoming(connection, SOON))
        checks = checks_in_use(connection)
    soonest = missing_jobs(workspace, rows)
    return soonest[:HELD] + check_jobs(workspace, checks) + soonest[HELD:]


def check_jobs(workspace: Workspace, checks: Iterable[Check]) -> list[Job]:
    """The missing videos of recruits' checks."""
    look, jobs = study_look(workspace), {}
    for check in checks:
        if not is_whole(path := video_path(workspace, check.key, look)):
            window = check.start_frame, check.start_frame + check.frames
            clips = tuple(workspace.clip(content, *window) for content in (check.content_a, check.content_b))
            jobs[path] = Job(f"A check made from pair {check.pair_id}", clips, path, look)
    return list(jobs.values())


def pool_jobs(workspace: Workspace) -> list[Job]:
    """Every missing video of a pair that is not retired; first those that annotators need next."""
    with workspace.read() as connection:
        rows = pairs_in_pool(connection)
    return list({job.path: job for job in soonest_jobs(workspace) + missing_jobs(workspace, rows)}.values())


def clip_job(workspace: Workspace, content_id: str, start: int, end: int) -> Job:
    """The one-pane video of some frames of a stored rollout."""
    if not 0 <= start < end <= start + LONGEST_VIDEO:
        raise HumanScoreError(
            f"--clip needs a first frame and a later end, at most {LONGEST_VIDEO:,} frames apart."
        )
    with workspace.read() as connection:
        if not has_rollouts(connection, content_id=content_id):
            raise HumanScoreError(f"No rollout has the content id {content_id!r}. Exports list the ids.")
    clip, look = workspace.clip(content_id, start, end), study_look(workspace)
    return Job(f"Clip {clip.key}", (clip,), clip_video_path(workspace, clip, look), look)


def render_all(jobs: Sequence[Job], workers: Workers) -> RenderResult:
    """Make the videos. Those that another process is making are left to it, and waited for at the end."""
    outcome = RenderResult()
    for wait in (False, True):
        results = parallel_map(partial(render_job, wait=wait), jobs, workers)
        total, jobs = len(jobs), []
        for job, result in progress(results, "Waiting" if wait else "Rendering", total):
            if isinstance(result, HumanScoreError):
                outcome.refused.append(result)
            elif result:
                outcome.rendered += 1
            elif not is_whole(job.path):
                jobs.append(job)
    return outcome


def render_job(job: Job, *, wait: bool) -> bool:
    """Make the video unless it is there or, without `wait`, being made. Say whether this call made it."""
    lock = job.path.with_name(f".{job.path.stem}.lock")
    try:
        with FileLock(lock, blocking=wait):  # The system releases it if this process is killed.
            missing = not is_whole(job.path)
            if missing:
                _write(job)
    except Timeout:
        return False
    except HumanScoreError as error:
        raise HumanScoreError(f"{job.name}: {error}") from error
    with suppress(OSError):
        lock.unlink()
    return missing


def _write(job: Job) -> None:
    """Work in a folder that the lock makes ours, so that whatever a killed process left there can go."""
    from render.video import write_video

    folder = job.path.with_name(f".{job.path.stem}.work")
    try:
        write_video([_load(clip) for clip in job.clips], folder / job.path.name, job.look)
        (folder / job.path.name).replace(job.path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def missing_jobs(workspace: Workspace, rows: Iterable[Row[Any]]) -> list[Job]:
    """The missing videos of these rows of `pair_details`."""
    look = study_look(workspace)
    paths = ((row, video_path(workspace, row.key, look)) for row in rows)
    return [
        Job(f"Pair {row.pair_id}", workspace.clips(row), path, look)
        for row, path in paths
        if not is_whole(path)
    ]


def _load(clip: Clip) -> Rollout:
    rollout = clip.load(level=True)
    if not (np.isfinite(rollout.qpos).all() and np.isfinite(rollout.ref_qpos).all()):
        raise HumanScoreError(f"{clip.path}: damaged. Run `humanscore add` on the original file again.")
    return rollout
