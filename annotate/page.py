"""The labelling page: a Streamlit component that holds the player and is never rerun for a vote."""

import streamlit as st

from annotate.answers import MAX_NOTE, MAX_SECONDS, SKIP_REASONS
from annotate.assets import PLAYER
from annotate.desk import Desk
from annotate.people import Person
from annotate.queue import HELD, MOST_COUNTED
from rollouts.g1 import FPS

_STYLES = ("player.css", "stage.css", "choices.css", "panels.css", "compact.css")


def labelling_page(desk: Desk, person: Person) -> None:
    """Fill the window with the player."""
    st.html(PLAYER / "page.css")
    player = st.components.v2.component(
        "humanscore_player", html=_read("player.html"), css=_read(*_STYLES), js=_read("mount.js")
    )
    settings = {
        "seat": desk.seat(person),
        "name": person.name,
        "researcher": person.is_researcher,
        "minWatch": desk.min_watch,
        "fps": FPS,
        "held": HELD,
        "mostCounted": MOST_COUNTED,
        "maxNote": MAX_NOTE,
        "maxSeconds": MAX_SECONDS,
        "reasons": SKIP_REASONS,
    }
    player(key=f"player-{desk.seat(person)}", data=settings)


def _read(*names: str) -> str:
    return "\n".join((PLAYER / name).read_text(encoding="utf-8") for name in names)
