"""Writing labels. Every label, from the page, a file or a script, goes through `add_labels`."""

import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, insert, select, update

from db.label_tables import annotators, labels
from db.overlap import refresh_filled

_INSERT = insert(labels)
_RETRACT = (
    update(labels)
    .where(
        labels.c.pair_id == bindparam("pair"),
        labels.c.annotator_id == bindparam("person"),
        labels.c.kind == bindparam("of_kind"),
        labels.c.retracted_at.is_(None),
    )
    .values(retracted_at=bindparam("now"))
)


@dataclass(frozen=True)
class NewLabel:
    """A label to store. `seconds` is the time taken and `watched` the share of the clip that was played."""

    pair_id: int
    annotator_id: int
    verdict: str
    swapped: bool
    origin: str
    kind: str = "vote"
    seconds: float | None = None
    watched: float | None = None
    render_settings: str | None = None
    note: str | None = None
    label_id: str = field(default_factory=lambda: secrets.token_hex(16))
    created_at: float = field(default_factory=time.time)


def add_labels(connection: Connection, new: Sequence[NewLabel]) -> None:
    """Store labels. The database refuses a second standing one of a kind by one person on one pair."""
    if new:
        connection.execute(_INSERT, [vars(label) for label in new])
        refresh_filled(connection, {label.pair_id for label in new if label.origin == "human"})


def retract_label(connection: Connection, pair_id: int, annotator_id: int, kind: str) -> None:
    """Withdraw a person's standing label of a kind on a pair, if there is one. Its row stays as history."""
    which = {"pair": pair_id, "person": annotator_id, "of_kind": kind}
    if connection.execute(_RETRACT, which | {"now": time.time()}).rowcount:
        refresh_filled(connection, [pair_id])


def restore_label(connection: Connection, pair_id: int, label_id: str) -> None:
    """Let a retracted label of a pair stand again, as it was."""
    connection.execute(update(labels).where(labels.c.label_id == label_id).values(retracted_at=None))
    refresh_filled(connection, [pair_id])


def pairs_labelled_by(connection: Connection, name: str) -> set[int]:
    """The ids of the pairs on which this annotator has a standing label."""
    standing = select(labels.c.pair_id).join(annotators).where(labels.c.retracted_at.is_(None))
    return set(connection.scalars(standing.where(annotators.c.name == name)))


def ensure_annotators(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """Every annotator's id by name, after creating those of `names` who are new."""
    everyone = select(annotators.c.name, annotators.c.id)
    known = {name for name, _ in connection.execute(everyone)}
    if new := [{"name": name} for name in dict.fromkeys(names) if name not in known]:
        connection.execute(insert(annotators), new)
    return {row.name: row.id for row in connection.execute(everyone)}
