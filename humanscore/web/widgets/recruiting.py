"""The People page's part for recruits: their links, and the table to pay from."""

import time

import streamlit as st

from annotate.addresses import is_local
from annotate.recruiting import links
from humanscore.study.recruiting.links import RecruitLink
from humanscore.study.recruiting.payroll import HEADER
from humanscore.study.study import Study
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import aside, duration, note, one_page, row_text, table
from rollouts.utils.wording import counted

PEOPLE_A_PAGE = 15
_CODES = {"finished": "Finished", "screened": "Failed the qualification", "early": "Pool finished early"}


def recruiting(study: Study) -> None:
    """Draw the open links, the form for a new one, and everyone's work."""
    every = study.recruit_links()
    with st.card("Recruiting"):
        for link in (link for link in every if link.open):
            _link(study, link)
        if not any(link.open for link in every):
            aside("Off. One link lets strangers from Prolific, MTurk or a class join, qualify and label.")
        if every:
            note(*st.session_state.get("recruit-warnings", ()), tone="warning")
        with st.expander("New link for recruits"):
            _form(study, len(every))
    payroll = Figures(study.workspace).get("payroll", study.recruits)
    if payroll.people:
        with st.card("Work, to pay and approve from"):
            place = st.container()
            place.html(table(HEADER, one_page(payroll.rows(), PEOPLE_A_PAGE, "work-page"), names=4))
            st.download_button(
                "Download as CSV",
                lambda: study.recruits().to_csv(),
                "work.csv",
                "text/csv",
                on_click="ignore",
            )


def _link(study: Study, link: RecruitLink) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        row_text(
            f"{link.taken:,} of {counted(link.places, 'place')} taken, {counted(link.quota, 'pair')} each",
            f"Open for {duration(link.expires_at - time.time())}. Codes: ",
            "; ".join(f"{words.lower()}, {link.codes[ending]}" for ending, words in _CODES.items()),
        )
        close = doing("The link is closed. Those at work may finish.", study.close_recruiting, link.id)
        st.button("Close link", f"close-link-{link.id}", on_click=close)
    st.code(link.link, language=None, wrap_lines=True)
    if is_local(link.link):
        aside("It works on the server's computer alone. For others, serve with --url and a public address.")


def _form(study: Study, made: int) -> None:
    """Its keys hold the number of links made, so a double click makes one."""
    prefix = f"recruit-{made}-"

    def make() -> None:
        if len(study.recruit_links()) == made:
            given = {
                str(key).removeprefix(prefix): value
                for key, value in st.session_state.items()
                if str(key).startswith(prefix)
            }
            warnings = study.recruit(**given, render=False).warnings
            st.session_state["recruit-warnings"] = [text for text in warnings if "--url" not in text]

    with st.form(f"recruit-form-{made}", border=False, enter_to_submit=False):
        with st.container(horizontal=True):
            st.number_input("Places", 1, links.MAX_PLACES, 20, key=f"{prefix}places")
            st.number_input("Pairs a person", 1, links.MAX_QUOTA, 100, key=f"{prefix}quota")
            st.number_input("Open for (days)", 1, links.MAX_DAYS, 7, key=f"{prefix}days")
            st.number_input("One check in (0 for none)", 0, links.MAX_QUOTA, 10, key=f"{prefix}attention")
        with st.container(horizontal=True):
            for name, words in zip(("code", "screened_code", "early_code"), _CODES.values(), strict=True):
                st.text_input(f"Code: {words.lower()}", placeholder="Random", key=prefix + name)
        st.text_input(
            "Return address", placeholder="Optional. {code} stands for the code", key=f"{prefix}return_url"
        )
        st.text_area(
            "Consent text, in Markdown", links.DEFAULT_CONSENT, 200, links.MAX_CONSENT, f"{prefix}consent"
        )
        st.toggle("Begin with practice and a qualification", True, f"{prefix}practice")
        st.toggle("Check with gold pairs. Practice shows their rulings' notes", key=f"{prefix}gold")
        st.form_submit_button("Make link", type="primary", on_click=doing("The link is ready.", make))
