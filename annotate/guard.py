"""The check in front of every page, file, route and socket of the app, Streamlit's own too."""

import re
import secrets
from functools import partial
from pathlib import Path
from string import Template

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from annotate.addresses import JOIN, SIGN_IN
from annotate.assets import find_asset
from annotate.desk import Desk
from annotate.people import Person, redeem
from db.engine import StorageError

COOKIE_SECONDS = 365 * 24 * 3600
BROWSER_COOKIE = "humanscore_browser"
"""A random secret, by which a recruit's browser is known until it is signed in."""
PRIVATE = {"Cache-Control": "no-store"}
HEALTH = "/_stcore/health"
ANNOTATOR_PATHS = ("/", "/favicon.png", "/_stcore/host-config", "/_stcore/stream")
ANNOTATOR_FOLDERS = ("/desk/", "/static/")
"""All that an annotator may ask for. A route that is not listed is for researchers."""

_NOTICE = Template(Path(__file__).with_name("notice.html").read_text(encoding="utf-8"))
_HEADERS = {
    "X-Frame-Options": "SAMEORIGIN",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_SIGN_IN_FIRST = (401, "Sign in with your link", "Open the link that you were sent, or ask for a new one.")
_BAD_LINK = (401, "This link does not work", "It was revoked, or cut short in copying. Ask for a new one.")
_NOT_YOURS = (403, "This page is for researchers", "Your link opens the labelling page.")
_OTHER_SITE = (403, "This request came from another site", "A proxy must pass the Host header on unchanged.")
UNAVAILABLE = (503, "The study cannot be reached just now", "Try again in a moment.")


class Guard:
    """Middleware that exchanges links for cookies, and puts the signed-in `Person` in `scope["user"]`."""

    def __init__(self, app: ASGIApp, desk: Desk) -> None:
        self.app, self.desk = app, desk
        self._admitted: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        try:
            answer = None if self._is_known_asset(request) else await run_in_threadpool(self._check, request)
        except StorageError:
            answer = refusal(request, *UNAVAILABLE)
        if scope["type"] == "http":
            await (answer or self.app)(scope, receive, partial(_send_with_headers, send))
        elif answer:
            await WebSocketClose(code=1008)(scope, receive, send)
        else:
            await self.app(scope, self._while_signed_in(request, receive), send)
        return None

    def _is_known_asset(self, request: HTTPConnection) -> bool:
        """The page's own files hold nothing of the study, so the cookie's last check will do for them."""
        return find_asset(request.scope) is not None and self._cookie(request) in self._admitted

    def _cookie(self, request: HTTPConnection) -> str:
        name = self.desk.cookie_name(request.headers.get("host", ""))
        return request.cookies.get(name, "").partition(".")[0]

    def _check(self, request: HTTPConnection) -> Response | None:
        """The response that ends this request here, or None to let it through."""
        path, origin = request.scope["path"], request.headers.get("origin")
        if origin is not None and origin.partition("://")[2] != request.headers.get("host"):
            return refusal(request, *_OTHER_SITE)
        if path == HEALTH:
            return None
        if path.startswith(SIGN_IN):
            with self.desk.workspace.write() as connection:
                cookie = redeem(connection, path.removeprefix(SIGN_IN))
            return sign_in(request, self.desk, cookie)
        person = request.scope["user"] = self._visitor(request)
        (self._admitted.add if person else self._admitted.discard)(self._cookie(request))
        if re.fullmatch(f"{JOIN}[^/]+", path) and request.scope.get("method") in ("GET", "HEAD", "POST"):
            return None
        if person is None:
            return refusal(request, *_SIGN_IN_FIRST)
        if person.is_researcher or path in ANNOTATOR_PATHS or path.startswith(ANNOTATOR_FOLDERS):
            return None
        return refusal(request, *_NOT_YOURS)

    def _visitor(self, request: HTTPConnection) -> Person | None:
        return self.desk.visitor(request.headers.get("host", ""), request.cookies)

    def _while_signed_in(self, request: HTTPConnection, receive: Receive) -> Receive:
        """A socket outlives its check, so it ends at the first message after a revocation or new role."""

        async def checked() -> Message:
            message = await receive()
            if message["type"] == "websocket.receive":
                person = await run_in_threadpool(self._visitor, request)
                if person is None or person.role != request.user.role:
                    return {"type": "websocket.disconnect", "code": 1008}
            return message

        return checked


def sign_in(request: HTTPConnection, desk: Desk, cookie: str | None) -> Response:
    """Go to the labelling page with a cookie from `redeem`. A random ending makes it this browser's."""
    if cookie is None:
        return refusal(request, *_BAD_LINK)
    name = desk.cookie_name(request.headers.get("host", ""))
    return set_cookie(request, RedirectResponse("/", 303, PRIVATE), name, f"{cookie}.{secrets.token_hex(8)}")


def sign_out(request: HTTPConnection, desk: Desk) -> Response:
    """Sign this browser out. The link, and other browsers that came in by it, go on working."""
    name, response = desk.cookie_name(request.headers.get("host", "")), Response(status_code=204)
    desk.signed_out.add(request.cookies[name])
    for cookie in (name, BROWSER_COOKIE):
        response.delete_cookie(cookie)
    return response


def set_cookie(request: HTTPConnection, response: Response, name: str, value: str) -> Response:
    """The response, with a cookie that neither scripts nor other sites can use."""
    secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


def refusal(request: HTTPConnection, status: int, title: str, advice: str) -> Response:
    """A page for a person, or JSON for a script. The words must be our own, for they are not escaped."""
    if "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(_NOTICE.substitute(title=title, advice=advice), status, PRIVATE)
    return JSONResponse({"refusal": f"{title}. {advice}"}, status, PRIVATE)


async def _send_with_headers(send: Send, message: Message) -> None:
    if message["type"] == "http.response.start":
        MutableHeaders(scope=message).update(_HEADERS)
    await send(message)
