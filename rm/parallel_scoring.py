"""Scoring many rollouts over processes, each of which loads the model once."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar

from rm.scoring import Score, Scorer, Source, load_model
from rollouts.files import AS_FOUND, ReadOptions
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import EVERY_CORE, Workers, parallel_batches

Item = TypeVar("Item", bound=Source)
_ITEMS_A_TASK = 32


def score_all(
    model_path: Path,
    items: Sequence[Item],
    workers: Workers = EVERY_CORE,
    options: ReadOptions = AS_FOUND,
    *,
    timelines: bool = False,
    any_robot: bool = False,
) -> Iterator[tuple[Item, Score | HumanScoreError]]:
    """Yield each rollout, in order, with its score or why it was refused."""
    model = model_path.absolute(), model_path.stat().st_mtime_ns if model_path.exists() else 0, any_robot
    _cached_model(*model)
    sources = [item.absolute() if workers.ray and isinstance(item, Path) else item for item in items]
    results = parallel_batches(
        partial(_score_task, model, options, timelines), sources, _ITEMS_A_TASK, workers
    )
    yield from zip(items, (result for _, result in results), strict=True)


@lru_cache(maxsize=1)
def _cached_model(path: Path, modified: int, any_robot: bool) -> Scorer:
    return load_model(path, any_robot=any_robot)


def _score_task(
    model: tuple[Path, int, bool], options: ReadOptions, timelines: bool, sources: Sequence[Source]
) -> list[Score | HumanScoreError]:
    return list(_cached_model(*model).attempt(sources, options, timelines))
