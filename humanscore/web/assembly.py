"""The whole app, as the arguments of `st.App`: its pages, routes and guard, and what runs beside it."""

import shlex
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit import config

from annotate.addresses import set_url
from annotate.assets import Assets
from annotate.desk import Desk, ensure_study_id
from annotate.guard import Guard
from annotate.page import labelling_page
from annotate.people import OWNER, Person
from annotate.routes import ERROR_HANDLERS, DeskRoutes
from db.workspace import Workspace
from humanscore.jobs.runs import kept_running
from humanscore.results.terminal import say, warn
from humanscore.study import videos
from humanscore.study.labelling.invitations import owners_link
from humanscore.study.study import Study
from humanscore.web.files import file_routes
from humanscore.web.pages import PAGES, ResearcherPage
from humanscore.web.widgets.actions import show_outcome
from humanscore.web.widgets.memory import close_page, open_page
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import messages_as_written

STREAMLIT_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "runner.postScriptGC": False,  # A full collection after each page would hold up everyone's votes.
    "theme.light.primaryColor": "#2563eb",
    "theme.dark.primaryColor": "#3b82f6",
}
"""Set however the app starts. What Streamlit needs before it imports app.py is in .streamlit/config.toml."""

# No other site may steer the app. Streamlit's dialog about a lost connection would cover the video and take
# the keys, while the player carries on, keeps the votes, and says so itself.
_HOST_CONFIG = {"allowedOrigins": [], "useExternalAuthToken": False, "blockErrorDialogs": True}


def open_desk(workspace: Workspace, min_watch: float | None = None) -> Desk:
    """A desk over the workspace's own videos."""

    def find_video(key: str) -> Path | None:
        return videos.video_path(workspace, key) if videos.has_video(workspace, key) else None

    look = partial(videos.render_settings, workspace)
    return Desk(workspace, ensure_study_id(workspace), find_video, look, min_watch)


def assemble(desk: Desk, url: str, *, render: bool = True, open_browser: bool = False) -> dict[str, Any]:
    """The arguments of `st.App` for a desk that people reach at `url`."""
    for name, value in STREAMLIT_OPTIONS.items():
        config.set_option(name, value)
    with desk.workspace.write() as connection:
        set_url(connection, url)

    @asynccontextmanager
    async def lifespan(_: Any) -> AsyncIterator[None]:
        renderer = kept_running(desk.workspace, ["render", "--ahead"], warn) if render else nullcontext()
        with owners_link(desk.workspace, url) as link, renderer:
            _welcome(desk.workspace, link, open_browser)
            yield

    return {
        "script_path": partial(_draw, desk),
        "routes": [*DeskRoutes(desk).routes, *file_routes(desk.workspace)],
        "middleware": [Middleware(Guard, desk=desk), Middleware(Assets), Middleware(_host_config)],
        "exception_handlers": ERROR_HANDLERS,
        "lifespan": lifespan,
    }


def _host_config(app: ASGIApp) -> ASGIApp:
    """Middleware that answers in Streamlit's stead, since no route of ours may lie under /_stcore/."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        asked = scope["type"] == "http" and scope["path"].endswith("/_stcore/host-config")
        await (JSONResponse(_HOST_CONFIG) if asked else app)(scope, receive, send)

    return answer


def _welcome(workspace: Workspace, link: str, open_browser: bool) -> None:
    say(f"Serving {workspace.root}. Stop with Ctrl+C.")
    say(f"Let others in with `humanscore invite NAME -w {shlex.quote(str(workspace.root))}`.")
    say(f"Your own link, which signs in as the researcher {OWNER!r} while this server runs:\n{link}")
    if open_browser:
        Thread(target=webbrowser.open, args=[link], daemon=True).start()


def _draw(desk: Desk) -> None:
    st.set_page_config(page_title="humanscore", page_icon="🤖", layout="wide")
    person = desk.visitor(st.context.headers.get("host", ""), st.context.cookies)
    if person is None:
        st.error("You are signed out. Open your link again, or ask for a new one.")
        return
    label = partial(labelling_page, desk, person)
    pages = [st.Page(label, title="Label", icon=":material/compare:", url_path="label", default=True)]
    if person.is_researcher:
        for page in PAGES:
            show = partial(_show, page, desk.workspace, person)
            pages.append(st.Page(show, title=page.title, icon=page.icon, url_path=page.url_path))
    st.navigation(pages, position="top" if person.is_researcher else "hidden").run()


def _show(page: ResearcherPage, workspace: Workspace, person: Person) -> None:
    open_page(workspace.root / "choices" / f"{person.id}.json", page.url_path)
    try:
        with messages_as_written():
            page.show(Study(workspace), person)
    except HumanScoreError as error:
        st.error("That did not work:")
        st.text(str(error))
    show_outcome(page.url_path)
    close_page()
