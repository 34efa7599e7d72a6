"""The check in front of every page, file, route and socket of the app, Streamlit's own too."""

from functools import partial
from pathlib import Path
from string import Template

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from annotate.addresses import SIGN_IN
from annotate.desk import Desk
from annotate.people import Person, redeem
from db.engine import StorageError

COOKIE_SECONDS = 365 * 24 * 3600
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

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        try:
            answer = await run_in_threadpool(self._check, request)
        except StorageError:
            answer = refusal(request, *UNAVAILABLE)
        if scope["type"] == "http":
            await (answer or self.app)(scope, receive, partial(_send_with_headers, send))
        elif answer:
            await WebSocketClose(code=1008)(scope, receive, send)
        else:
            await self.app(scope, self._while_signed_in(request, receive), send)
        return None

    def _check(self, request: HTTPConnection) -> Response | None:
        """The response that ends this request here, or None to let it through."""
        path, origin = request.scope["path"], request.headers.get("origin")
        if origin is not None and origin.partition("://")[2] != request.headers.get("host"):
            return refusal(request, *_OTHER_SITE)
        if path == HEALTH:
            return None
        if path.startswith(SIGN_IN):
            return self._sign_in(request, path.removeprefix(SIGN_IN))
        person = request.scope["user"] = self._visitor(request)
        if person is None:
            return refusal(request, *_SIGN_IN_FIRST)
        if person.is_researcher or path in ANNOTATOR_PATHS or path.startswith(ANNOTATOR_FOLDERS):
            return None
        return refusal(request, *_NOT_YOURS)

    def _visitor(self, request: HTTPConnection) -> Person | None:
        return self.desk.visitor(request.headers.get("host", ""), request.cookies)

    def _sign_in(self, request: HTTPConnection, token: str) -> Response:
        with self.desk.workspace.write() as connection:
            cookie = redeem(connection, token)
        if cookie is None:
            return refusal(request, *_BAD_LINK)
        response = RedirectResponse("/", 303, headers={"Cache-Control": "no-store"})
        name = self.desk.cookie_name(request.headers.get("host", ""))
        secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
        response.set_cookie(name, cookie, COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
        return response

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


def refusal(request: HTTPConnection, status: int, title: str, advice: str) -> Response:
    """A page for a person, or JSON for a script. The words must be our own, for they are not escaped."""
    headers = {"Cache-Control": "no-store"}
    if "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(_NOTICE.substitute(title=title, advice=advice), status, headers)
    return JSONResponse({"refusal": f"{title}. {advice}"}, status, headers)


async def _send_with_headers(send: Send, message: Message) -> None:
    if message["type"] == "http.response.start":
        MutableHeaders(scope=message).update(_HEADERS)
    await send(message)
