"""Taking rollouts into a workspace."""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from db.benchmark import apply_benchmark
from db.catalogue import has_rollouts
from db.figures import figure_columns, measure_unmeasured
from db.groups import join_groups
from db.workspace import Workspace
from humanscore.study.catalogue import AddResult, Catalogue, ParsedRollout
from humanscore.study.conditions import setup_warnings
from rollouts.clips import store, stored_path
from rollouts.duplicates import find_landmarks
from rollouts.files import AS_FOUND, ReadOptions, RolloutSource, read_named_rollout, source_name
from rollouts.floor import describe_shift
from rollouts.readers.parts import split_path
from rollouts.robots import G1, Robot
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.utils.atomic import flush_files
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers, parallel_map
from rollouts.utils.progress import progress
from rollouts.utils.public import messages_as_written

Reader = Callable[[Any, ReadOptions], Rollout]

_OUTPUTS = ("action", "motor_target")
_latest_landmarks: dict[tuple[bytes, Robot], Array] = {}


def add_rollouts(
    workspace: Workspace,
    files: Sequence[RolloutSource],
    options: ReadOptions = AS_FOUND,
    jobs: int | None = None,
    *,
    read: Reader = read_named_rollout,
    replace: bool = True,
) -> AddResult:
    """Check and store rollout files. The good ones enter the database together, or not at all.

    Without `replace`, which suits an import, other versions of a known rollout are kept beside the
    current one and do not take its place.
    """
    result = AddResult()
    asked = options.robot
    options = dataclasses.replace(options, robot=_expected_robot(workspace, asked))
    if asked and asked != options.robot:
        result.warnings.append(
            f"The study keeps its own copy of {asked.name}, which differs from --robot. That copy was "
            "used, so that all its rollouts are measured alike. `humanscore robot FILE --apply` replaces it."
        )
    parse = partial(_parse, workspace.rollouts, read)
    results = _parse_all(partial(parse, options), files, Workers(jobs))
    # The slow comparisons run under this lock, outside the database's, so that votes do not wait for them.
    with FileLock(workspace.root / "add.lock"):
        catalogue = Catalogue(workspace, options, result, replace)
        # A refused file comes last, when the study may have its motion to settle what was in doubt.
        for number in sorted(results, key=lambda n: (isinstance(results[n], HumanScoreError), n)):
            source, parsed = files[number], results.pop(number)
            if replace and (known := catalogue.other_references(source, parsed)):
                with suppress(HumanScoreError), messages_as_written():
                    parsed = parse(dataclasses.replace(options, known=known), source)
            if isinstance(parsed, HumanScoreError):
                result.refused.append(parsed)
            else:
                catalogue.take(source_name(source, number + 1), parsed)
        flush_files([stored_path(workspace.rollouts, content_id) for content_id in catalogue.taken])
        joined = catalogue.groups_to_join()
        with workspace.write() as connection:
            catalogue.save(connection)
            if joined and join_groups(connection, joined):
                result.warnings.append(
                    "New rollouts join motions from two splits. They are now all in train and "
                    "older reports are stale: run `humanscore train` again."
                )
            apply_benchmark(connection)
            result.warnings += setup_warnings(connection) if result.added else []
            # A file that was damaged at the last migration may be whole again.
            measure_unmeasured(connection, workspace.rollouts, workspace.robot)
    result.warnings = list(dict.fromkeys(result.warnings))
    return result


def _expected_robot(workspace: Workspace, asked: Robot | None) -> Robot | None:
    """The robot to read files with. None leaves it to the files, in a study that has no robot yet."""
    with workspace.read() as connection:
        in_use = has_rollouts(connection)
    if in_use:
        return workspace.use_robot(asked)
    return asked or (None if workspace.robot == G1 else workspace.robot)


def _parse_all(
    parse: Callable[[RolloutSource], ParsedRollout], files: Sequence[RolloutSource], workers: Workers
) -> dict[int, ParsedRollout | HumanScoreError]:
    """Each file's result by its index. Files of one name are read in a row, to share work on a reference."""
    names = [split_path(file)[0].name if isinstance(file, Path) else "" for file in files]
    order = sorted(range(len(files)), key=names.__getitem__)
    results = parallel_map(parse, [files[index] for index in order], workers, quick=True)
    shown = progress(results, "Reading rollouts", len(files))
    return {index: result for index, (_, result) in zip(order, shown, strict=True)}


def _parse(folder: Path, read: Reader, options: ReadOptions, given: RolloutSource) -> ParsedRollout:
    rollout = read(given, options)
    row: dict[str, Any] = {
        "tracker": rollout.tracker,
        "content_id": store(rollout, folder, durable=False).stem,
        "frames": rollout.frames,
        "recorded": rollout.recorded,
        "signals": ",".join(sorted(rollout.signals)),
        "glitch": rollout.glitch,
        "fps": rollout.fps,
        "conditions": rollout.conditions or None,
    }
    # No figure reads a policy's outputs, and measuring a long rollout needs their memory.
    rollout = dataclasses.replace(
        rollout, signals={n: v for n, v in rollout.signals.items() if n not in _OUTPUTS}
    )
    row |= figure_columns(rollout)
    reference = hashlib.sha256(np.ascontiguousarray(rollout.ref_qpos).data).digest()
    if (landmarks := _latest_landmarks.get(key := (reference, rollout.robot))) is None:
        _latest_landmarks.clear()
        landmarks = _latest_landmarks[key] = find_landmarks(rollout.ref_qpos, rollout.robot)
    names = (rollout.motion, rollout.family, rollout.source or rollout.motion)
    robot = None if rollout.robot == (options.robot or G1) else rollout.robot
    shifted = (f"{rollout.motion}: {describe_shift(row['floor_shift'])}",) if row["floor_shift"] else ()
    return ParsedRollout(*names, reference, landmarks, robot, rollout.warnings + shifted, row)
