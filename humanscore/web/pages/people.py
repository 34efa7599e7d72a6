"""The page of people: invitations, links, roles and exclusion."""

from typing import Any

import streamlit as st

from annotate.addresses import is_local
from annotate.people import MAX_NAME, ROLES, Person
from humanscore.study.labelling.people import Link, Member
from humanscore.study.study import Study
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.markup import ago, aside, choices, heading, note, one_page, picked, row_text, tag
from humanscore.web.widgets.memory import kept, recall, remember
from humanscore.web.widgets.recruiting import recruiting
from rollouts.utils.wording import labels_by_origin

PEOPLE_A_PAGE = 8
LINKS_A_PAGE = 5
_LINKS = {
    "invitation": "Link",
    "server": "A server's own link, which works while it runs",
    "closed": "Browsers that an earlier server's link signed in",
}


def show(study: Study, person: Person) -> None:
    """Draw the page."""
    heading("People", "Who can sign in, and whose labels count.")
    members = {member.id: member for member in study.people().members}
    _invitation(study)
    chosen = members[recall("person", person.id, members)]
    left, right = st.columns([2, 3])
    with left.card("Everyone") as card:
        search = card.header_extras.text_input(
            "Find", placeholder="Find", label_visibility="collapsed", width=160, **kept("find", "")
        )
        place = st.container()
        found = [other for other in members.values() if search.casefold() in other.name.casefold()]
        options = [(p.id, p.name, _about(p)) for p in one_page(found, PEOPLE_A_PAGE, "people-page")]
        with place:
            if clicked := picked(choices(options, chosen.id), "people"):
                remember("person", clicked)
                st.rerun()
    with right.container(border=True, height="stretch"):
        own = chosen.id == person.id
        st.html(tag("b", chosen.name, " (you)" * own, data_person=chosen.id))
        _standing(study, chosen, own)
        _links(study, chosen, own)
    recruiting(study)


def _about(member: Member) -> str:
    return f"{member.role.capitalize()}, {labels_by_origin(member.labels)}{member.absence}"


def _invitation(study: Study) -> None:
    def invite_newcomer() -> None:
        _invite(study, st.session_state["new-name"], role=st.session_state["new-role"], new=True)
        st.session_state.update({"new-name": "", "new-role": ROLES[0]})

    with st.form("invite"), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Name", max_chars=MAX_NAME, key="new-name", placeholder="Someone new")
        st.selectbox("Role", ROLES, format_func=str.capitalize, key="new-role", width=200)
        st.form_submit_button("Invite", type="primary", on_click=doing("The link is ready.", invite_newcomer))

    def invite_several() -> None:
        names = list(filter(str.strip, st.session_state["new-names"].splitlines()))
        st.session_state.update({"invitations": study.invite(names, new=True), "new-names": ""})

    with st.expander("Invite several annotators"), st.form("several", border=False):
        st.text_area("One a line", key="new-names")
        st.form_submit_button("Make their links", on_click=doing("The links are ready.", invite_several))
        if made := st.session_state.get("invitations"):
            st.code("\n".join(made.sections()), language=None)


def _invite(study: Study, name: str, **options: Any) -> None:
    invitation = st.session_state["invitation"] = study.invite(name, **options)
    remember("person", next(each.id for each in study.people().members if each.name == invitation.name))


def _standing(study: Study, member: Member, own: bool) -> None:
    other = next(role for role in ROLES if role != member.role)
    with st.container(horizontal=True):
        st.button(
            "New link", f"link-{member.id}", on_click=doing("The link is ready.", _invite, study, member.name)
        )
        st.button(
            f"Make {other}",
            f"role-{member.id}-{other}",
            help="Only another researcher can change your role." if own else None,
            disabled=own,
            on_click=doing("The role is changed.", study.set_role, member.name, other),
        )
        done = "Their labels count again." if member.excluded else "Their labels are excluded."
        st.button(
            "Count their labels again" if member.excluded else "Exclude their labels",
            f"exclude-{member.id}-{member.excluded}",
            on_click=doing(done, study.exclude, member.name, undo=member.excluded),
        )
        if member.role == "annotator":
            with st.popover("Erase", key=f"eraser-{member.id}-{member.name}"):
                aside("This removes their name or worker id, notes and links for good. Their labels stay.")
                aside("Downloads with names are deleted from Export. Copies elsewhere are yours to delete.")
                erase = doing("Their id and notes are erased.", study.erase, member.name)
                st.button("Erase for good", f"erase-{member.id}-{member.name}", on_click=erase)
    if member.withdrawn:
        note("They withdrew, and were told that their answers are not used. Count them only if they ask.")
    aside(
        "Researchers see tracker names and every page. An excluded person gets no pairs. Their labels are "
        "kept, but left out of agreement, training, rankings and exports, and their pairs go to others."
    )


def _links(study: Study, member: Member, own: bool) -> None:
    new = st.session_state.get("invitation")
    if new and any(link.id == new.link_id for link in member.links):
        note(
            f"Send this link to {member.name} ({member.role}) alone. Copy it now: it is not stored.",
            tone="good",
        )
        st.code(new.link, language=None, wrap_lines=True)
        if is_local(new.link):
            aside("It works on the server's computer or through a tunnel. For others, serve with --host.")
    if not member.links:
        aside("No working link.")
    in_use = max(member.links, key=lambda link: link.used_at or 0) if own and member.links else None
    for link in one_page(member.links, LINKS_A_PAGE, f"links-{member.id}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            row_text(_LINKS[link.kind], _age(link))
            st.button(
                "Revoke",
                f"revoke-{link.id}",
                help="You opened this one last, so revoking it could lock you out."
                if link is in_use
                else None,
                disabled=link is in_use,
                on_click=doing("The link is revoked.", study.revoke, member.name, link=link.id),
            )


def _age(link: Link) -> str:
    used = f"last opened {ago(link.used_at)}" if link.used_at else "not opened yet"
    return f"Made {ago(link.created_at)}, {used}"
