"""Reading and writing motions and rollouts in bulk, as `add` and `import` do."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from db.tables import landmarks, motions, rollouts
from rollouts.g1 import FPS

RolloutKey = tuple[int, str, str]
"""A rollout's motion id, tracker and content id."""
_KEY = ("motion_id", "tracker", "content_id")


def stored_motions(connection: Connection, *, with_landmarks: bool = False) -> Sequence[Row[Any]]:
    """Every motion, oldest first."""
    query = select(motions, landmarks.c.points).join(landmarks) if with_landmarks else select(motions)
    return connection.execute(query.order_by(motions.c.id)).all()


def has_rollouts(connection: Connection, **columns: str) -> bool:
    """Whether the study has any rollout, or any with these values."""
    return connection.scalar(select(rollouts.c.id).filter_by(**columns).limit(1)) is not None


def rollout_keys(connection: Connection) -> dict[RolloutKey, bool]:
    """Whether each stored rollout is current."""
    return {row[:3]: row[3] for row in connection.execute(select(*rollouts.c[_KEY], rollouts.c.current))}


def resampled_rollouts(connection: Connection) -> set[str]:
    """The content ids of the rollouts that were not recorded at 50 fps."""
    return set(connection.scalars(select(rollouts.c.content_id).where(rollouts.c.fps != FPS)))


def tracker_conditions(connection: Connection) -> list[tuple[str, str]]:
    """Each tracker with each of the conditions that its rollouts in use say they were simulated under."""
    own = rollouts.c
    query = select(own.tracker, own.conditions).distinct()
    query = query.where(own.conditions.is_not(None), own.current, own.retirement.is_(None))
    return sorted((tracker, conditions) for tracker, conditions in connection.execute(query))


def save_motions(
    connection: Connection, new: Sequence[dict[str, Any]], changed: Sequence[dict[str, Any]]
) -> None:
    """Insert and update motions. Each row has its landmarks under `points`."""
    for row in changed:
        values = {name: row[name] for name in ("family", "frames", "reference")}
        connection.execute(update(motions).filter_by(id=row["id"]).values(values))
        connection.execute(update(landmarks).filter_by(motion_id=row["id"]).values(points=row["points"]))
    if new:
        connection.execute(insert(motions), new)
        connection.execute(insert(landmarks), [{"motion_id": r["id"], "points": r["points"]} for r in new])


def save_rollouts(
    connection: Connection, new: Sequence[dict[str, Any]], current: Mapping[RolloutKey, bool]
) -> None:
    """Insert rollouts, and set whether some older ones are current."""
    if new:
        connection.execute(insert(rollouts), new)
    for key, value in current.items():
        row = update(rollouts).filter_by(**dict(zip(_KEY, key, strict=True)))
        connection.execute(row.values(current=value))
