"""The routes that the player talks to. They run behind `Guard`, and never wait for a Streamlit rerun."""

import logging
from pathlib import Path
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from markdown_it import MarkdownIt
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from annotate import answers, queue, views
from annotate.desk import Desk
from annotate.guard import UNAVAILABLE, refusal
from annotate.settings import get_guide
from rollouts.utils.errors import HumanScoreError

PLAYER = Path(__file__).with_name("player")
MAX_REQUEST_BYTES = 16_384

_PRIVATE = {"Cache-Control": "no-store"}
_TASK_ID: TypeAdapter[str] = TypeAdapter(answers.Id)
_TURN: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=0, le=views.NO_TURN_YET)])
_MARKDOWN = MarkdownIt("js-default").disable("image")


class Sync(BaseModel):
    """The player's one write: perhaps an answer, and always a request for its tasks."""

    seat: str
    answer: Annotated[answers.Answer, Field(discriminator="do")] | None = None


class VideoResponse(FileResponse):
    """A video, with Range requests. A pair's usually goes out in one piece."""

    chunk_size = 1 << 20

    def __init__(self, path: Path) -> None:
        super().__init__(path, media_type="video/mp4", headers=_PRIVATE)


class _Scripts(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"  # Or an upgrade would leave old and new modules mixed.
        return response


def exchange(desk: Desk, person_id: int, answer: answers.Answer | None) -> dict[str, Any]:
    """Store an answer and lease the next pair, in one transaction that is on disk when this returns."""
    with desk.workspace.write() as connection:
        if answer:
            answers.record(connection, person_id, answer, desk.render_settings())
        queue.lease(connection, person_id)
        return views.desk_view(connection, person_id)


class DeskRoutes:
    """Everything under /desk/."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self._writer = CapacityLimiter(1)  # Votes wait their turn here, and leave the threads to videos.
        self.routes: list[BaseRoute] = [
            Route("/desk/sync", self.sync, methods=["POST"], max_body_size=MAX_REQUEST_BYTES),
            Route("/desk/video/{task}", self.video),
            Route("/desk/history", self.history),
            Route("/desk/progress", self.progress),
            Route("/desk/guide", self.guide),
            Mount("/desk/player", _Scripts(directory=PLAYER)),
        ]

    async def sync(self, request: Request) -> Response:
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return refusal(request, 415, "The request is not JSON", "Send it as application/json.")
        sync = Sync.model_validate_json(await request.body())
        if sync.seat != self.desk.seat(request.user):
            return refusal(request, 401, "This browser is now signed in as someone else", "Reload the page.")
        view = await to_thread.run_sync(
            exchange, self.desk, request.user.id, sync.answer, limiter=self._writer
        )
        return JSONResponse(view, headers=_PRIVATE)

    def video(self, request: Request) -> Response:
        """The task's video, or 202 while it is being rendered."""
        token = _TASK_ID.validate_python(request.path_params["task"])
        with self.desk.workspace.read() as connection:
            task = answers.find_task(connection, request.user.id, token)
        if path := self.desk.find_video(task.key):
            return VideoResponse(path)
        queue.want_video(self.desk.workspace, task)
        return Response(status_code=202, headers=_PRIVATE)

    def history(self, request: Request) -> Response:
        before = _TURN.validate_python(request.query_params.get("before", views.NO_TURN_YET))
        with self.desk.workspace.read() as connection:
            found = views.history(connection, request.user.id, before)
        return JSONResponse({"tasks": found, "more": len(found) == views.PAGE}, headers=_PRIVATE)

    def progress(self, request: Request) -> Response:
        with self.desk.workspace.read() as connection:
            free = queue.count_free(connection, request.user.id)
        return JSONResponse({"seat": self.desk.seat(request.user), "free": free}, headers=_PRIVATE)

    def guide(self, _: Request) -> Response:
        with self.desk.workspace.read() as connection:
            return JSONResponse({"html": _MARKDOWN.render(get_guide(connection))}, headers=_PRIVATE)


def _unavailable(request: Request, error: HumanScoreError) -> Response:
    logging.getLogger(__name__).error("%s", error)
    return refusal(request, *UNAVAILABLE)


ERROR_HANDLERS: dict[type[Exception], Any] = {
    HumanScoreError: _unavailable,
    ValidationError: lambda request, _: refusal(request, 400, "The request is malformed", "Reload the page."),
    answers.UnknownTask: lambda request, _: refusal(
        request, 404, "That pair is not one of yours", "Go on to the next."
    ),
    ClientDisconnect: lambda *_: Response(status_code=400),
}
"""What a browser is told of a fault: nothing from the error itself, which may name files."""
