"""The routes that the player talks to. They run behind `Guard`, and never wait for a Streamlit rerun."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from anyio import to_thread
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from sqlalchemy import Connection
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Route

from annotate import answers, queue, stages, views
from annotate.desk import Desk
from annotate.guard import PRIVATE, UNAVAILABLE, refusal, sign_out
from annotate.leaving import withdraw
from annotate.recruiting.consent import ConsentRoutes
from annotate.recruiting.links import NotAdmitted, find_recruit
from annotate.settings import get_guide, to_html
from annotate.writer import Writer
from rollouts.utils.errors import HumanScoreError

MAX_REQUEST_BYTES = 16_384

_TASK_ID: TypeAdapter[str] = TypeAdapter(answers.Id)
_TURN: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=0, le=views.NO_TURN_YET)])


class Withdrawal(BaseModel):
    """An annotator leaves the study. It is sent in its turn, after their answers."""

    do: Literal["withdraw"]


class Sync(BaseModel):
    """The player's one write: perhaps an answer, and always a request for its tasks."""

    seat: str = Field(max_length=100)
    answer: Annotated[answers.Answer | Withdrawal, Field(discriminator="do")] | None = None


class VideoResponse(FileResponse):
    """A video, with Range requests. It has no date, which would tell an attention check from a pair."""

    chunk_size = 1 << 20

    def __init__(self, path: Path) -> None:
        super().__init__(path, media_type="video/mp4", headers=PRIVATE | {"Last-Modified": "", "ETag": ""})


def exchange(
    desk: Desk, person_id: int, answer: answers.Answer | Withdrawal | None, connection: Connection
) -> dict[str, Any]:
    """Store an answer and lease the next pair. The reply has a `refusal` if the answer changed nothing."""
    refused = {}
    try:
        if isinstance(answer, Withdrawal):
            withdraw(connection, person_id)
        elif answer:
            answers.record(connection, person_id, answer, desk.render_settings(), desk.min_watch)
    except answers.Refused as reason:
        refused = {"refusal": str(reason)}
    return views.desk_view(connection, person_id, stages.advance(connection, person_id)) | refused


class DeskRoutes:
    """The routes under /desk/, and the page at a link for recruits."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self._writer = Writer(desk.workspace)
        self.routes: list[BaseRoute] = [
            Route("/desk/sync", self.sync, methods=["POST"], max_body_size=MAX_REQUEST_BYTES),
            Route("/desk/video/{task}", self.video),
            Route("/desk/history", self.history),
            Route("/desk/progress", self.progress),
            Route("/desk/guide", self.guide),
            Route("/desk/signout", lambda request: sign_out(request, desk), methods=["POST"]),
            *ConsentRoutes(desk, self._writer).routes,
        ]

    async def sync(self, request: Request) -> Response:
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return refusal(request, 415, "The request is not JSON", "Send it as application/json.")
        sync = Sync.model_validate_json(await request.body())
        if sync.seat != self.desk.seat(request.user):
            return refusal(request, 401, "This browser is now signed in as someone else", "Reload the page.")
        view = await self._writer.write(partial(exchange, self.desk, request.user.id, sync.answer))
        return JSONResponse(view, headers=PRIVATE)

    async def video(self, request: Request) -> Response:
        """The task's video, or 202 while it is being rendered."""
        token = _TASK_ID.validate_python(request.path_params["task"])
        task, response = await to_thread.run_sync(self._find_video, request, token)
        if response.status_code != 202 and task.sent_at is None:
            await self._writer.write(partial(answers.mark_sent, task))
        return response

    def _find_video(self, request: Request, token: str) -> tuple[Any, Response]:
        with self.desk.workspace.read() as connection:
            task = answers.find_task(connection, request.user.id, token)
        if not (path := self.desk.find_video(task.key)):
            queue.want_video(self.desk.workspace, task)
            return task, Response(status_code=202, headers=PRIVATE)
        if "range" in request.headers:
            return task, VideoResponse(path)
        # The player asks for whole files. Streaming one would take four more turns of a thread.
        return task, Response(path.read_bytes(), headers=PRIVATE, media_type="video/mp4")

    def history(self, request: Request) -> Response:
        before = _TURN.validate_python(request.query_params.get("before", views.NO_TURN_YET))
        with self.desk.workspace.read() as connection:
            found = views.history(connection, request.user.id, before)
        return JSONResponse({"tasks": found, "more": len(found) == views.PAGE}, headers=PRIVATE)

    def progress(self, request: Request) -> Response:
        """A recruit is told of no free pairs: their count would stand still at each attention check."""
        with self.desk.workspace.read() as connection:
            recruit = find_recruit(connection, request.user.id)
            free = 0 if recruit else queue.count_free(connection, request.user.id)
        return JSONResponse({"seat": self.desk.seat(request.user), "free": free}, headers=PRIVATE)

    def guide(self, _: Request) -> Response:
        with self.desk.workspace.read() as connection:
            guide = get_guide(connection)
        return JSONResponse({"html": to_html(guide), "version": views.guide_version(guide)}, headers=PRIVATE)


def _unavailable(request: Request, error: HumanScoreError) -> Response:
    logging.getLogger(__name__).error("%s", error)
    return refusal(request, *UNAVAILABLE)


ERROR_HANDLERS: dict[type[Exception], Any] = {
    HumanScoreError: _unavailable,
    ValidationError: lambda request, _: refusal(request, 400, "The request is malformed", "Reload the page."),
    NotAdmitted: lambda request, error: refusal(request, *error.args),
    answers.TooEarly: lambda request, _: refusal(request, 425, "The clip has not played yet", "Wait for it."),
    answers.UnknownTask: lambda request, _: refusal(
        request, 404, "That pair is not one of yours", "Go on to the next."
    ),
    ClientDisconnect: lambda *_: Response(status_code=400),
}
"""What a browser is told of a fault: nothing from the error itself, which may name files."""
