"""Choosing between human and scripted labels, which a page never mixes unasked."""

from collections.abc import Collection
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from humanscore.web.widgets.markup import note
from humanscore.web.widgets.memory import kept

SELECTIONS = {"human": "Human labels", "scripted": "Scripted labels", "all": "Human and scripted labels"}


def choose_origin(place: DeltaGenerator, present: Collection[str]) -> str:
    """Human labels, or scripted ones while there are no others. Where both exist there is a switch.

    A page keeps to its origin, so that the first human label does not turn it over in mid-work.
    """
    first = st.session_state.get("origin")
    origin: Any = first if first in present else next(iter(present), "human")
    st.session_state["origin"] = origin
    if len(present) > 1:
        origin = place.segmented_control(
            "Labels",
            list(present),
            required=True,
            format_func=SELECTIONS.__getitem__,
            label_visibility="collapsed",
            **kept("labels", origin, present),
        )
    if origin == "scripted":
        note("These are scripted labels. They say nothing about how people judge.", tone="warning")
    return origin


def selections(present: Collection[str]) -> list[str]:
    """What `--labels` can usefully be, the safest first."""
    return [*present, "all"] if len(present) > 1 else list(present) or ["human"]
