"""The whole app, as the arguments of `st.App`: its pages, routes and guard, and what runs beside it."""

import shlex
import webbrowser
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from streamlit import config

from annotate.addresses import set_url, sign_in_link
from annotate.desk import Desk, ensure_study_id
from annotate.guard import Guard
from annotate.page import labelling_page
from annotate.people import Person, invite
from annotate.routes import ERROR_HANDLERS, DeskRoutes
from db.workspace import Workspace
from humanscore.jobs.renderer import rendering_ahead
from humanscore.results.terminal import say
from humanscore.study import videos
from humanscore.web.files import file_routes
from humanscore.web.host_config import host_config
from humanscore.web.options import OWNER, STREAMLIT_OPTIONS
from humanscore.web.pages import PAGES, ResearcherPage
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import messages_as_written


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
        link = sign_in_link(url, invite(connection, OWNER, "researcher"))

    @asynccontextmanager
    async def lifespan(_: Any) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if render:
                await stack.enter_async_context(rendering_ahead(desk.workspace))
            _welcome(desk.workspace, link, open_browser)
            yield

    return {
        "script_path": partial(_draw, desk),
        "routes": [*DeskRoutes(desk).routes, *file_routes(desk.workspace)],
        "middleware": [Middleware(Guard, desk=desk), Middleware(host_config)],
        "exception_handlers": ERROR_HANDLERS,
        "lifespan": lifespan,
    }


def _welcome(workspace: Workspace, link: str, open_browser: bool) -> None:
    say(f"Serving {workspace.root}. Stop with Ctrl+C.")
    say(f"Let others in with `humanscore invite NAME -w {shlex.quote(str(workspace.root))}`.")
    say(f"Your own link, which signs in as the researcher {OWNER!r}:\n{link}")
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
    try:
        with messages_as_written():
            page.show(workspace, person)
    except HumanScoreError as error:
        st.error("That did not work:")
        st.text(str(error))
