"""Writing labels. Every label, from the page, a file or a script, goes through `add_labels`."""

import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, insert, select

from db.label_tables import annotators, labels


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
        connection.execute(insert(labels), [vars(label) for label in new])


def ensure_annotators(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """Every annotator's id by name, after creating those of `names` who are new."""
    everyone = select(annotators.c.name, annotators.c.id)
    known = {name for name, _ in connection.execute(everyone)}
    if new := [{"name": name} for name in dict.fromkeys(names) if name not in known]:
        connection.execute(insert(annotators), new)
    return {row.name: row.id for row in connection.execute(everyone)}
