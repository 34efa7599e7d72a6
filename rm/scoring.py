"""A model in use: it reads and checks rollouts, and gives each its HumanScore."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from rm.features.encoder import Encoder
from rm.features.signals import normal_force
from rm.features.skeleton import skeleton_of
from rm.features.tokens import encode
from rm.model import Model, read_model
from rm.reward import Reward, Scale
from rm.timeline import timeline_of
from rm.windows import WINDOWS_AT_ONCE, Windows, counted_rewards, cut_windows
from rollouts.clips import Clip
from rollouts.files import AS_FOUND, ReadOptions, RolloutSource, read_source
from rollouts.flag_kinds import Flag
from rollouts.flags import find_flags
from rollouts.floor import describe_shift, floor_shifts, levelled
from rollouts.g1 import FULL_FPS, SLOWEST_FPS
from rollouts.rates import describe_rate
from rollouts.robots import Robot, RobotLike, load_robot
from rollouts.robots.loading import BUILT_IN
from rollouts.rollout import Rollout
from rollouts.unseen_jitter import with_unseen_jitter
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import public
from rollouts.windows import windows

Source = RolloutSource | Clip
"""A rollout file, arrays named as in one, a rollout that was read already, or a stored clip."""


@dataclass(frozen=True)
class Score:
    """A rollout's HumanScore, 0 to 100.

    `uncertainty` is the standard deviation of the ensemble's scores, or None for a single network. `coverage`
    is the share of the reference that was recorded, `worst_start` the first frame of the worst window, and
    `reward` the frame-weighted mean before scaling. `timeline`, when asked for, is `timeline_of`.
    `flags` are the frames in which it floats, sinks, jumps or does not move. Stored clips get none here.
    """

    humanscore: float
    uncertainty: float | None
    coverage: float
    worst_start: int
    reward: float
    label_origin: str
    warnings: tuple[str, ...] = ()
    timeline: dict[str, Any] | None = None
    flags: tuple[Flag, ...] = ()


class Scorer:
    """A model in use. `signals` are those that it reads, and `robot` names the robot that it learnt from.

    `notes` say how far to trust it. It refuses rollouts of another robot unless `any_robot`.
    See `Model` for `label_origin` and `trained_on`.
    """

    def __init__(self, model: Model, any_robot: bool = False) -> None:
        self.model, self.any_robot = model, any_robot
        self.label_origin, self.trained_on = model.label_origin, model.trained_on
        self.notes = model.trust.notes(model.label_origin)
        self.signals, self.robot = model.recipe.signals, model.skeleton.robot

    @public
    def score(self, source: Source, options: ReadOptions = AS_FOUND, *, timeline: bool = False) -> Score:
        """The score of one rollout. Raises HumanScoreError if it is refused."""
        return self.score_batch([source], options, timelines=timeline)[0]

    @public
    def score_batch(
        self, sources: Iterable[Source], options: ReadOptions = AS_FOUND, *, timelines: bool = False
    ) -> list[Score]:
        """The scores of many rollouts, in order. Raises HumanScoreError at the first that is refused."""
        if isinstance(sources, str | PathLike | Mapping | Rollout):
            raise HumanScoreError("score_batch takes a list of rollouts. For one rollout, use score.")
        scores = []
        for result in self.attempt(sources, options, timelines):
            if isinstance(result, HumanScoreError):
                raise result
            scores.append(result)
        return scores

    @public
    def module(self, robot: RobotLike = None) -> Reward:
        """The model as a torch module from batches of poses to scores. Naming another `robot` warns."""
        recipe, calibration, skeleton = self.model.recipe, self.model.calibration, self.model.skeleton
        if recipe.inputs != "fast" or calibration.lowest is None:
            raise HumanScoreError(
                f"Only a model of the fast preset can be a reward, and this one is of the {recipe.inputs} "
                "preset. `humanscore train` makes one."
            )
        if robot is not None:
            skeleton = skeleton_of(robot := load_robot(robot))
            for note in Scorer(self.model, any_robot=True).robot_notes(robot):
                warn(note, stacklevel=3)
        floor = calibration.penalize_missing_frames(np.full((1, 1), -np.inf), np.ones(1), np.ones(1)).item()
        return Reward(
            Encoder(skeleton, recipe.signals, recipe.token_frames, recipe.version),
            deepcopy(self.model.network),
            Scale(calibration.median, calibration.scale, calibration.lowest, floor),
        )

    def attempt(
        self, sources: Iterable[Source], options: ReadOptions = AS_FOUND, timelines: bool = False
    ) -> Iterator[Score | HumanScoreError]:
        """Each source's score, or why it was refused. Windows of different rollouts share batches."""
        if options.robot is None and not self.any_robot and self.robot in set(BUILT_IN) - {"g1"}:
            options = replace(options, robot=load_robot(self.robot))
        waiting: list[tuple[Windows, dict[str, Any]]] = []
        for source in sources:
            try:
                waiting.append(self._read(source, options, timelines))
            except HumanScoreError as error:
                yield from self._flush(waiting)
                yield error
            if sum(len(each.starts) for each, _ in waiting) >= WINDOWS_AT_ONCE:
                yield from self._flush(waiting)
        yield from self._flush(waiting)

    def _read(self, source: Source, options: ReadOptions, timeline: bool) -> tuple[Windows, dict[str, Any]]:
        """The source's windows, and the fields of its score that need the rollout itself."""
        if isinstance(source, Mapping) and "fps" not in source and options.fps is None:
            raise HumanScoreError('The arrays do not state their frame rate. Add it, as in "fps": 50.')
        levels, flags = self.model.recipe.levels, tuple[Flag, ...]()
        if isinstance(source, Clip):
            name, rollout = str(source.path), source.load(level=levels)
        else:
            name = str(source) if isinstance(source, str | PathLike) else "The rollout's arrays"
            flags = find_flags(rollout := read_source(source, options))
            if levels and (shifts := floor_shifts(rollout))[1]:
                told = (*rollout.warnings, f"{name}: {describe_shift(shifts[1])}")
                rollout = replace(levelled(rollout, shifts), warnings=told)
        try:
            notes = self.robot_notes(rollout.robot)
            self._check_signals(rollout)
            if rollout.fps < SLOWEST_FPS:
                raise HumanScoreError(describe_rate(rollout.fps))
        except HumanScoreError as error:
            raise HumanScoreError(f"{name}: {error}") from error
        if rollout.fps < FULL_FPS:
            notes += (f"{name}: {describe_rate(rollout.fps)}",)
        # Added jitter can mask a slower tremor, so the rollout is also scored as it is.
        versions = [rollout, with_unseen_jitter(rollout)] if rollout.fps < FULL_FPS else [rollout]
        return cut_windows(versions, windows(rollout.frames)), {
            "warnings": tuple(dict.fromkeys(rollout.warnings + notes)),
            "timeline": timeline_of(self.model, versions) if timeline else None,
            "flags": flags,
        }

    def robot_notes(self, robot: Robot) -> tuple[str, ...]:
        """A warning for a robot that the model did not learn from, or its refusal."""
        if (robot.name, list(robot.joints)) == (self.robot, list(self.model.skeleton.joints)):
            return ()
        other = robot.name + " with other joints" * (robot.name == self.robot)
        if self.any_robot and self.model.recipe.inputs == "fast":
            return (f"The model learnt from the robot {self.robot}, and was not validated on {other}.",)
        advice = " --any-robot scores it all the same." * (self.model.recipe.inputs == "fast")
        raise HumanScoreError(f"it is for the robot {other}, but the model is for {self.robot}.{advice}")

    def _check_signals(self, rollout: Rollout) -> None:
        recipe, columns = self.model.recipe, len(self.model.network.centre)
        if not rollout.recorded:
            if self.model.calibration.lowest is None:
                raise HumanScoreError(
                    "no frame was recorded, and this checkpoint scores only recorded frames."
                )
        elif recipe.inputs != "fast":
            if encode(rollout.window(0, 1), recipe).shape[1] != columns:
                raise HumanScoreError("its signals are not as wide as those that the model was trained on.")
        elif "foot_force" in recipe.signals:
            normal_force(rollout)

    def _flush(self, waiting: list[tuple[Windows, dict[str, Any]]]) -> Iterator[Score]:
        calibration = self.model.calibration
        found = counted_rewards(self.model, [each for each, _ in waiting])
        for rewards, (cut, fields) in zip(found, waiting, strict=True):
            weights = cut.recorded if calibration.lowest is None else cut.frames
            rewards, weights = rewards[weights > 0], weights[weights > 0]
            mean, members = rewards.mean(axis=1), [calibration.score(own, weights) for own in rewards.T]
            yield Score(
                humanscore=calibration.score(mean, weights),
                uncertainty=float(np.std(members, ddof=1)) if len(members) > 1 else None,
                coverage=float(cut.recorded.sum() / cut.frames.sum()),
                worst_start=int(cut.starts[mean.argmin()]),
                reward=float(np.average(mean, weights=weights)),
                label_origin=self.label_origin,
                **fields,
            )
        waiting.clear()


@public
def load_model(path: str | PathLike[str], *, any_robot: bool = False) -> Scorer:
    """A scorer for one of our model files or one of the authors' checkpoints."""
    return Scorer(read_model(Path(path)), any_robot)
