"""Simulating many motion files into a folder of rollouts, and resuming that."""

import hashlib
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import joblib

from rollouts.files import AS_FOUND, ReadOptions
from rollouts.motions import Motion, find_motions, motion_name, read_motion
from rollouts.readers.names import OTHER_FAMILY, clean_name, family_name
from rollouts.robots import G1, Robot
from rollouts.rollout import Rollout
from rollouts.simulation import resume
from rollouts.simulation.conditions import IDEAL, SETUPS, Conditions
from rollouts.simulation.episode import run_episode
from rollouts.simulation.exported.motion import content_name, embedded_motion
from rollouts.simulation.reference import Reference
from rollouts.simulation.tracker import TrackerSource
from rollouts.simulation.trackers.exported import Exported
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

    def motion(self, file: Path | None) -> Motion:
        """The motion in a file, or with None the one inside the policy."""
        if file:
            level = not SETUPS[self.conditions.setup].from_rest
            return read_motion(file, replace(self.reading, robot=self.robot, level=level))
        tracker = self.tracker
        policy = tracker.policy if tracker.given is Exported else None
        qpos = embedded_motion(policy, self.robot, tracker.settings) if policy else None
        if qpos is None:
            raise HumanScoreError(
                f"{policy or tracker.name} holds no motion. Name the motion files to track."
            )
        name = clean_name(self.reading.motion or content_name(qpos))
        return Motion(qpos, name, family_name(self.reading.family or OTHER_FAMILY), name, robot=self.robot)

    def destination(self, motion: Motion) -> Path:
        """The file for this motion's rollout."""
        name = self.conditions.name_for(_plain(motion.name))
        return self.out.joinpath(_plain(self.name), _plain(motion.family), f"{name}.npz")

    def run(self, motion: Motion, frames: int | None = None) -> Rollout:
        """Simulate one motion, or its first `frames`."""
        reference = Reference(motion.qpos.astype(float), motion.name, self.robot)
        with self.tracker.loaded() as make_tracker:
            rollout = run_episode(make_tracker, reference, self.conditions, frames)
        contact = {} if motion.foot_contact is None else {"ref_foot_contact": motion.foot_contact}
        return replace(
            rollout, signals={**rollout.signals, **contact}, source=motion.source, glitch=motion.glitch
        )


@dataclass(frozen=True)
class Outcome:
    """A motion's rollout file: `kept` from an earlier run, or made now and perhaps `replacing` another."""

    path: Path
    source: str
    kept: bool
    replacing: bool
    warnings: tuple[str, ...]


def motion_files(paths: Sequence[Path], out: Path) -> list[Path]:
    """The motion files at `paths`, less the rollouts of an earlier run when `out` lies among them."""
    out = out.resolve()
    found = find_motions(paths)
    return [file for file in found if not (file.resolve().is_relative_to(out) and resume.is_simulated(file))]


def simulate_files(
    simulations: Sequence[Simulation],
    files: Sequence[Path] | None,
    workers: Workers = EVERY_CORE,
    repeats: int | None = None,
) -> Iterator[Outcome | HumanScoreError]:
    """Yield the outcome of each simulation on each motion, or why it was refused. Common faults are raised.

    With None for `files`, the motion is the one inside each policy.
    """
    prepared = [_prepare(simulation, own_motion=files is None) for simulation in simulations]
    files = files and [file.absolute() for file in files]
    clashes = _clashes(simulations[0], files or [], workers)
    yield from clashes.values()
    waiting = [None] if files is None else [file for file in files if file not in clashes]
    numbers = range(1, repeats + 1) if repeats else [0]
    episodes = [(*each, file, repeat) for each in prepared for file in waiting for repeat in numbers]
    for _, outcome in parallel_map(_simulate, episodes, workers):
        yield outcome


def _prepare(simulation: Simulation, own_motion: bool) -> tuple[Simulation, str]:
    """The simulation, shown to load, with a digest of all that shapes a rollout but its motion."""
    tracker, robot = simulation.tracker, simulation.robot
    _plain(simulation.name)
    parts = [tracker.name, repr(simulation.conditions), model_digest(robot, simulation.conditions.setup)]
    tracker.check(robot)
    if own_motion:
        simulation.motion(None)
    if tracker.given and not tracker.is_built_in:  # A class in memory has no file that would show a change.
        parts.append(secrets.token_hex())
    else:
        parts.append(joblib.hash(tracker.settings))
    for path in tracker.files():
        with path.open("rb") as file:
            parts.append(hashlib.file_digest(file, "sha256").hexdigest())
    return replace(simulation, out=simulation.out.absolute()), hashlib.sha256(
        repr(parts).encode()
    ).hexdigest()


def _simulate(episode: tuple[Simulation, str, Path | None, int]) -> Outcome:
    simulation, settings, file, repeat = episode
    simulation = replace(simulation, conditions=replace(simulation.conditions, repeat=repeat))
    motion = simulation.motion(file)
    path, stamp = simulation.destination(motion), resume.stamp_for(f"{settings} {repeat}", motion)
    existed, run = path.exists(), partial(simulation.run, motion)
    try:
        rollout = resume.current_rollout(path, stamp, simulation.robot, run) if existed else None
        kept = rollout is not None
        if rollout is None:
            rollout = run()
            resume.write_stamped(rollout, path, stamp)
    except HumanScoreError as error:
        raise HumanScoreError(f"{file or simulation.tracker.policy}: {error}") from error
    warnings = (*motion.warnings, *rollout.warnings)
    if rollout.recorded < rollout.frames:
        warnings += (f"{path}: the simulation diverged by frame {rollout.recorded}; the episode has failed.",)
    return Outcome(path, motion.source, kept, existed and not kept, warnings)


def _clashes(simulation: Simulation, files: Sequence[Path], workers: Workers) -> dict[Path, HumanScoreError]:
    """The motion files that would overwrite each other's rollouts, on any file system."""
    stems = Counter(motion_name(file).casefold() for file in files)
    namesakes = [file for file in files if stems[motion_name(file).casefold()] > 1]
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
    return simulation.destination(simulation.motion(file))


def _plain(name: str) -> str:
    if not name.strip() or name.startswith(".") or any(mark in name for mark in "/\\\0"):
        raise HumanScoreError(
            f"{name!r} cannot name a tracker, family or motion. Use a name with no slash and no leading dot."
        )
    return name
