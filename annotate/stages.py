"""Where a person stands in a study, and so which tasks they get.

An invited person is `labelling`. A recruit goes from `qualifying` to `labelling`, and ends as `finished`,
`screened` (failed the qualification) or `early` (the pool ran out). A recruit who was away while their place
went to another is `displaced` until one is free. Anyone may be `excluded`, or have `withdrawn`.
"""

import time
from functools import partial
from random import Random
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select, update

from annotate import queue
from annotate.recruiting import checks
from annotate.recruiting.links import ABANDONED_SECONDS, ENDINGS, ending_of, places_taken
from db.label_tables import annotators, recruitments, recruits


class Stage(NamedTuple):
    """`ending` has a recruit's completion `code` and return `url`, and is None until they have earned it."""

    name: str
    labelled: int
    quota: int | None = None
    ending: dict[str, str | None] | None = None


_PERSON = (
    select(*annotators.c["labelled", "excluded", "withdrawn_at"])
    .add_columns(*recruits.c["annotator_id", "recruitment_id", "consented_at", "active_at", "stage"])
    .add_columns(*recruitments.c["places", "quota", "attention", "codes", "return_url"])
    .select_from(annotators.outerjoin(recruits).outerjoin(recruitments))
    .where(annotators.c.id == bindparam("person"))
)
_UPDATE = update(recruits).where(recruits.c.annotator_id == bindparam("person"))


def advance(connection: Connection, person_id: int, rng: Random = queue.RNG) -> Stage:
    """Move a person on as far as their answers take them, and give them tasks if they are to have any."""
    person, now = connection.execute(_PERSON, {"person": person_id}).one(), time.time()
    if person.excluded and (person.withdrawn_at or person.stage not in ENDINGS):
        name = "withdrawn" if person.withdrawn_at else "excluded"
    elif person.stage is None:
        name = "labelling"
        queue.lease(connection, person_id, rng)
    elif person.stage in ENDINGS:
        name = person.stage
    elif (
        person.active_at < now - ABANDONED_SECONDS
        and places_taken(connection, person.recruitment_id) >= person.places
    ):
        name = "displaced"
    else:
        name = _advance_recruit(connection, person, rng)
        connection.execute(_UPDATE, {"person": person_id, "stage": name, "active_at": now})
    if name != "labelling":
        queue.release_all(connection, person_id)
    return Stage(name, person.labelled, person.quota, ending_of(person, name))


def _advance_recruit(connection: Connection, recruit: Row[Any], rng: Random) -> str:
    if recruit.stage == "qualifying":
        passed = checks.has_qualified(connection, recruit.annotator_id)
        if passed is None:
            return "qualifying" if queue.has_work(connection, recruit.annotator_id) else "early"
        if not passed:
            return "screened"
    if recruit.labelled >= recruit.quota:
        return "finished"
    quota = queue.Quota(recruit.quota - recruit.labelled, partial(checks.due, connection, recruit))
    return "labelling" if queue.lease(connection, recruit.annotator_id, rng, quota) else "early"
