"""Letting people into a study."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from filelock import FileLock, Timeout

from annotate import addresses, people
from db.engine import StorageError
from db.workspace import Workspace
from humanscore.results.result import Result
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_range

MOST_NAMES = 1000


@dataclass(frozen=True)
class Invitation(Result):
    """A person's sign-in `link`. It cannot be read back later. `known` says that they were here already."""

    name: str
    role: str
    workspace: str
    link: str
    known: bool
    link_id: int

    def sections(self) -> Iterator[str]:
        if self.known:
            yield f"{self.name} is in this study already, and this link opens their answers."
        yield f"Send this link to {self.name} alone; it is not shown again."
        yield f"It signs them in to {self.workspace} with the role {self.role}."
        yield self.link


@dataclass(frozen=True)
class Invitations(Result):
    """A link for each of several people."""

    invitations: list[Invitation]

    def sections(self) -> Iterator[str]:
        yield "Send each link to its person alone; they are not shown again."
        for each in self.invitations:
            yield f"{each.name} ({'known' if each.known else 'new'} {each.role}): {each.link}"

    def records(self) -> list[dict[str, Any]]:
        return self.to_json()["invitations"]


def invite(
    workspace: Workspace, names: Sequence[str], role: str | None, url: str | None, new: bool = False
) -> Invitations:
    """Make every link or none, at `url` or else at the address that the study was last served at."""
    check_range("The number of names", len(names), 1, MOST_NAMES)
    url, made = url and addresses.checked_url(url), dict[str, Invitation]()
    with workspace.write() as connection:
        before = {person.name for person in people.list_people(connection)}
        url = url or addresses.study_url(connection)
        for name in names:
            link = addresses.sign_in_link(url, people.invite(connection, name, role, new=new))
            (row,) = people.list_links(connection, 1)
            if row.name in made:
                raise HumanScoreError(f"{row.name} is listed twice. Give two people two names.")
            made[row.name] = Invitation(
                row.name, row.role, str(workspace.root), link, row.name in before, row.id
            )
    return Invitations(list(made.values()))


@contextmanager
def owners_link(workspace: Workspace, url: str) -> Iterator[str]:
    """A link for the owner that lets browsers in during the block. They stay signed in afterwards.

    A lock shows that its server lives, so the links of servers that were killed are closed here too.
    """

    def lock_of(link_id: int) -> FileLock:
        return FileLock(workspace.runs / f"link-{link_id}.lock", timeout=0)

    with ExitStack() as held:
        with workspace.write() as connection:
            for other in people.open_salts(connection):
                with suppress(Timeout), lock_of(other):
                    people.close_link(connection, other)
            link_id, token = people.add_link(connection, people.OWNER, "researcher", secrets.token_hex(16))
            held.enter_context(lock_of(link_id))
        yield addresses.sign_in_link(url, token)
        with suppress(StorageError), workspace.write() as connection:
            people.close_link(connection, link_id)
