"""The page of people: invitations, links, roles and exclusion."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from sqlalchemy import Row

from annotate.addresses import get_url, sign_in_link
from annotate.people import (
    MAX_NAME,
    ROLES,
    Person,
    invite,
    list_links,
    list_people,
    revoke_link,
    set_excluded,
    set_role,
)
from annotate.progress import label_counts
from db.workspace import Workspace
from humanscore.web.widgets.figures import Figures, changing
from humanscore.web.widgets.markup import ago, aside, choices, heading, note, one_page, picked, tag
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted

PEOPLE_A_PAGE = 8
LINKS_A_PAGE = 5


def show(workspace: Workspace, person: Person) -> None:
    """Draw the page."""
    corner = heading("People", "Who can sign in, and whose labels count.")
    figures = Figures(workspace)
    counts = figures.read(label_counts)
    with workspace.read() as connection:
        people, links = list_people(connection), list_links(connection)
    _invitation(workspace)
    chosen = next((other for other in people if other.id == st.session_state.get("person")), person)
    left, right = st.columns([2, 3])
    with left.card("Everyone") as card:
        search = card.header_extras.text_input(
            "Find", placeholder="Find", label_visibility="collapsed", width=160
        )
        place = st.container()
        found = [other for other in people if search.casefold() in other.name.casefold()]
        options = [(p.id, p.name, _about(p, counts)) for p in one_page(found, PEOPLE_A_PAGE, "people-page")]
        with place:
            if clicked := picked(choices(options, chosen.id), "people"):
                st.session_state["person"] = int(clicked)
                st.rerun()
    with right.container(border=True, height="stretch"):
        st.html(tag("b", chosen.name, " (you)" * (chosen.id == person.id), data_person=chosen.id))
        _standing(workspace, chosen, chosen.id == person.id)
        _links(
            workspace,
            chosen,
            [link for link in links if link.annotator_id == chosen.id],
            chosen.id == person.id,
        )
    figures.offer_refresh(corner)


def _about(person: Person, counts: Mapping[str, Counter[int]]) -> str:
    given = [
        counted(each[person.id], f"{origin} label") for origin, each in counts.items() if each[person.id]
    ]
    return ", ".join([person.role.capitalize(), *(given or ["no label"]), *["excluded"] * person.excluded])


def _invitation(workspace: Workspace) -> None:
    with st.form("invite", clear_on_submit=True), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Name", max_chars=MAX_NAME, placeholder="Someone new, or someone who lost their link"
        )
        role = st.selectbox("Role", ROLES, format_func=str.capitalize, width=200)
        asked = st.form_submit_button("Invite", type="primary")
    if asked:
        with changing(workspace, "The link is ready.", figures=False) as connection:
            known = {person.id for person in list_people(connection)}
            token = invite(connection, name)
            invited = list_links(connection)[0]
            if invited.annotator_id not in known:
                set_role(connection, invited.annotator_id, role)
            elif invited.role == "researcher" != role:
                raise HumanScoreError(
                    f"{invited.name} is a researcher here, so this link would show tracker names. "
                    "Give someone new another name, or choose Researcher to invite the same person again."
                )
            st.session_state["person"] = invited.annotator_id
            st.session_state["link"] = invited.id, sign_in_link(get_url(connection) or "", token)


def _standing(workspace: Workspace, person: Person, own: bool) -> None:
    other = next(role for role in ROLES if role != person.role)
    with st.container(horizontal=True):
        if st.button(
            f"Make {other}",
            f"role-{person.id}-{other}",
            help="Only another researcher can change your role." if own else None,
            disabled=own,
        ):
            with changing(workspace, "The role is changed.", figures=False) as connection:
                set_role(connection, person.id, other)
        action = "Count their labels again" if person.excluded else "Exclude their labels"
        if st.button(action, f"exclude-{person.id}-{person.excluded}"):
            done = "Their labels count again." if person.excluded else "Their labels are excluded."
            with changing(workspace, done) as connection:
                set_excluded(connection, person.id, not person.excluded)
    aside(
        "Researchers see tracker names and every page. Excluded labels are kept, but left out of agreement, "
        "training, rankings and exports, and their pairs go to others."
    )


def _links(workspace: Workspace, person: Person, links: Sequence[Row[Any]], own: bool) -> None:
    standing = [link for link in links if link.revoked_at is None]
    new_id, address = st.session_state.get("link", (None, ""))
    if any(link.id == new_id for link in standing):
        note(
            f"Send this link to {person.name} ({person.role}) alone. Copy it now: it is not stored.",
            tone="good",
        )
        st.code(address, language=None, wrap_lines=True)
        if urlsplit(address).hostname in ("127.0.0.1", "localhost", "::1"):
            aside("It works on the server's computer or through a tunnel. For others, serve with --host.")
    if not standing:
        aside("No working link. Invite this name to make one.")
    in_use = max(standing, key=lambda link: link.used_at or 0) if own and standing else None
    for link in one_page(standing, LINKS_A_PAGE, f"links-{person.id}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            used = f"last opened {ago(link.used_at)}" if link.used_at else "not opened yet"
            st.html(tag("span", f"Link made {ago(link.created_at)}, {used}"))
            reason = (
                "You opened this one last, so revoking it could lock you out." if link is in_use else None
            )
            revoke = st.button("Revoke", f"revoke-{link.id}", help=reason, disabled=link is in_use)
        if revoke:
            with changing(workspace, "The link is revoked.", figures=False) as connection:
                revoke_link(connection, link.id)
