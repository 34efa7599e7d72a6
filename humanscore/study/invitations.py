"""Letting people into a study."""

from collections.abc import Iterator
from dataclasses import dataclass

from annotate import addresses, people
from db.location import DEFAULT_HOST, DEFAULT_PORT
from db.workspace import Workspace
from humanscore.results.result import Result


@dataclass(frozen=True)
class Invitation(Result):
    """A person's sign-in `link`. It cannot be read back later."""

    name: str
    role: str
    workspace: str
    link: str

    def sections(self) -> Iterator[str]:
        yield f"Send this link to {self.name} alone; it is not shown again."
        yield f"It signs them in to {self.workspace} with the role {self.role}."
        yield self.link


def invite(workspace: Workspace, name: str, role: str | None, url: str | None) -> Invitation:
    """Make a link at `url`, or else at the address that the study was last served at."""
    url = url and addresses.checked_url(url)
    with workspace.write() as connection:
        token = people.invite(connection, name, role)
        person = people.list_links(connection)[0]
        url = url or addresses.get_url(connection) or addresses.server_url(DEFAULT_HOST, DEFAULT_PORT)
    return Invitation(person.name, person.role, str(workspace.root), addresses.sign_in_link(url, token))
