"""The trackers in order, each with its cells, and the tests between them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from humanscore.study.leaderboard.cells import Column, Comparison, Figure, compare
from humanscore.study.leaderboard.columns import HIGHEST, USUAL_COLUMNS
from humanscore.study.leaderboard.entries import Entries, numbered
from humanscore.study.leaderboard.result import Cell, Standing
from rollouts.g1 import FAMILIES, FULL_FPS, SLOWEST_FPS
from rollouts.metric_table import METRICS, Protocol
from rollouts.robots.rotations import Array
from rollouts.utils.statistics import FEWEST_GROUPS_WITH_FALLS


def rank(
    entries: Entries, scores: Array, protocol: Protocol, shown: Collection[str]
) -> tuple[list[Standing], list[Comparison]]:
    """The standings, best first, with the usual columns and those `shown`, and the tests of the latter."""
    columns = {name: _column(entries, scores, protocol, name) for name in (*USUAL_COLUMNS, *shown)}
    order = _best_first(entries, columns)
    trackers, present = [entries.trackers[index] for index in order], set(entries.motions["family"])
    names = [name for name in FAMILIES if name in present] + sorted(present - set(FAMILIES))
    family = numbered(entries.motions["family"], names)
    sizes = {None: len(family)} | dict(zip(names, np.bincount(family).tolist(), strict=True))
    flattered = _flattered(entries, protocol)[order]
    figures: list[dict[str | None, dict[str, Figure | None]]] = [{name: {} for name in sizes} for _ in order]
    comparisons = []
    for metric, column in columns.items():
        overall = column._replace(totals=column.totals[order], weights=column.weights[order])
        parts: dict[str | None, Column] = {
            name: overall.of(family == index) for index, name in enumerate(names)
        }
        tests = compare({None: overall}, trackers) + compare(parts, trackers) if metric in shown else []
        comparisons += tests
        wins = Counter((test.family, test.ahead) for test in tests)
        for name, part in (parts | {None: overall}).items():
            for place, figure in enumerate(part.figures()):
                fair = metric not in METRICS or not flattered[place]
                best = fair and wins[name, trackers[place]] == max(len(trackers) - 1, 1)
                figures[place][name][metric] = figure and replace(figure, best=best)
    standings = [
        Standing(
            entries.trackers[index],
            Cell(sizes[None], own[None]),
            {name: Cell(sizes[name], own[name]) for name in names},
            entries.lacks(index),
            float(entries.lowest_fps[index]),
        )
        for index, own in zip(order, figures, strict=True)
    ]
    return standings, comparisons


def _column(entries: Entries, scores: Array, protocol: Protocol, name: str) -> Column:
    """Errors are weighted by the frames that they are taken over, and HumanScore by the motion's."""
    rollouts, released = entries.rollouts, protocol == "released"
    if name == "succ":
        values, weights = entries.success, np.ones(scores.shape)
    elif name == "humanscore":
        values, weights = scores, entries.length
    else:
        frames = rollouts["frames" if released else "frames_executed"]
        values, weights = np.nan_to_num(rollouts[name]), frames * (entries.ran & np.isfinite(rollouts[name]))
    fewest = FEWEST_GROUPS_WITH_FALLS * (released and name not in HIGHEST)
    return Column(name, values * weights, weights.astype(float), entries.motions["source_group"], fewest)


def _flattered(entries: Entries, protocol: Protocol) -> Array:
    """The trackers whose errors leave out motions, fallen frames that count, or jitter between frames."""
    stopped = ~entries.success & (entries.rollouts["recorded"] < entries.length) & (protocol == "released")
    return ((entries.lack > 0) | stopped).any(axis=1) | (entries.lowest_fps < FULL_FPS)


def _best_first(entries: Entries, columns: dict[str, Column]) -> list[int]:
    """By HumanScore, then Succ. How far the failures got comes before MPJPE, which an early one flatters."""
    score, succ, mpjpe = (
        np.nan_to_num(columns[name].means(), nan=-1) for name in ("humanscore", "succ", "mpjpe")
    )
    got = np.where(entries.success, 1, entries.survived / entries.length).sum(axis=1)
    whole = ~entries.lack.any(axis=1) & (entries.lowest_fps >= FULL_FPS)
    merits = list(zip(entries.lowest_fps >= SLOWEST_FPS, score, succ, got, whole, -mpjpe, strict=True))
    return sorted(range(len(merits)), key=merits.__getitem__, reverse=True)
