"""The page at a link for recruits. Reading it takes no place; agreeing does."""

import re
import secrets
import threading
import time
import unicodedata
from collections import deque
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from sqlalchemy import Connection, Row
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from annotate.addresses import JOIN
from annotate.desk import Desk
from annotate.guard import BROWSER_COOKIE, PRIVATE, refusal, set_cookie, sign_in
from annotate.people import redeem
from annotate.recruiting import links
from annotate.settings import get_guide, to_html
from annotate.writer import Writer

JOINS_A_MINUTE = 240
"""From one address. A class behind one router, or everyone behind a proxy, shares it."""
WORKER_KEYS = ("PROLIFIC_PID", "workerId")

_PAGE = Template(Path(__file__).with_name("consent.html").read_text(encoding="utf-8"))
_WORKER = re.compile(r"(\w[\w .@+'-]{0,63})?")
_ASK_FOR_ID = '<label>Your id, if you were asked to give one <input name="workerId" maxlength="64" /></label>'
_BAD_ID = (
    400,
    "This id cannot be used",
    "Use letters and digits, or open the link from your task's own page.",
)
_NO_COOKIES = (400, "This study needs cookies", "Allow them for this site, and open the link again.")
_TOO_MANY = (429, "Too many people are joining at once", "Wait a minute, and open the link again.")
_TOOK_PART = (409, "You have taken part in this study", "Thank you. Each person can do so once.")


class RateLimit:
    """At most `JOINS_A_MINUTE` attempts from an address in any minute."""

    def __init__(self) -> None:
        self._attempts: dict[str, deque[float]] = {}
        self._lock = threading.Lock()

    def allows(self, address: str) -> bool:
        """Count an attempt, unless there have been too many."""
        now = time.monotonic()
        with self._lock:
            while self._attempts and self._attempts[oldest := next(iter(self._attempts))][-1] < now - 60:
                del self._attempts[oldest]
            times = self._attempts[address] = self._attempts.pop(address, deque(maxlen=JOINS_A_MINUTE))
            if len(times) == JOINS_A_MINUTE and times[0] > now - 60:
                return False
            times.append(now)
            return True


class ConsentRoutes:
    """The only routes that answer a stranger."""

    def __init__(self, desk: Desk, writer: Writer) -> None:
        self.desk, self._writer, self._limit = desk, writer, RateLimit()
        self.routes = [
            Route(JOIN + "{token}", self.read),
            Route(JOIN + "{token}", self.agree, methods=["POST"], max_body_size=1024),
        ]

    def read(self, request: Request) -> Response:
        """The consent page, or the labelling page for a browser that has joined."""
        worker, person = _worker_id(request.query_params), request.user
        browser = request.cookies.get(BROWSER_COOKIE) or secrets.token_hex(24)
        with self.desk.workspace.read() as connection:
            link = links.find_link(connection, request.path_params["token"])
            same = person and worker.casefold() in ("", person.name.casefold())
            if same and (recruit := links.find_recruit(connection, person.id)):
                if recruit.recruitment_id != link.id and recruit.stage in links.ENDINGS:
                    raise links.NotAdmitted(*_TOOK_PART)
                return RedirectResponse("/", 303, PRIVATE)
            links.check_admission(connection, link, worker, browser)
            page = _consent_page(link, get_guide(connection), worker, person.name if person else None)
        return set_cookie(request, HTMLResponse(page, headers=PRIVATE), BROWSER_COOKIE, browser)

    async def agree(self, request: Request) -> Response:
        """Take a place, and sign the browser in."""
        if not self._limit.allows(request.client.host if request.client else ""):
            return refusal(request, *_TOO_MANY)
        if not (browser := request.cookies.get(BROWSER_COOKIE)):
            return refusal(request, *_NO_COOKIES)
        worker = _worker_id(request.query_params) or _worker_id(QueryParams(await request.body()))

        def join(connection: Connection) -> str | None:
            link = links.find_link(connection, request.path_params["token"])
            return redeem(connection, links.join(connection, link, worker, browser))

        return sign_in(request, self.desk, await self._writer.write(join))


def _worker_id(query: QueryParams) -> str:
    given = next((query[key] for key in WORKER_KEYS if query.get(key)), "")
    worker = unicodedata.normalize("NFC", " ".join(given.split()))
    if not _WORKER.fullmatch(worker):
        raise links.NotAdmitted(*_BAD_ID)
    return worker


def _consent_page(link: Row[Any], guide: str, worker: str, signed_in_as: str | None) -> str:
    identity = f"<p>Your id is <b>{escape(worker)}</b>.</p>" if worker else _ASK_FOR_ID
    if signed_in_as:
        identity += f"<p>Agreeing signs <b>{escape(signed_in_as)}</b> out of this browser.</p>"
    return _PAGE.substitute(
        quota=f"{link.quota:,}", consent=to_html(link.consent), guide=to_html(guide), identity=identity
    )
