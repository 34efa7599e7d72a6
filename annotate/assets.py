"""The scripts, styles and fonts of the page, from memory. A crowd of newcomers asks for thousands."""

import gzip
import mimetypes
from pathlib import Path

import streamlit
from anyio import to_thread
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

PLAYER = Path(__file__).with_name("player")
_FOLDERS = {"/desk/player/": PLAYER, "/static/": Path(streamlit.__file__).with_name("static") / "static"}
_FILES = {
    url + path.relative_to(folder).as_posix(): path
    for url, folder in _FOLDERS.items()
    for path in folder.rglob("*.*")
}


def find_asset(scope: Scope) -> Path | None:
    """The file of the player or of Streamlit that a request asks for, if it asks for one."""
    return _FILES.get(scope["path"]) if scope.get("method") in ("GET", "HEAD") else None


class Assets:
    """Middleware that reads and compresses each asset once."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._loaded: dict[tuple[Path, bool], tuple[bytes, dict[str, str]]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (path := find_asset(scope)):
            return await self.app(scope, receive, send)
        wanted = path, "gzip" in Headers(scope=scope).get("accept-encoding", "")
        if wanted not in self._loaded:
            self._loaded[wanted] = await to_thread.run_sync(_load, *wanted)
        body, headers = self._loaded[wanted]
        return await Response(body, headers=headers)(scope, receive, send)


def _load(path: Path, compress: bool) -> tuple[bytes, dict[str, str]]:
    """Streamlit's files have their version in their names. Ours do not, so a browser must not keep them."""
    headers = {
        "Content-Type": mimetypes.guess_type(path)[0] or "application/octet-stream",
        "Cache-Control": "no-cache" if path.parent == PLAYER else "private, immutable, max-age=31536000",
        "Vary": "Accept-Encoding",
    }
    if compress:
        return gzip.compress(path.read_bytes(), 6), headers | {"Content-Encoding": "gzip"}
    return path.read_bytes(), headers
