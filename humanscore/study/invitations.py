"""Letting people into a study."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from filelock import FileLock, Timeout

from annotate import addresses, people
from db.engine import StorageError
from db.location import DEFAULT_HOST, DEFAULT_PORT
from db.workspace import Workspace
from humanscore.results.result import Result

OWNER = "owner"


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


def invite(
    workspace: Workspace, name: str, role: str | None, url: str | None, new: bool = False
) -> Invitation:
    """Make a link at `url`, or else at the address that the study was last served at."""
    url = url and addresses.checked_url(url)
    with workspace.write() as connection:
        before = {person.name for person in people.list_people(connection)}
        token = people.invite(connection, name, role, new=new)
        person = people.list_links(connection)[0]
        url = url or addresses.get_url(connection) or addresses.server_url(DEFAULT_HOST, DEFAULT_PORT)
    link = addresses.sign_in_link(url, token)
    return Invitation(person.name, person.role, str(workspace.root), link, person.name in before, person.id)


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
            link_id, token = people.add_link(connection, OWNER, "researcher", secrets.token_hex(16))
            held.enter_context(lock_of(link_id))
        yield addresses.sign_in_link(url, token)
        with suppress(StorageError), workspace.write() as connection:
            people.close_link(connection, link_id)
