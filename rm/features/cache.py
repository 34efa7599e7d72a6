"""Tokens and diagnostics of many clips: computed once, cached on disk, and kept in memory while they fit."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from rm.features.tokens import Recipe, encode_all
from rollouts.clips import Clip
from rollouts.metrics import DIAGNOSTICS, diagnostics
from rollouts.robots.rotations import Array
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import EVERY_CORE, Workers, parallel_batches
from rollouts.utils.progress import progress

MEMORY_BYTES = 1_200_000_000
_VERSION = 9
"""Raise it when a cached token or diagnostic changes its meaning. Model files have a format of their own."""
_DROPPED_FRAMES = 2
_VIEWS_A_TASK = 32


class View(NamedTuple):
    """A clip as it is, or with left and right exchanged."""

    clip: Clip
    mirrored: bool = False


class Features:
    """What one recipe makes of clips. `recorded` and `diagnostics` hold each prepared clip.

    Diagnostics are in the order of `DIAGNOSTICS`, with NaN for one that cannot be taken.
    """

    def __init__(self, cache: Path, recipe: Recipe) -> None:
        self.recipe = recipe
        self.recorded: dict[Clip, int] = {}
        self.diagnostics: dict[Clip, Array] = {}
        self._folder = cache / f"{recipe.key}-{_VERSION}"
        self._tokens: dict[View, Array] = {}
        self._room = MEMORY_BYTES

    def prepare(
        self, views: Iterable[View], workers: Workers = EVERY_CORE
    ) -> Iterator[tuple[Clip, HumanScoreError]]:
        """Make these views ready, yielding each clip that is refused."""
        views = list(dict.fromkeys(views))
        results = parallel_batches(partial(_fetch, self._folder, self.recipe), views, _VIEWS_A_TASK, workers)
        for view, entry in progress(results, "Reading features", len(views)):
            if isinstance(entry, HumanScoreError):
                yield view.clip, entry
                continue
            self.recorded[view.clip] = int(entry["recorded"][0])
            if not view.mirrored:
                self.diagnostics[view.clip] = entry["diagnostics"]
            if entry["tokens"].nbytes <= self._room:
                self._tokens[view] = entry["tokens"]
                self._room -= entry["tokens"].nbytes

    def is_whole(self, clip: Clip) -> bool:
        """Whether a prepared clip was recorded to its end, or short of it only as a logger may be."""
        return self.recorded[clip] >= max(clip.end - clip.start - _DROPPED_FRAMES, 1)

    def windows(self, views: Sequence[View]) -> tuple[list[Array], list[int]]:
        """The tokens and the number of frames of each prepared view."""
        return [self._tokens_of(view) for view in views], [self.recorded[view.clip] for view in views]

    def _tokens_of(self, view: View) -> Array:
        held = self._tokens.get(view)
        return _fetch(self._folder, self.recipe, [view])[0]["tokens"] if held is None else held


def _path(folder: Path, view: View) -> Path:
    key = view.clip.key
    return folder.joinpath(view.clip.robot.key, key[:2], f"{key}{'-mirrored' * view.mirrored}.safetensors")


def _fetch(folder: Path, recipe: Recipe, views: Sequence[View]) -> list[dict[str, Array]]:
    entries = {}
    for view in views:
        with suppress(FileNotFoundError, SafetensorError):
            entries[view] = load(_path(folder, view).read_bytes())
    for mirrored in (False, True):
        missing = [view for view in views if view not in entries and view.mirrored == mirrored]
        for view, entry in zip(missing, _compute(recipe, [v.clip for v in missing], mirrored), strict=True):
            with atomic_path(_path(folder, view), durable=False) as unfinished:
                unfinished.write_bytes(save(entry))
            entries[view] = entry
    return [entries[view] for view in views]


def _compute(recipe: Recipe, clips: list[Clip], mirrored: bool) -> Iterator[dict[str, Array]]:
    windows = [clip.load(level=recipe.levels) for clip in clips]
    tokens = iter(encode_all([window for window in windows if window.recorded], recipe, mirrored))
    for window in windows:
        measured = diagnostics(window) if window.recorded and not mirrored else {}
        yield {
            "tokens": next(tokens) if window.recorded else np.zeros((0, 0), np.float32),
            "recorded": np.array([window.recorded]),
            "diagnostics": np.array([measured.get(name) for name in DIAGNOSTICS], dtype=np.float64),
        }
