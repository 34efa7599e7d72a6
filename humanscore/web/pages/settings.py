"""The page of a study's settings: overlap, checks and the annotators' guide."""

import streamlit as st

from annotate.people import Person
from annotate.settings import MAX_GUIDE, MAX_RATE, Rates, get_guide, get_rates, set_guide, set_rates
from db.overlap import MAX_OVERLAP, Overlap, get_overlap, set_overlap
from db.workspace import Workspace
from humanscore.web.widgets.figures import changing
from humanscore.web.widgets.markup import aside, heading


def show(workspace: Workspace, person: Person) -> None:
    """Draw the page."""
    heading("Settings", "Changes take effect at once, also in the middle of a study.")
    with workspace.read() as connection:
        overlap, rates, guide = get_overlap(connection), get_rates(connection), get_guide(connection)
    left, right = st.columns([2, 3])
    with left.card("Overlap", height="content"), st.form("overlap", border=False):
        _overlap(workspace, overlap)
    with left.card("Checks", height="content"), st.form("checks", border=False):
        _checks(workspace, rates)
    with right.card("The annotators' guide"), st.form("guide", border=False):
        _guide(workspace, guide)


def _overlap(workspace: Workspace, overlap: Overlap) -> None:
    with st.container(horizontal=True):
        labels = st.number_input("Votes a pair", 1, MAX_OVERLAP, overlap.labels)
        share = _percentage("On this share of the pairs (%)", overlap.share, 1)
    aside("The other pairs get one vote. Two votes on a fifth of the pairs measure agreement cheaply.")
    if st.form_submit_button("Save overlap"):
        with changing(workspace, "The overlap is saved.") as connection:
            set_overlap(connection, labels, share)


def _checks(workspace: Workspace, rates: Rates) -> None:
    with st.container(horizontal=True):
        gold = _percentage("Gold pairs (% of tasks)", rates.gold, MAX_RATE)
        repeat = _percentage("Repeats (% of tasks)", rates.repeat, MAX_RATE)
    aside(
        "Choose gold pairs on the Review page. A repeat shows someone an earlier pair with its sides swapped."
    )
    if st.form_submit_button("Save checks"):
        with changing(workspace, "The checks are saved.", figures=False) as connection:
            set_rates(connection, gold, repeat)


def _guide(workspace: Workspace, guide: str) -> None:
    text = st.text_area("Guide, in Markdown", guide, height=370, max_chars=MAX_GUIDE)
    aside(
        "Annotators read it on the Label page. Name no tracker in it. Save it empty to get the default back."
    )
    if st.form_submit_button("Save guide"):
        with changing(workspace, "The guide is saved.", figures=False) as connection:
            set_guide(connection, text)


def _percentage(label: str, share: float, most: float) -> float:
    return st.number_input(label, 0.0, 100.0 * most, 100.0 * share, step=1.0, format="%g") / 100
