"""What an import compares a file with: all that the study has stored, undone labels included."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, select

from db.label_tables import annotators, labels, pairs
from db.pairs import pair_details
from db.tables import motions, rollouts

_WINDOW = pairs.c["rollout_a", "rollout_b", "start_frame", "end_frame"]


def pair_windows(connection: Connection) -> Iterable[Any]:
    """Each pair's two rollouts, start and end."""
    return connection.execute(select(*_WINDOW))


def labels_after(connection: Connection, after: int) -> Iterable[Any]:
    """The labels stored after the one numbered `after`, oldest first, each with its pair's window."""
    own = labels.c["kind", "verdict", "origin", "retracted_at", "label_id", "id"]
    joined = labels.join(pairs, pairs.c.id == labels.c.pair_id).join(annotators)
    query = select(*_WINDOW, *own, annotators.c.name).select_from(joined)
    return connection.execute(query.where(labels.c.id > after).order_by(labels.c.id))


def labelled_pairs(connection: Connection) -> Iterable[Any]:
    """Each label's `label_id` with its pair's details."""
    return connection.execute(
        pair_details().add_columns(labels.c.label_id).join(labels, labels.c.pair_id == pairs.c.id)
    )


def standing_labels_by(connection: Connection, annotator: str) -> Iterable[Any]:
    """One annotator's labels that were not undone."""
    query = select(labels).join(annotators).where(annotators.c.name == annotator)
    return connection.execute(query.where(labels.c.retracted_at.is_(None)))


def rollouts_of_motions_named(connection: Connection, part: str) -> dict[int, tuple[str, str]]:
    """The motion and tracker, by id, of each rollout whose motion's name holds `part`."""
    query = select(rollouts.c.id, motions.c.name, rollouts.c.tracker).join(motions)
    return {row[0]: row[1:] for row in connection.execute(query.where(motions.c.name.contains(part)))}
