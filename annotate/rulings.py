"""A researcher's word on a pair: settling it, and using it as a gold pair."""

from sqlalchemy import Connection, select, update

from db.label_tables import labels, pairs
from db.labels import NewLabel, add_labels, retract_label
from db.overlap import rewind
from db.verdicts import VERDICTS
from rollouts.utils.errors import HumanScoreError


def settle(
    connection: Connection, pair_id: int, person_id: int, verdict: str, note: str | None = None
) -> None:
    """Give a pair the answer that overrides its votes and any earlier ruling. It then needs no more votes.

    `verdict` is against the candidates: a is the left half of the pair's video file.
    """
    if verdict not in VERDICTS:
        raise HumanScoreError(f"{verdict!r} is not a verdict. Choose from {', '.join(VERDICTS)}.")
    # Made before the earlier ruling ends, which tells a replacement from a ruling after a withdrawal.
    ruling = NewLabel(pair_id, person_id, verdict, False, "human", kind="ruling", note=note or None)
    _retract_rulings(connection, pair_id)
    add_labels(connection, [ruling])


def unsettle(connection: Connection, pair_id: int) -> None:
    """Withdraw a pair's ruling, so that its votes count again. It stops being gold."""
    _retract_rulings(connection, pair_id)
    set_gold(connection, pair_id, False)
    rewind(connection, pair_id)


def set_gold(connection: Connection, pair_id: int, gold: bool) -> None:
    """Mix a settled pair into everyone's tasks, to check them against its ruling, or stop doing so."""
    if gold and not _rulers(connection, pair_id):
        raise HumanScoreError(f"Pair {pair_id} has no ruling to check answers against. Settle it first.")
    connection.execute(update(pairs).where(pairs.c.id == pair_id).values(gold=gold))


def _rulers(connection: Connection, pair_id: int) -> list[int]:
    standing = (labels.c.pair_id == pair_id, labels.c.kind == "ruling", labels.c.retracted_at.is_(None))
    return list(connection.scalars(select(labels.c.annotator_id).where(*standing)))


def _retract_rulings(connection: Connection, pair_id: int) -> None:
    for ruler in _rulers(connection, pair_id):
        retract_label(connection, pair_id, ruler, "ruling")
