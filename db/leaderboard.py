"""What a leaderboard reads, as arrays with a field for each column, and the cache of HumanScores."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, cast

import numpy as np
from sqlalchemy import Connection, Float, Row, Select, Text, case, delete, func, insert, select

from db.judgments import counted
from db.label_tables import annotators, labels, pairs
from db.tables import motions, rollouts, scores
from db.verdicts import LabelSelection
from rollouts.metric_table import Protocol, column
from rollouts.robots.rotations import Array

_SHARE_OF_A = {"a": 1.0, "b": 0.0, "both_good": 0.5, "both_bad": 0.5, "similar": 0.5}


def motion_table(connection: Connection) -> Array:
    """Every motion, oldest first."""
    query = select(*motions.c["id", "name", "family", "source_group", "benchmark"])
    return _table(connection, query.order_by(motions.c.id))


def rollout_table(connection: Connection, protocol: Protocol, metrics: Collection[str]) -> Array:
    """Every rollout, oldest first, with its results under this protocol. A missing figure is NaN."""

    def result(name: str) -> Any:
        return rollouts.c[column(name, protocol)]

    query = select(
        *rollouts.c["id", "motion_id", "tracker", "current", "frames", "recorded", "held_frames", "fps"],
        rollouts.c.retirement.is_not(None).label("retired"),
        *(func.coalesce(result(name), False).label(name) for name in ("success", "about_to_fail")),
        func.coalesce(result("frames_executed"), 0).label("frames_executed"),
        *(result(name).label(name) for name in metrics),
    )
    return _table(connection, query.order_by(rollouts.c.id))


def remarkable_rollouts(connection: Connection, joints: int) -> Sequence[Row[Any]]:
    """Rollouts that are flagged, levelled or unmeasured, have a glitch, or have fewer `joints` than these."""
    own = rollouts.c
    query = select(*own["id", "flags", "glitch", "floor_shift", "joints"]).where(
        own.flags.is_not(None) | own.glitch | (own.floor_shift != 0) | (func.coalesce(own.joints, 0) < joints)
    )
    return connection.execute(query).all()


def label_table(connection: Connection, selection: LabelSelection) -> Array:
    """The labels that count, oldest first. `share` is how much candidate a won, or NaN for no answer."""
    query = select(
        labels.c.pair_id,
        *pairs.c["rollout_a", "rollout_b"],
        case(_SHARE_OF_A, value=labels.c.verdict).label("share"),
        (labels.c.kind == "ruling").label("ruling"),
        (labels.c.origin == "scripted").label("scripted"),
    ).select_from(labels.join(annotators).join(pairs))
    query = query.where(*counted(selection), labels.c.kind != "repeat", ~pairs.c.retired)
    return _table(connection, query.order_by(labels.c.id))


def score_table(connection: Connection, model: str) -> Array:
    """The scores that are kept under a model's digest."""
    query = select(*scores.c["rollout_id", "frames", "humanscore"]).where(scores.c.model == model)
    return _table(connection, query)


def worst_starts(connection: Connection, model: str, ids: Collection[int]) -> dict[int, int]:
    """The first frame of the lowest-scoring window of each of a few rollouts."""
    query = select(*scores.c["rollout_id", "worst_start"]).where(scores.c.model == model)
    return dict(connection.execute(query.where(scores.c.rollout_id.in_(ids))).all())


def save_scores(connection: Connection, model: str, rows: Sequence[dict[str, Any]]) -> None:
    """Keep scores, in place of any that the same rollouts had."""
    if rows:
        again = scores.c.rollout_id.in_([row["rollout_id"] for row in rows])
        connection.execute(delete(scores).where(scores.c.model == model, again))
        connection.execute(insert(scores), [row | {"model": model} for row in rows])


def score_mark(connection: Connection) -> tuple[Any, ...]:
    """Changes when scores are added, or made again over another length."""
    return tuple(connection.execute(select(func.count(), func.sum(scores.c.frames))).one())


def tracker_names(connection: Connection) -> list[str]:
    """The trackers that have a rollout in use."""
    query = select(rollouts.c.tracker).where(rollouts.c.current, rollouts.c.retirement.is_(None))
    return sorted(connection.scalars(query.distinct()))


def content_ids(connection: Connection, ids: Collection[int]) -> dict[int, str]:
    """The content id of each of these rollouts."""
    query = select(*rollouts.c["id", "content_id"])
    return dict(connection.execute(query.where(rollouts.c.id.in_(ids)) if len(ids) < 500 else query).all())


def _table(connection: Connection, query: Select[Any]) -> Array:
    """Straight from the driver's cursor, which takes half the time of making a Row for each."""
    kinds = [
        (
            name,
            object
            if isinstance(kind := each.type, Text)
            else float
            if isinstance(kind, Float)
            else kind.python_type,
        )
        for name, each in query.selected_columns.items()
    ]
    with connection.execute(query) as result:
        return np.fromiter(cast(Iterable[Any], result.cursor), kinds)
