"""Researchers' routes to a workspace's videos, exports and models, which stream from disk."""

from functools import partial
from pathlib import Path
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route

from annotate.guard import refusal
from annotate.routes import VideoResponse
from db.workspace import Workspace
from humanscore.study.downloads import exports_folder
from rollouts.utils.atomic import PARTIAL_PREFIX


def file_url(workspace: Workspace, path: Path) -> str:
    """The URL, from the site's root, of one of the workspace's videos, exports or models."""
    return f"/files/{quote(path.relative_to(workspace.root).as_posix())}"


def file_routes(workspace: Workspace) -> list[BaseRoute]:
    """The routes behind those URLs. `Guard` keeps annotators from them."""

    def video(request: Request) -> Response:
        path = _file_in(workspace.videos, request.path_params["name"])
        return VideoResponse(path) if path else _missing(request)

    def download(folder: Path, request: Request) -> Response:
        path = _file_in(folder, request.path_params["name"])
        if path is None:
            return _missing(request)
        return FileResponse(path, filename=path.name, headers={"Cache-Control": "no-store"})

    return [
        Route("/files/videos/{name:path}", video),
        Route("/files/exports/{name:path}", partial(download, exports_folder(workspace))),
        Route("/files/models/{name}", partial(download, workspace.models)),
    ]


def _file_in(folder: Path, name: str) -> Path | None:
    try:
        path = (folder / name).resolve()
        found = path.is_relative_to(folder.resolve()) and path.is_file()
    except (OSError, ValueError):
        return None
    return path if found and PARTIAL_PREFIX not in name else None


def _missing(request: Request) -> Response:
    return refusal(request, 404, "There is no such file", "It may have been deleted, or not be finished yet.")
