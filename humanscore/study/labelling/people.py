"""The people of a study, as a researcher sees them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection

from annotate.people import find_person, list_links, list_people, revoke_link
from annotate.progress import label_counts
from humanscore.results.result import Result, TextTable
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import labels_by_origin


@dataclass(frozen=True)
class Link:
    """A way in. The link that a `server` printed is `closed` once that ends: only its browsers remain."""

    id: int
    kind: Literal["invitation", "server", "closed"]
    created_at: float
    used_at: float | None


@dataclass(frozen=True)
class Member:
    """One person. `labels` counts their answers by origin, rulings aside. `withdrawn` implies `excluded`."""

    id: int
    name: str
    role: str
    excluded: bool
    labels: dict[str, int]
    links: list[Link]
    withdrawn: bool

    @property
    def absence(self) -> str:
        """Why their labels do not count, to follow their role."""
        return ", withdrawn" if self.withdrawn else ", excluded" * self.excluded


@dataclass(frozen=True)
class People(Result):
    """Everyone, by name."""

    members: list[Member]

    def sections(self) -> Iterator[TextTable]:
        rows = [
            [m.name, m.role + m.absence, labels_by_origin(m.labels), str(len(m.links))] for m in self.members
        ]
        yield TextTable("People", ["Name", "Role", "Labels", "Links"], rows, names=3)

    def records(self) -> list[dict[str, Any]]:
        return [member | {"links": len(member["links"])} for member in self.to_json()["members"]]


def study_people(connection: Connection) -> People:
    """Everyone, with the links that are not revoked."""
    counts, links = label_counts(connection), defaultdict(list)
    for link in list_links(connection):
        if link.revoked_at is None:
            kind: Any = "invitation" if link.salt is None else "server" if link.salt else "closed"
            links[link.annotator_id].append(Link(link.id, kind, link.created_at, link.used_at))
    members = []
    for person in list_people(connection):
        labels = {origin: each[person.id] for origin, each in counts.items() if each[person.id]}
        about = person.id, person.name, person.role, person.excluded
        members.append(Member(*about, labels, links[person.id], person.withdrawn_at is not None))
    return People(members)


def revoke(connection: Connection, name: str, link_id: int | None) -> None:
    """End one of a person's links, or all of them."""
    person = find_person(connection, name)
    theirs = [link.id for link in list_links(connection) if link.annotator_id == person.id]
    if link_id not in (None, *theirs):
        raise HumanScoreError(f"{name} has no link with the id {link_id}.")
    for each in [link_id] if link_id else theirs:
        revoke_link(connection, each)
