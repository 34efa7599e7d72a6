"""The two ways to start the app: `serve`, and `streamlit run app.py`."""

import errno
import math
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st
import uvicorn
from streamlit import config

from annotate.addresses import checked_url, server_url
from db.location import DEFAULT_HOST, DEFAULT_PORT, DEFAULT_WORKSPACE, WORKSPACE_VARIABLE
from db.workspace import Workspace
from humanscore.results.terminal import complain
from humanscore.web.assembly import assemble, open_desk
from rollouts.utils.errors import HumanScoreError

SPARE_PORTS = 20


def serve(
    workspace: Workspace,
    host: str = DEFAULT_HOST,
    port: int | None = None,
    min_watch: float | None = None,
    open_browser: bool = False,
    *,
    url: str | None = None,
    render: bool = True,
) -> None:
    """Run the app until it is stopped, after printing the owner's link.

    With no `port` it takes the first free one from the default on. `url` is the address for links, where
    people reach the server through a proxy or a tunnel.
    """
    if min_watch is not None and not math.isfinite(min_watch):
        raise HumanScoreError(f"--min-watch is {min_watch}. Give a number of seconds, or leave it out.")
    url = url and checked_url(url)
    with _listen(host, port) as listener:
        url = url or server_url(host, listener.getsockname()[1])
        app = st.App(
            **assemble(open_desk(workspace, min_watch), url, render=render, open_browser=open_browser)
        )
        settings = uvicorn.Config(
            app, log_level="warning", access_log=False, timeout_keep_alive=75, timeout_graceful_shutdown=5
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(settings).run(sockets=[listener])


def streamlit_arguments() -> dict[str, Any]:
    """The arguments of `st.App` under `streamlit run`, which has chosen the address and port already."""
    try:
        host = config.get_option("server.address")
        if not host:
            raise HumanScoreError(
                "Streamlit would listen on every interface. Keep the .streamlit folder beside app.py, "
                "or run `humanscore serve`."
            )
        if config.get_option("server.baseUrlPath").strip("/"):
            raise HumanScoreError("The app must be at the root of its site. Unset server.baseUrlPath.")
        workspace = Workspace(Path(os.environ.get(WORKSPACE_VARIABLE) or DEFAULT_WORKSPACE), create=True)
        scheme = "https" if config.get_option("server.sslCertFile") else "http"
        return assemble(open_desk(workspace), server_url(host, config.get_option("server.port"), scheme))
    except (HumanScoreError, OSError) as error:
        complain(str(error))
        sys.exit(1)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for number in range(DEFAULT_PORT, DEFAULT_PORT + SPARE_PORTS) if port is None else [port]:
        try:
            listener = socket.create_server((host, number), family=family)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                continue
            raise HumanScoreError(
                f"Cannot listen on {host}:{number}: {error.strerror}. Check --host and --port."
            ) from error
        # Connections inherit this. Without it, a reply's body waits 40 ms for its header's acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    raise HumanScoreError(f"Port {port or DEFAULT_PORT} on {host} is in use. Choose another with --port.")
