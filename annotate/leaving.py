"""Leaving a study: an annotator withdraws, and a researcher erases who they were."""

import re
import secrets
import time

from sqlalchemy import Connection, inspect, select, update

from annotate.people import find_person, set_excluded
from db.counts import count_action
from db.label_tables import annotators, answers, labels, links, recruits, tasks
from rollouts.utils.errors import HumanScoreError


def withdraw(connection: Connection, person_id: int) -> None:
    """End a person's work at their own wish. Their labels are excluded, and their place is free."""
    connection.execute(
        update(annotators).where(annotators.c.id == person_id).values(withdrawn_at=time.time())
    )
    set_excluded(connection, person_id, True)


def erase_rows(connection: Connection, name: str) -> tuple[int, str]:
    """Remove a person's name, notes and links. Return their id, and the random name for their labels."""
    person, alias = find_person(connection, name), f"annotator-{secrets.token_hex(6)}"
    if person.is_researcher:
        raise HumanScoreError(f"{name} is a researcher. Make them an annotator first.")
    forget_name(connection, person.id, name, alias)
    count_action(connection)
    return person.id, alias


def forget_name(connection: Connection, person_id: int, name: str, alias: str) -> None:
    """Do the erasing, in a database of this or any earlier format."""
    connection.execute(update(annotators).where(annotators.c.id == person_id).values(name=alias))
    present = inspect(connection).get_table_names()
    for table, values in (
        (labels, {"note": None}),
        (answers, {"note": None}),
        (tasks, {"skip_note": None}),
        (recruits, {"browser": ""}),
        (links, {"revoked_at": time.time()}),
    ):
        if table.name in present:
            connection.execute(update(table).where(table.c.annotator_id == person_id).values(values))
    given = select(labels.c.label_id).where(labels.c.annotator_id == person_id)
    for label_id in connection.scalars(given).all():  # An imported label's id may hold the name.
        if name.casefold() in label_id.casefold() and not re.fullmatch("[0-9a-f]{32}", label_id):
            renamed = update(labels).where(labels.c.label_id == label_id)
            connection.execute(renamed.values(label_id=secrets.token_hex(16)))
