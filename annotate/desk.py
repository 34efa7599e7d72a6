"""What the labelling routes need to know of a running server."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from annotate.people import Person, signed_in
from db.settings import get_setting, set_setting
from db.workspace import Workspace


@dataclass(frozen=True)
class Desk:
    """`find_video` gives the whole video file for a pair's key, or None while there is none.

    `min_watch` is the seconds of a clip that must play before a vote; None asks for all of it.
    `signed_out` holds the cookies that browsers gave up, since their open sockets still present them.
    """

    workspace: Workspace
    study_id: str
    find_video: Callable[[str], Path | None]
    render_settings: Callable[[], str]
    min_watch: float | None = None
    signed_out: set[str] = field(default_factory=set)

    def cookie_name(self, host: str) -> str:
        """Browsers send a host's cookies to all its ports, so the name holds the study and the port."""
        port = host.rpartition(":")[2]
        return f"humanscore_{self.study_id}_{port if port.isascii() and port.isdigit() else ''}"

    def visitor(self, host: str, cookies: Mapping[str, str]) -> Person | None:
        """Who sent these cookies, by the database as it is now."""
        cookie = cookies.get(self.cookie_name(host))
        if not cookie or cookie in self.signed_out:
            return None
        with self.workspace.read() as connection:
            return signed_in(connection, cookie.partition(".")[0])

    def seat(self, person: Person) -> str:
        """The name under which a browser keeps this person's unsent answers."""
        return f"{self.study_id}-{person.id}"


def ensure_study_id(workspace: Workspace) -> str:
    """A random name for the study, which all of its servers share."""
    with workspace.write() as connection:
        study_id = get_setting(connection, "study_id")
        if study_id is None:
            study_id = f"s{secrets.token_hex(6)}"
            set_setting(connection, "study_id", study_id)
    return study_id
