"""What a researcher's click does, and what they are told of it.

An action is a button's `on_click`, so it acts on what was on the screen even if the study has moved on.
Give the button a key that names its target. steady.js keeps clicks off buttons that moved under the pointer.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from humanscore.web.widgets.markup import script, tag
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import messages_as_written

_PROBLEM_SECONDS = 10


def doing(done: str, action: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Callable[[], None]:
    """An `on_click` that calls `action`, and then says `done` or shows the error. `done` is Markdown."""
    return partial(_attempt, done, partial(action, *arguments, **keywords))


def show_outcome(page: str) -> None:
    """End a page with its last action's error, which floats so that no row moves."""
    script("steady")(key="steady")
    problem = st.session_state.get("problem")
    if problem and problem.setdefault("page", page) == page and time.time() < problem["until"]:
        st.html(tag("div", tag("p", problem["text"]), class_="hs-note hs-problem", role="alert"))


def _attempt(done: str, action: Callable[[], Any]) -> None:
    st.session_state.pop("problem", None)
    try:
        with messages_as_written():
            action()
    except (HumanScoreError, OSError) as error:
        st.session_state["problem"] = {"text": str(error), "until": time.time() + _PROBLEM_SECONDS}
    else:
        if done:
            st.toast(done, icon=":material/check:")
