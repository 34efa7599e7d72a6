"""Digests of labels, by which a model remembers what it learnt from."""

import hashlib
from typing import Any

from sqlalchemy import Connection, and_, select

from db.judgments import counted
from db.label_tables import annotators, labels, pairs
from db.tables import motions
from db.verdicts import LabelSelection


def learnt_labels(connection: Connection, selection: LabelSelection) -> set[str]:
    """The labels that training reads now, outside the test split."""
    seen = select(motions.c.id).where(motions.c.side != "test")
    usable = labels.c.verdict != "cannot_compare"
    return _digests(connection, *counted(selection), ~pairs.c.retired, pairs.c.motion_id.in_(seen), usable)


def lapsed_labels(connection: Connection) -> set[str]:
    """Labels that were excluded, withdrawn or retired. One that was only saved again has not lapsed."""
    counts = and_(*counted("all"), ~pairs.c.retired)
    saved_again = pairs.c.id.in_(
        select(labels.c.pair_id).where(labels.c.retracted_at.is_not(None)).correlate(None)
    )
    return _digests(connection, ~counts) - _digests(connection, counts, saved_again)


def _digests(connection: Connection, *conditions: Any) -> set[str]:
    query = select(pairs.c.key, *labels.c["annotator_id", "kind", "verdict"]).select_from(labels)
    rows = connection.execute(
        query.join(pairs).join(annotators).where(labels.c.kind != "repeat", *conditions)
    )
    return {hashlib.sha256(repr(tuple(row)).encode()).hexdigest()[:12] for row in rows}
