"""HumanScores of rollouts, one by one or over many processes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rm.features.tokens import encode
from rm.model import Model, read_model
from rm.timeline import describe_moments, moments
from rollouts.clips import Clip
from rollouts.files import AS_FOUND, ReadOptions, read_rollout, rollout_from_arrays
from rollouts.robots.rotations import Array
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import EVERY_CORE, Workers, parallel_map
from rollouts.windows import windows

Source = str | PathLike[str] | Clip | Mapping[str, Any]
"""A rollout file, a stored clip, or arrays named as in a rollout file."""
Item = TypeVar("Item", bound=Path | Clip)

_ITEMS_A_TASK = 32
_WINDOWS_AT_ONCE = 64


@dataclass(frozen=True)
class Score:
    """A rollout's HumanScore, 0 to 100.

    `uncertainty` is the standard deviation of the ensemble's scores, or None for a single network. `coverage`
    is the share of the reference that was recorded, `worst_start` the first frame of the worst window, and
    `reward` the frame-weighted mean before scaling. `timeline`, when asked for, is `describe_moments`.
    """

    humanscore: float
    uncertainty: float | None
    coverage: float
    worst_start: int
    reward: float
    label_origin: str
    warnings: tuple[str, ...] = ()
    timeline: dict[str, Any] | None = None


class _Encoded(NamedTuple):
    """A rollout's windows: each one's start, length and recorded frames, and the tokens of those with any."""

    starts: Array
    frames: Array
    recorded: Array
    tokens: list[Array]


class Scorer:
    """A model in use. `signals` are those that it reads; see `Model` for `label_origin` and `trained_on`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.label_origin, self.trained_on = model.label_origin, model.trained_on
        self.signals = model.recipe.signals

    def score(self, source: Source, options: ReadOptions = AS_FOUND, *, timeline: bool = False) -> Score:
        """The score of one rollout. Raises HumanScoreError if it is refused."""
        return self.score_batch([source], options, timelines=timeline)[0]

    def score_batch(
        self, sources: Iterable[Source], options: ReadOptions = AS_FOUND, *, timelines: bool = False
    ) -> list[Score]:
        """The scores of many rollouts, in order. Raises HumanScoreError at the first that is refused."""
        if isinstance(sources, str | PathLike | Mapping):
            raise HumanScoreError("score_batch takes a list of rollouts. For one rollout, use score.")
        scores = []
        for result in self.attempt(sources, options, timelines):
            if isinstance(result, HumanScoreError):
                raise result
            scores.append(result)
        return scores

    def attempt(
        self, sources: Iterable[Source], options: ReadOptions = AS_FOUND, timelines: bool = False
    ) -> Iterator[Score | HumanScoreError]:
        """Each source's score, or why it was refused. Windows of different rollouts share batches."""
        waiting: list[tuple[_Encoded, dict[str, Any]]] = []
        for source in sources:
            try:
                waiting.append(self._read(source, options, timelines))
            except HumanScoreError as error:
                yield from self._flush(waiting)
                yield error
            if sum(len(encoded.starts) for encoded, _ in waiting) >= _WINDOWS_AT_ONCE:
                yield from self._flush(waiting)
        yield from self._flush(waiting)

    def _read(self, source: Source, options: ReadOptions, timeline: bool) -> tuple[_Encoded, dict[str, Any]]:
        """The source's windows, and the fields of its score that need the rollout itself."""
        name: object
        if isinstance(source, Clip):
            name, rollout = source.path, source.load()
        elif isinstance(source, Mapping):
            if "fps" not in source and options.fps is None:
                raise HumanScoreError('The arrays do not state their frame rate. Add it, as in "fps": 50.')
            name, rollout = "The rollout's arrays", rollout_from_arrays(source, options)
        elif isinstance(source, str | PathLike):
            name, rollout = source, read_rollout(Path(source), options)
        else:
            raise HumanScoreError(
                f"Cannot score a {type(source).__name__}. Give a rollout file's path, or a dict with qpos, "
                "ref_qpos and fps."
            )
        try:
            encoded = self._encode(rollout, windows(rollout.frames))
            return encoded, {
                "warnings": rollout.warnings,
                "timeline": self._timeline(rollout) if timeline else None,
            }
        except HumanScoreError as error:
            raise HumanScoreError(f"{name}: {error}") from error

    def _encode(self, rollout: Rollout, bounds: Sequence[tuple[int, int]]) -> _Encoded:
        starts, ends = np.array(bounds).T
        recorded = np.clip(rollout.recorded, starts, ends) - starts
        parts = (rollout.window(start, start + n) for start, n in zip(starts, recorded, strict=True) if n)
        tokens = [encode(part, self.model.recipe) for part in parts]
        if tokens and tokens[0].shape[1] != len(self.model.network.centre):
            raise HumanScoreError("its signals are not as wide as those that the model was trained on.")
        if not rollout.recorded and self.model.calibration.lowest is None:
            raise HumanScoreError("no frame was recorded, and this checkpoint scores only recorded frames.")
        return _Encoded(starts, ends - starts, recorded, tokens)

    def _rewards(self, batch: Sequence[_Encoded]) -> Iterator[Array]:
        """For each of `batch`, windows x members, with missing frames counted by the model's rule."""
        network, calibration = self.model.network, self.model.calibration
        tokens = [part for encoded in batch for part in encoded.tokens]
        rows = iter(network.rewards(tokens, [int(n) for encoded in batch for n in encoded.recorded if n]))
        nothing = np.full(network.settings.members, np.nan)
        for encoded in batch:
            rewards = np.array([next(rows) if n else nothing for n in encoded.recorded])
            yield calibration.penalize_missing_frames(rewards, encoded.recorded, encoded.frames)

    def _timeline(self, rollout: Rollout) -> dict[str, Any]:
        bounds = moments(rollout.frames)
        rewards: list[Array] = []
        for start in range(0, len(bounds), _WINDOWS_AT_ONCE):
            rewards += self._rewards([self._encode(rollout, bounds[start : start + _WINDOWS_AT_ONCE])])
        found = describe_moments(
            bounds, np.concatenate(rewards).mean(1), rollout.recorded, self.model.calibration
        )
        return {"label_origin": self.label_origin, **found}

    def _flush(self, waiting: list[tuple[_Encoded, dict[str, Any]]]) -> Iterator[Score]:
        calibration = self.model.calibration
        for rewards, (encoded, fields) in zip(
            self._rewards([each for each, _ in waiting]), waiting, strict=True
        ):
            weights = encoded.recorded if calibration.lowest is None else encoded.frames
            rewards, weights = rewards[weights > 0], weights[weights > 0]
            mean, members = rewards.mean(axis=1), [calibration.score(own, weights) for own in rewards.T]
            yield Score(
                humanscore=calibration.score(mean, weights),
                uncertainty=float(np.std(members, ddof=1)) if len(members) > 1 else None,
                coverage=float(encoded.recorded.sum() / encoded.frames.sum()),
                worst_start=int(encoded.starts[mean.argmin()]),
                reward=float(np.average(mean, weights=weights)),
                label_origin=self.label_origin,
                **fields,
            )
        waiting.clear()


def load_model(path: str | PathLike[str]) -> Scorer:
    """A scorer for one of our model files or one of the authors' checkpoints."""
    return Scorer(read_model(Path(path)))


def score_all(
    model_path: Path,
    items: Sequence[Item],
    workers: Workers = EVERY_CORE,
    options: ReadOptions = AS_FOUND,
    *,
    timelines: bool = False,
) -> Iterator[tuple[Item, Score | HumanScoreError]]:
    """Yield each rollout file or clip, in order, with its score or why it was refused."""
    model = model_path.absolute(), model_path.stat().st_mtime_ns if model_path.exists() else 0
    _cached_model(*model)
    sources: Sequence[Path | Clip] = items
    if workers.ray:
        sources = [item.absolute() if isinstance(item, Path) else item for item in items]
    size = min(_ITEMS_A_TASK, 1 + len(items) // 16)
    tasks = [sources[start : start + size] for start in range(0, len(items), size)]
    remaining = iter(items)
    for task, results in parallel_map(
        partial(_score_task, model, options, timelines), tasks, workers, quick=True
    ):
        for result in [results] * len(task) if isinstance(results, HumanScoreError) else results:
            yield next(remaining), result


@lru_cache(maxsize=1)
def _cached_model(path: Path, modified: int) -> Scorer:
    return load_model(path)


def _score_task(
    model: tuple[Path, int], options: ReadOptions, timelines: bool, sources: Sequence[Source]
) -> list[Score | HumanScoreError]:
    return list(_cached_model(*model).attempt(sources, options, timelines))
