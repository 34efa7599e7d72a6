"""The page on which a researcher watches pairs, and settles, retires or ticks them off."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from annotate.answers import MAX_NOTE
from annotate.people import Person
from annotate.review import LISTS
from humanscore.study.labelling.review import VERDICT_WORDS, PairReview
from humanscore.study.retirement import MAX_REASON, RETIRED_ROLLOUT
from humanscore.study.study import Study
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.answers import answers_table, tally
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import aside, choices, heading, note, one_page, picked, tag
from humanscore.web.widgets.memory import kept, recall, remember
from humanscore.web.widgets.origins import choose_origin
from humanscore.web.widgets.videos import pair_video, stretch
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted

PAIRS_A_PAGE = 8
ANY = "Any pair"
_RULINGS = ("a", "b", "both_good", "both_bad")


def show(study: Study, person: Person) -> None:
    """Draw the page."""
    corner = heading("Review", "Settle disputes, choose gold pairs, read skips and notes, and retire pairs.")
    figures = Figures(study.workspace)
    origin = choose_origin(corner, figures.get("origins", study.origins))
    left, right = st.columns([1, 3], gap="medium")
    with left:
        names = [*LISTS, ANY]
        name = st.selectbox("List", names, label_visibility="collapsed", **kept("list", names[0], names))
        if st.session_state.get("listed", (name, origin)) != (name, origin) and name != ANY:
            _open(None)
        st.session_state["listed"] = name, origin
        if name == ANY:
            pair_id = st.number_input("Pair number", step=1, **kept("pair", 1))
        else:
            ids = figures.get((name, origin), lambda: study.review(name, labels=origin)).pairs
            pair_id = _choose(study, ids, name, origin)
    with right:
        if pair_id:
            _pair(study, person, pair_id)
        else:
            note("There is no pair in this list.", LISTS.get(name, ""))
    figures.offer_refresh(corner)


def _open(pair_id: int | str | None, position: int = 0) -> None:
    remember("pair", pair_id)
    st.session_state["position"] = position


def _choose(study: Study, ids: list[int], name: str, origin: str) -> int:
    """The pair on show stays whatever others do. The next comes when one takes it off the list oneself."""
    acted, position = st.session_state.pop("acted", False), st.session_state.get("position", 0)
    if not (current := recall("pair", 0)) or (acted and current not in ids):
        _open(ids[min(position, len(ids) - 1)] if ids else None)
        current = recall("pair", 0)
    if current in ids:
        st.session_state["position"] = ids.index(current)
    aside(f"{counted(len(ids), 'pair')}. {LISTS[name]}")
    place = st.container()
    page = one_page(ids, PAIRS_A_PAGE, f"page-{name}-{origin}", ids.index(current) if current in ids else 0)
    shown = list(map(study.review_pair, page))
    options = [(each.pair, f"{each.pair}: {each.motion}", _about(each, name, origin)) for each in shown]
    with place:
        if clicked := picked(choices(options, current), "pairs"):
            _open(clicked, position)
            st.rerun()
    return current


def _about(review: PairReview, name: str, origin: str) -> str:
    """A row's reason for being in its list, and its latest note."""
    why, notes = tally(review.votes(origin)), [answer.note for answer in review.answers if answer.note]
    skips = [answer for answer in review.answers if answer.kind == "skip"]
    if name == "Retired":
        why, notes = "Retired", [part.retirement for part in (review.a, review.b, review) if part.retirement]
    elif skips and (name == "Skipped" or not review.votes(origin)):
        why = f"Skipped: {skips[-1].words}"
    elif name in ("Settled", "Gold"):
        why = f"{review.ruling.words}, by {review.ruling.name}" if review.ruling else "No ruling that counts"
    return "\n".join([why, *(f"\u201c{text}\u201d" for text in notes[-1:])])


def _pair(study: Study, person: Person, pair_id: int) -> None:
    try:
        review = study.review_pair(pair_id)
    except HumanScoreError as error:
        note(str(error))
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        about = f"{review.family}, {stretch(review.start_frame, review.end_frame)}" + ", gold" * review.gold
        title = tag("b", f"Pair {pair_id}: {review.motion}")
        st.html(tag("div", title, f" \N{MIDDLE DOT} {about}", data_pair=pair_id))
        named = st.toggle(
            "Show trackers", help="Names can sway a ruling.", **kept("trackers", False, link=False)
        )
        _handled_button(study, review)
        _retire_menu(study, review)
    pair_video(study.workspace, review, (review.a.tracker, review.b.tracker) if named else ("Left", "Right"))
    if not _retirements(study, review):
        if person.excluded:
            note("You are excluded, so a ruling of yours would not count. Change that on the People page.")
        else:
            _rule(study, person, review)
    answers_table(review.answers)


def _acting(done: str, action: Callable[..., Any], *arguments: Any, **keywords: Any) -> Callable[[], None]:
    def act() -> None:
        action(*arguments, **keywords)
        st.session_state["acted"] = True

    return doing(done, act)


def _handled_button(study: Study, review: PairReview) -> None:
    undo = review.handled and st.session_state["listed"][0] in ("Handled", ANY)
    done = f"Pair {review.pair} is {'back in its lists' if undo else 'marked as handled'}."
    st.button(
        "Mark as not handled" if undo else "Mark as handled",
        f"handled-{review.pair}-{undo}",
        on_click=_acting(done, study.mark_handled, review.pair, until=review.read_at, undo=undo),
    )


def _parts(review: PairReview) -> list[tuple[str, str | None, dict[str, int]]]:
    """What can be retired here: its name, its retirement, and the keyword that means it."""
    return [
        ("this pair", review.retirement, {"pair": review.pair}),
        ("the left rollout", review.a.retirement, {"rollout": review.a.rollout}),
        ("the right rollout", review.b.retirement, {"rollout": review.b.rollout}),
    ]


def _retire_menu(study: Study, review: PairReview) -> None:
    def retire(**what: Any) -> None:
        study.retire(reason=st.session_state[f"reason-{review.pair}"], **what)

    # A new key closes it. Opening it starts no rerun, which a quick click in it could run into.
    menu = st.popover("Retire", key=f"menu-{review.pair}-{[part[1] is None for part in _parts(review)]}")
    with menu, st.form(f"retire-{review.pair}", border=False, enter_to_submit=False, width=300):
        aside("It leaves queues, training, rankings and exports until it is brought back. Labels are kept.")
        aside(RETIRED_ROLLOUT)
        st.text_input("Reason", max_chars=MAX_REASON, key=f"reason-{review.pair}", placeholder="Optional")
        for name, retirement, what in _parts(review):
            action = _acting(f"{name.capitalize()} is retired.", retire, **what)
            st.form_submit_button(
                f"Retire {name}", on_click=action, disabled=retirement is not None, width="stretch"
            )


def _retirements(study: Study, review: PairReview) -> bool:
    retired = [part for part in _parts(review) if part[1] is not None]
    for name, reason, what in retired:
        with st.container(horizontal=True, vertical_alignment="center"):
            note(f"{name.capitalize()} is retired{f': {reason}' if reason else '.'}", tone="warning")
            action = _acting(f"{name.capitalize()} is back.", study.retire, undo=True, **what)
            st.button("Bring back", f"back-{review.pair}-{name}", on_click=action)
    return bool(retired)


def _rule(study: Study, person: Person, review: PairReview) -> None:
    """The form keeps what was typed when someone else rules first, and the buttons know what was on show."""
    pair, ruling, state = review.pair, review.ruling, st.session_state
    verdict, remark, gold, gold_seen = (f"{name}-{pair}" for name in ("verdict", "note", "gold", "gold-seen"))
    if verdict not in state:
        state[verdict] = ruling.verdict if ruling and ruling.verdict in _RULINGS else None
        state[remark] = ruling.note if ruling else ""
        state[gold] = state[gold_seen] = review.gold

    def settle() -> None:
        if not state[verdict]:
            raise HumanScoreError("Choose Left, Right, Both good or Both bad first.")
        wanted, seen = (
            None if state[gold] == state[gold_seen] else state[gold],
            (ruling and ruling.id) or False,
        )
        study.settle(pair, state[verdict], by=person.name, note=state[remark], gold=wanted, replace=seen)
        del state[verdict]

    def withdraw() -> None:
        study.unsettle(pair, ruling=ruling.id if ruling else None)
        del state[verdict]

    with st.form(f"ruling-{pair}", border=False), st.container(horizontal=True, vertical_alignment="center"):
        st.segmented_control(
            "Ruling",
            _RULINGS,
            format_func=VERDICT_WORDS.__getitem__,
            key=verdict,
            label_visibility="collapsed",
        )
        st.text_input(
            "Note",
            max_chars=MAX_NOTE,
            key=remark,
            placeholder="Note (optional)",
            label_visibility="collapsed",
        )
        st.checkbox("Gold", key=gold, help="Check annotators against this ruling.")
        label = "Settle" if not ruling else "Save" if ruling.name == person.name else "Replace their ruling"
        key = f"{pair}-{ruling and ruling.id}"
        st.form_submit_button(
            label, key=f"settle-{key}", type="primary", on_click=_acting(f"Pair {pair} is settled.", settle)
        )
        if ruling:
            action = _acting(f"Pair {pair} goes by its votes again.", withdraw)
            st.form_submit_button("Withdraw", key=f"withdraw-{key}", on_click=action)
