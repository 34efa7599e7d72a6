"""Links for recruits: their terms, their places, and joining by one."""

import hashlib
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from sqlalchemy import Connection, Row, bindparam, func, insert, or_, select, update

from annotate import people
from annotate.queue import RNG
from annotate.recruiting import checks
from db.label_tables import annotators, links, recruitments, recruits
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_range

ENDINGS = ("finished", "screened", "early")
ABANDONED_SECONDS = 1800
MAX_PLACES, MAX_QUOTA, MAX_DAYS, MAX_CONSENT = 100_000, 10_000, 366, 20_000
DEFAULT_CONSENT = """\
This study asks which of two simulated robots moves better. You watch short videos and choose. Some pairs \
check your attention.

We keep your answers and notes, the time that you take, and the id that you came with. Answers are used for \
research and to train software, and may be published without your id.

Taking part is voluntary. You can withdraw at any time with the Withdraw button, and your answers are then \
not used. You can ask the researcher to erase your id and notes.
"""


@dataclass(frozen=True)
class Terms:
    """What a link offers. One in `attention` pairs of a quota is a check; a code left out is drawn."""

    places: int
    quota: int
    days: float
    code: str | None
    screened_code: str | None
    early_code: str | None
    return_url: str | None
    consent: str | None
    practice: bool
    attention: int

    def __post_init__(self) -> None:
        check_range("--places", self.places, 1, MAX_PLACES)
        check_range("--quota", self.quota, 1, MAX_QUOTA)
        check_range("--days", self.days, 0, MAX_DAYS)
        check_range("--attention", self.attention or None, 2, MAX_QUOTA)
        check_range(
            "The consent text's length", len((self.consent or DEFAULT_CONSENT).strip()), 1, MAX_CONSENT
        )
        if any(number != int(number) for number in (self.places, self.quota, self.attention)):
            raise HumanScoreError("Give whole numbers of places and pairs.")
        given = [code for code in (self.code, self.screened_code, self.early_code) if code]
        if len(set(given)) < len(given) or not all(re.fullmatch(r"\w[\w-]{0,63}", code) for code in given):
            raise HumanScoreError(
                "Give each ending a code of its own, of up to 64 letters, digits or dashes."
            )
        if self.return_url and not _is_web_address(self.return_url):
            raise HumanScoreError(f"{self.return_url!r} is not a web address. Begin it with https://.")


class NotAdmitted(HumanScoreError):
    """Why someone cannot join: an HTTP status, a title and advice."""


_UNKNOWN = (404, "This link does not work", "It may have been cut short in copying.")
_GO_BACK = "If you have begun, go on in the same browser, or ask the researcher for a new link."
_CLOSED = (410, "This study is closed", f"Thank you for your interest. {_GO_BACK}")
_FULL = (409, "This study is full", f"Thank you for your interest. A place may come free later. {_GO_BACK}")
_ID_IN_USE = (409, "This id has joined already", _GO_BACK)
_TAKEN = (
    select(func.count())
    .select_from(recruits.join(annotators))
    .where(recruits.c.recruitment_id == bindparam("link"), ~annotators.c.excluded)
    .where(recruits.c.stage != "screened")
    .where(or_(recruits.c.stage.in_(ENDINGS), recruits.c.active_at >= bindparam("since")))
)


def create_link(connection: Connection, terms: Terms, made: Sequence[checks.Check]) -> Row[Any]:
    """Open a link with these checks, which are in the order of `checks.kinds_needed`."""
    codes = zip(ENDINGS, (terms.code, terms.screened_code, terms.early_code), strict=True)
    now = time.time()
    values = {name: getattr(terms, name) for name in ("places", "quota", "attention", "return_url")} | {
        "token": secrets.token_hex(16),
        "codes": {ending: code or secrets.token_hex(4).upper() for ending, code in codes},
        "consent": (terms.consent or DEFAULT_CONSENT).replace("\0", "").strip(),
        "created_at": now,
        "expires_at": now + terms.days * 86_400,
    }
    link = connection.execute(insert(recruitments).returning(recruitments), values).one()
    kinds = checks.kinds_needed(terms.quota, terms.practice, terms.attention)
    checks.add_checks(connection, link.id, kinds, made)
    return link


def list_links(connection: Connection) -> Sequence[Row[Any]]:
    """Every row of `recruitments`, the latest first."""
    return connection.execute(select(recruitments).order_by(recruitments.c.id.desc())).all()


def close_links(connection: Connection, link_id: int | None = None) -> int:
    """Close one link, or all, and return how many were open. Those who have joined may finish."""
    now = time.time()
    which = [] if link_id is None else [recruitments.c.id == link_id]
    still_open = update(recruitments).where(recruitments.c.expires_at > now, *which)
    return connection.execute(still_open.values(expires_at=now)).rowcount


def places_taken(connection: Connection, link_id: int) -> int:
    """Those at work and those who got to the end. The screened, excluded and long absent have no place."""
    return connection.execute(
        _TAKEN, {"link": link_id, "since": time.time() - ABANDONED_SECONDS}
    ).scalar_one()


def consent_version(text: str) -> str:
    """A short name that changes with the text."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def ending_of(link: Row[Any], stage: str) -> dict[str, str | None] | None:
    """The code and return address for a stage. An address without `{code}` is for those who finish."""
    if stage not in ENDINGS:
        return None
    code, url = link.codes[stage], link.return_url or ""
    shown = url and (stage == "finished" or "{code}" in url)
    return {"code": code, "url": url.replace("{code}", quote(code)) if shown else None}


def find_link(connection: Connection, token: str) -> Row[Any]:
    """The link with this token, open or not."""
    query = select(recruitments).where(recruitments.c.token == token)
    if token.isalnum() and (link := connection.execute(query).first()):
        return link
    raise NotAdmitted(*_UNKNOWN)


def find_recruit(connection: Connection, person_id: int) -> Row[Any] | None:
    """A person's row of `recruits`, if they are one."""
    return connection.execute(select(recruits).where(recruits.c.annotator_id == person_id)).first()


def check_admission(connection: Connection, link: Row[Any], worker: str, browser: str) -> str | None:
    """Raise unless this browser may come in. Return the name that it has joined under before, if any.

    It says nothing of other people's ids, since anyone with the link can ask.
    """
    signed_in = select(links.c.annotator_id).where(links.c.revoked_at.is_(None))
    known = select(annotators.c.name).join(recruits).where(annotators.c.id.in_(signed_in))
    known = known.where(recruits.c.recruitment_id == link.id, recruits.c.browser == _digest(browser))
    for name in connection.scalars(known).all():
        if worker.casefold() in ("", name.casefold()):
            return name
    if link.expires_at <= time.time():
        raise NotAdmitted(*_CLOSED)
    if places_taken(connection, link.id) >= link.places:
        raise NotAdmitted(*_FULL)
    return None


def join(connection: Connection, link: Row[Any], worker: str, browser: str) -> str:
    """Take a place for someone who has agreed, and return a sign-in token. Asking twice takes one place.

    `browser` is a secret that only their browser has. With no `worker` id they get a random name.
    """
    if known := check_admission(connection, link, worker, browser):
        return people.add_link(connection, known, None)[1]
    names = connection.scalars(select(annotators.c.name)).all()
    if worker.casefold() in (people.OWNER, *map(str.casefold, names)):
        raise NotAdmitted(*_ID_IN_USE)
    name, now = worker or f"recruit-{secrets.token_hex(6)}", time.time()
    token = people.add_link(connection, name, None)[1]
    person_id = people.find_person(connection, name).id
    recruit = {
        "annotator_id": person_id,
        "recruitment_id": link.id,
        "browser": _digest(browser),
        "consent_version": consent_version(link.consent),
        "consented_at": now,
        "active_at": now,
        "stage": "qualifying" if checks.deal_opening(connection, person_id, link.id, RNG) else "labelling",
    }
    connection.execute(insert(recruits), recruit)
    return token


def _digest(browser: str) -> str:
    return hashlib.sha256(browser.encode()).hexdigest()


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and url.isprintable()
