"""Taking rollout files into a workspace."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from filelock import FileLock

from db.benchmark import apply_benchmark
from db.groups import join_groups
from db.workspace import Workspace
from humanscore.catalogue import Arrival, Catalogue, Intake
from humanscore.progress import progress
from rollouts.clips import store
from rollouts.errors import HumanScoreError
from rollouts.files import AS_FOUND, ReadOptions, read_named_rollout
from rollouts.metrics import measure
from rollouts.parallel import parallel_map, workers_for_files
from rollouts.rollout import Rollout
from rollouts.sameness import find_landmarks
from rollouts.windows import fallen_windows

Reader = Callable[[Path, ReadOptions], Rollout]


def add_rollouts(
    workspace: Workspace,
    files: Sequence[Path],
    options: ReadOptions = AS_FOUND,
    jobs: int | None = None,
    *,
    read: Reader = read_named_rollout,
    replace: bool = True,
) -> Intake:
    """Check and store rollout files. The good ones enter the database together, or not at all.

    Without `replace`, which suits an import, other versions of a known rollout are kept beside the
    current one and do not take its place.
    """
    intake = Intake()
    workers = workers_for_files(jobs, files)
    results = parallel_map(partial(_receive, workspace.rollouts, read, options), files, workers)
    arrivals: dict[Path, Arrival] = {}
    first_file: dict[tuple[str, str, str], Path] = {}
    for path, result in progress(results, "Reading rollouts", len(files)):
        if isinstance(result, HumanScoreError):
            intake.refused.append(result)
            continue
        first = first_file.setdefault((result.row["tracker"], result.family, result.motion), path)
        if replace and first != path and arrivals[first].row["content_id"] != result.row["content_id"]:
            intake.refused.append(
                HumanScoreError(
                    f"{path}: {first} is also tracker {result.row['tracker']!r} on motion {result.motion!r}. "
                    "Add this file alone, with --tracker NAME to keep both or without to replace the other."
                )
            )
            continue
        arrivals[path] = result
        intake.warnings += result.warnings
    # The slow comparisons run under this lock, outside the database's, so that votes do not wait for them.
    with FileLock(workspace.root / "add.lock"):
        catalogue = Catalogue(workspace, replace)
        for path, arrival in arrivals.items():
            catalogue.take(path, arrival, options, intake)
        joined = catalogue.groups_to_join()
        with workspace.write() as connection:
            catalogue.save(connection)
            if joined and join_groups(connection, joined):
                intake.warnings.append(
                    "New rollouts join motions from two sides of the split. They are now all in train and "
                    "older reports are stale: run `humanscore train` again."
                )
            apply_benchmark(connection)
    intake.warnings = list(dict.fromkeys(intake.warnings))
    return intake


def _receive(folder: Path, read: Reader, options: ReadOptions, path: Path) -> Arrival:
    rollout = read(path, options)
    metrics = measure(rollout)
    row = {
        "tracker": rollout.tracker,
        "content_id": store(rollout, folder).stem,
        "frames": rollout.frames,
        "recorded": rollout.recorded,
        "signals": ",".join(sorted(rollout.signals)),
        "fallen_windows": fallen_windows(rollout),
        "success": metrics.success,
        "frames_executed": metrics.frames_executed,
        "mpjpe": metrics.mpjpe,
        "glitch": rollout.glitch,
    }
    source = rollout.source or rollout.motion
    return Arrival(
        rollout.motion, rollout.family, source, find_landmarks(rollout.ref_qpos), rollout.warnings, row
    )
