"""People, their roles, and the links that sign them in."""

import hashlib
import secrets
import time
import unicodedata
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from db.label_tables import annotators, links, recruits
from db.labels import ensure_annotators
from db.overlap import refresh_queue
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import some

ROLES = ("annotator", "researcher")
MAX_NAME = 100
OWNER = "owner"
"""The researcher that a server's own link signs in."""


class Person(NamedTuple):
    """Someone who can label. The labels of an `excluded` person are kept, and count for nothing."""

    id: int
    name: str
    role: str
    excluded: bool
    withdrawn_at: float | None = None

    @property
    def is_researcher(self) -> bool:
        return self.role == "researcher"


_PEOPLE = select(*annotators.c[Person._fields])
_HOLDER = _PEOPLE.join(links).where(links.c.digest == bindparam("digest"), links.c.revoked_at.is_(None))


def list_people(connection: Connection) -> list[Person]:
    """Everyone by name, those known only from imported or scripted labels too."""
    return [Person(*row) for row in connection.execute(_PEOPLE.order_by(annotators.c.name))]


def find_person(connection: Connection, name: str) -> Person:
    """The person of exactly this name."""
    if row := connection.execute(_PEOPLE.where(annotators.c.name == name.replace("\0", ""))).first():
        return Person(*row)
    names = some([person.name for person in list_people(connection)], 20)
    raise HumanScoreError(f"Nobody here is called {name!r}. The people are: {names or 'none yet'}.")


def invite(connection: Connection, name: str, role: str | None = None, *, new: bool = False) -> str:
    """The token of a new link for this person, who is created if unknown. It cannot be read back later.

    With no `role`, a known person keeps theirs. A known name is refused for someone `new`, and so is always
    one that differs from a known name only in case, since nothing says whether the same person is meant.
    """
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise HumanScoreError(f"{name[:MAX_NAME]!r} is not a name. Use 1 to {MAX_NAME} printable characters.")
    known = ensure_annotators(connection, [])
    alike = [other for other in known if other.casefold() == name.casefold()]
    if alike and (new or name not in alike):
        again = "choose them below and press New link" if new else "spell the name just so"
        raise HumanScoreError(
            f"{alike[0]} is in this study already. Give someone new another name. "
            f"To let {alike[0]} in again, {again}."
        )
    return add_link(connection, name, role)[1]


def add_link(connection: Connection, name: str, role: str | None, salt: str | None = None) -> tuple[int, str]:
    """The id and token of a new link. One with a `salt` can be closed without signing anyone out."""
    person_id = ensure_annotators(connection, [name])[name]
    if role:
        set_role(connection, person_id, role)
    token = secrets.token_hex(24)
    link = {"annotator_id": person_id, "digest": _digest(_digest((salt or "") + token)), "salt": salt}
    added = insert(links).values(**link, created_at=time.time()).returning(links.c.id)
    return connection.execute(added).scalar_one(), token


def list_links(connection: Connection, most: int | None = None) -> list[Row[Any]]:
    """Links, newest first: id, annotator_id, name, role, created_at, used_at (last), revoked_at and salt."""
    columns = links.c["id", "annotator_id", "created_at", "used_at", "revoked_at", "salt"]
    query = select(*columns, annotators.c.name, annotators.c.role).join(annotators)
    return list(connection.execute(query.order_by(links.c.id.desc()).limit(most)))


def open_salts(connection: Connection) -> dict[int, str]:
    """The salts of the links that have yet to be closed, by link."""
    return dict(connection.execute(select(*links.c["id", "salt"]).where(links.c.salt != "")).all())


def close_link(connection: Connection, link_id: int) -> None:
    """Let no more browsers in by a salted link. Those that came in by it stay signed in."""
    connection.execute(update(links).where(links.c.id == link_id).values(salt=""))
    connection.execute(delete(links).where(links.c.id == link_id, links.c.used_at.is_(None)))


def revoke_link(connection: Connection, link_id: int) -> None:
    """End a link, and sign out every browser that came in by it."""
    standing = update(links).where(links.c.id == link_id, links.c.revoked_at.is_(None))
    connection.execute(standing.values(revoked_at=time.time()))


def set_role(connection: Connection, person_id: int, role: str) -> None:
    """Change a role, for links and browsers already in use too."""
    if role not in ROLES:
        raise HumanScoreError(f"{role!r} is not a role. Choose from {', '.join(ROLES)}.")
    recruited = select(recruits.c.id).where(recruits.c.annotator_id == person_id)
    if role == "researcher" and connection.scalar(recruited):
        raise HumanScoreError("A recruit can only be an annotator. Invite them under another name.")
    connection.execute(update(annotators).where(annotators.c.id == person_id).values(role=role))


def set_excluded(connection: Connection, person_id: int, excluded: bool) -> None:
    """Leave a person's labels out of training and exports, or let them back. Their pairs go to others."""
    values = {"excluded": True} if excluded else {"excluded": False, "withdrawn_at": None}
    connection.execute(update(annotators).where(annotators.c.id == person_id).values(values))
    refresh_queue(connection)


def redeem(connection: Connection, token: str) -> str | None:
    """The cookie for a link's token, or None for a bad one. A link works until it is revoked or closed."""
    for salt in (None, *open_salts(connection).values()):
        cookie = _digest((salt or "") + token)
        standing = update(links).where(links.c.digest == _digest(cookie), links.c.revoked_at.is_(None))
        if connection.execute(standing.where(links.c.salt == salt).values(used_at=time.time())).rowcount:
            return cookie
    return None


def signed_in(connection: Connection, cookie: str) -> Person | None:
    """Whose cookie this is, if its link still stands."""
    row = connection.execute(_HOLDER, {"digest": _digest(cookie)}).first()
    return Person(*row) if row else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
