"""Labels of a `humantracker` export that stand for several votes, or for one that its layout cannot hold.

Such a label lists its votes' ids in its note, and gives way when any of those votes is in the study.
"""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from db.label_tables import annotators, labels
from db.labels import retract_label
from humanscore.datasets.pseudonyms import Pseudonyms

CONSENSUS = "consensus"
"""The annotator of such labels."""
_NOTE = "Consensus of the labels "


def consensus_note(label_ids: Iterable[str]) -> str:
    return _NOTE + " ".join(label_ids)


def withdraw_doubled(connection: Connection) -> int:
    """Withdraw each consensus label whose votes would count twice. Return how many there were."""
    query = select(*labels.c["pair_id", "annotator_id", "kind", "note"]).join(annotators)
    standing = (
        annotators.c.name == CONSENSUS,
        labels.c.retracted_at.is_(None),
        labels.c.note.startswith(_NOTE),
    )
    if not (found := connection.execute(query.where(*standing)).all()):
        return 0
    known = set(connection.scalars(select(labels.c.label_id)))
    if pseudonyms := Pseudonyms.stored(connection):
        known |= set(map(pseudonyms.label_id, known))
    doubled = [label for label in found if known.intersection(label.note.removeprefix(_NOTE).split())]
    for label in doubled:
        retract_label(connection, label.pair_id, label.annotator_id, label.kind)
    return len(doubled)
