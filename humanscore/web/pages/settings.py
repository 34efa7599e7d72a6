"""The page of a study's settings: overlap, checks and the annotators' guide."""

from dataclasses import replace
from typing import Any

import streamlit as st

from annotate.people import Person
from annotate.settings import MAX_GUIDE, MAX_PAY, MAX_RATE
from db.overlap import MAX_OVERLAP
from humanscore.study.study import Study
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.markup import aside, heading

_PERCENTAGES = ("share", "gold", "repeat")


def show(study: Study, person: Person) -> None:
    """Draw the page."""
    heading("Settings", "Changes take effect at once, also in the middle of a study.")
    if "setting-guide" not in st.session_state:  # The page was just opened.
        st.session_state["seen"] = study.settings()
        _fill(vars(st.session_state["seen"]))
    left, right = st.columns([2, 3])
    with left.card("Overlap", height="content"), st.form("overlap", border=False):
        with st.container(horizontal=True):
            st.number_input("Votes a pair", 1, MAX_OVERLAP, key="setting-overlap")
            _percentage("On this share of the pairs (%)", "share", 1)
        aside("The other pairs get one vote. Two votes on a fifth of the pairs measure agreement cheaply.")
        st.toggle("Adaptive instead: 1 to 5 votes, while a pair's answer is in doubt", key="setting-adaptive")
        _save_button(study, "Save overlap", "The overlap is saved.", "overlap", "share", "adaptive")
    with left.card("Checks", height="content"), st.form("checks", border=False):
        with st.container(horizontal=True):
            _percentage("Gold pairs (% of tasks)", "gold", MAX_RATE)
            _percentage("Repeats (% of tasks)", "repeat", MAX_RATE)
        aside("Choose gold pairs on the Review page. A repeat shows an earlier pair with its sides swapped.")
        _save_button(study, "Save checks", "The checks are saved.", "gold", "repeat")
    with left.card("Pay", height="content"), st.form("pay", border=False):
        st.number_input(
            "An hour, for the cost on Progress",
            0.0,
            float(MAX_PAY),
            step=1.0,
            format="%g",
            key="setting-hourly_pay",
        )
        _save_button(study, "Save pay", "The pay is saved.", "hourly_pay")
    with right.card("The annotators' guide"), st.form("guide", border=False):
        st.text_area("Guide, in Markdown", height=370, max_chars=MAX_GUIDE, key="setting-guide")
        aside("Annotators read it on the Label page. Name no tracker in it. Save it empty for the default.")
        _save_button(study, "Save guide", "The guide is saved.", "guide")


def _percentage(label: str, name: str, most: float) -> None:
    st.number_input(label, 0.0, 100.0 * most, step=1.0, format="%g", key=f"setting-{name}")


def _fill(values: dict[str, Any]) -> None:
    for name, value in values.items():
        st.session_state[f"setting-{name}"] = 100.0 * value if name in _PERCENTAGES else value


def _save_button(study: Study, label: str, done: str, *names: str) -> None:
    """After a refusal the other researcher's values count as seen, so that saving again replaces them."""

    def save() -> None:
        typed = {name: st.session_state[f"setting-{name}"] for name in names}
        changes = {name: value / 100 if name in _PERCENTAGES else value for name, value in typed.items()}
        try:
            study.configure(seen=st.session_state["seen"], **changes)
        finally:
            now = {name: getattr(study.settings(), name) for name in names}
            st.session_state["seen"] = replace(st.session_state["seen"], **now)
        _fill(now)

    st.form_submit_button(label, on_click=doing(done, save))
