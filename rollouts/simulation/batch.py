"""Simulating many motion files into a folder of rollouts, and resuming that."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rollouts.files import AS_FOUND, ReadOptions
from rollouts.motions import Motion, find_motions, read_motion
from rollouts.readers.names import clean_name
from rollouts.robots import G1, Robot
from rollouts.rollout import Rollout
from rollouts.simulation import resume
from rollouts.simulation.episode import IDEAL, Conditions, run_episode
from rollouts.simulation.reference import Reference
from rollouts.simulation.tracker import TrackerSource
from rollouts.simulation.world import model_digest
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import EVERY_CORE, Workers, parallel_map


@dataclass(frozen=True)
class Simulation:
    """A tracker under some conditions, whose rollouts go to `out/name/<family>/<motion>.npz`."""

    tracker: TrackerSource
    out: Path
    name: str
    conditions: Conditions = IDEAL
    robot: Robot = G1
    reading: ReadOptions = AS_FOUND

    def destination(self, motion: Motion) -> Path:
        """The file for this motion's rollout."""
        return self.out.joinpath(_plain(self.name), _plain(motion.family), f"{_plain(motion.name)}.npz")

    def run(self, motion: Motion, frames: int | None = None) -> Rollout:
        """Simulate one motion, or its first `frames`."""
        make_tracker = self.tracker.load()
        reference = Reference(motion.qpos.astype(float), motion.name, self.robot)
        with self.tracker.blamed():
            rollout = run_episode(
                lambda given: make_tracker(given, self.tracker.policy), reference, self.conditions, frames
            )
        contact = {} if motion.foot_contact is None else {"ref_foot_contact": motion.foot_contact}
        return replace(
            rollout, signals={**rollout.signals, **contact}, source=motion.source, glitch=motion.glitch
        )


@dataclass(frozen=True)
class Outcome:
    """A motion's rollout file: `kept` from an earlier run, or made now and perhaps `replacing` another."""

    path: Path
    kept: bool
    replacing: bool
    warnings: tuple[str, ...]


def motion_files(paths: Sequence[Path], out: Path) -> list[Path]:
    """The motion files at `paths`, less the rollouts of an earlier run when `out` lies among them."""
    out = out.resolve()
    found = find_motions(paths)
    return [file for file in found if not (file.resolve().is_relative_to(out) and resume.is_simulated(file))]


def simulate_files(
    simulation: Simulation, files: Sequence[Path], workers: Workers = EVERY_CORE
) -> Iterator[Outcome | HumanScoreError]:
    """Yield the outcome of each motion file, or why it was refused. Faults common to all are raised."""
    _plain(simulation.name)
    simulation = replace(simulation, out=simulation.out.absolute())
    settings = _settings_digest(simulation)
    files = [file.absolute() for file in files]
    clashes = _clashes(simulation, files, workers)
    yield from clashes.values()
    waiting = [file for file in files if file not in clashes]
    for _, outcome in parallel_map(partial(_simulate_file, simulation, settings), waiting, workers):
        yield outcome


def _simulate_file(simulation: Simulation, settings: str, file: Path) -> Outcome:
    motion = read_motion(file, simulation.reading)
    path = simulation.destination(motion)
    stamp = resume.stamp_for(settings, motion)
    existed = path.exists()
    try:
        rollout = resume.current_rollout(path, stamp, partial(simulation.run, motion)) if existed else None
        kept = rollout is not None
        if rollout is None:
            rollout = simulation.run(motion)
            resume.write_stamped(rollout, path, stamp)
    except HumanScoreError as error:
        raise HumanScoreError(f"{file}: {error}") from error
    warnings = tuple(motion.warnings)
    if rollout.recorded < rollout.frames:
        warnings += (f"{file}: the simulation diverged by frame {rollout.recorded}; the episode has failed.",)
    return Outcome(path, kept, existed and not kept, warnings)


def _settings_digest(simulation: Simulation) -> str:
    """A digest of all that shapes a rollout but its motion. Making it proves that those parts load."""
    tracker = simulation.tracker
    tracker.check()
    parts = [tracker.name, repr(simulation.conditions), model_digest(simulation.robot)]
    for path in filter(None, (tracker.file, tracker.policy)):
        with path.open("rb") as file:
            parts.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _clashes(simulation: Simulation, files: list[Path], workers: Workers) -> dict[Path, HumanScoreError]:
    """The motion files that would overwrite each other's rollouts, on any file system."""
    stems = Counter(clean_name(file.stem).casefold() for file in files)
    namesakes = [file for file in files if stems[clean_name(file.stem).casefold()] > 1]
    claims = defaultdict(list)
    for file, path in parallel_map(partial(_destination, simulation), namesakes, workers):
        if isinstance(path, Path):
            claims[str(path).casefold()].append(file)
    return {
        file: HumanScoreError(
            f"{file}: has the same family and name as {rivals[index - 1]}, so one rollout would overwrite "
            "the other. Rename one, or leave it out."
        )
        for rivals in claims.values()
        for index, file in enumerate(rivals)
        if len(rivals) > 1
    }


def _destination(simulation: Simulation, file: Path) -> Path:
    return simulation.destination(read_motion(file, simulation.reading))


def _plain(name: str) -> str:
    if not name.strip() or name.startswith(".") or any(mark in name for mark in "/\\\0"):
        raise HumanScoreError(
            f"{name!r} cannot name a tracker, family or motion. Use a name with no slash and no leading dot."
        )
    return name
