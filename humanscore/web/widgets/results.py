"""Sending one of `errands` off from a page, and waiting for its result."""

import json
import subprocess
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

import streamlit as st

from humanscore.jobs.runs import command
from humanscore.web.widgets.markup import note
from humanscore.web.widgets.runs import wait


def result_of(title: str, errand: Callable[..., Any], *arguments: Any) -> Any:
    """The errand's result, which is kept. Until there is one: None, and the wait or the failure is shown."""
    call = (errand.__module__, errand.__name__, json.dumps(arguments))
    future = _send(*call)
    if not future.done():
        wait(f"{title}\N{HORIZONTAL ELLIPSIS}", future.done)
    elif (ended := future.result()).returncode:
        note(f"{title} failed.", ended.stderr.strip()[-1000:], tone="error")
        st.button("Try again", f"again-{hash(call)}", on_click=_send.clear, args=call)
    else:
        return json.loads(ended.stdout)
    return None


@st.cache_resource(max_entries=100, show_spinner=False)
def _send(module: str, name: str, arguments: str) -> Future[subprocess.CompletedProcess[str]]:
    line = command(name, arguments, module=module)
    return _queue(name).submit(subprocess.run, line, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@cache
def _queue(name: str) -> ThreadPoolExecutor:
    """Errands of one kind take turns."""
    return ThreadPoolExecutor(1, name)
