"""The page on which a researcher watches pairs, settles them and makes gold pairs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import streamlit as st
from sqlalchemy import Row

from annotate.answers import MAX_NOTE, SKIP_REASONS
from annotate.people import Person
from annotate.progress import label_counts
from annotate.review import LISTS, listed_pairs, pair_labels, pair_skips
from annotate.rulings import set_gold, settle, unsettle
from db.label_tables import pairs
from db.pairs import pair_details, pairs_by_id
from db.workspace import Workspace
from humanscore.web.widgets.figures import Figures, changing
from humanscore.web.widgets.markup import aside, choices, heading, note, one_page, picked, table, tag
from humanscore.web.widgets.origins import choose_origin
from humanscore.web.widgets.videos import pair_video, stretch
from rollouts.utils.wording import counted

PAIRS_A_PAGE = 8
_ANY = "Any pair"
_RULINGS = {"a": "Left", "b": "Right", "both_good": "Both good", "both_bad": "Both bad"}
_ANSWERS = _RULINGS | {"similar": "Similar", "cannot_compare": "Cannot compare"}


def show(workspace: Workspace, person: Person) -> None:
    """Draw the page."""
    corner = heading("Review", "Settle disputes, choose gold pairs, and read skips and notes.")
    figures = Figures(workspace)
    origin = choose_origin(corner, figures.read(label_counts))
    left, right = st.columns([1, 3], gap="medium")
    pair_id: int | None
    with left:
        name = st.selectbox("List", [*LISTS, _ANY], key="list", label_visibility="collapsed")
        if name == _ANY:
            pair_id = st.number_input("Pair number", 1, 2**31 - 1)
        else:
            pair_id = _choose(workspace, figures.read(listed_pairs, name, origin), name, origin)
    with right:
        if pair_id is None:
            note("There is no pair in this list.", LISTS[name])
        else:
            _pair(workspace, person, pair_id)
    figures.offer_refresh(corner)


def _choose(workspace: Workspace, ids: list[int], name: str, origin: str) -> int | None:
    """The pair on show stays while votes reorder the list. When it leaves, the one in its place follows."""
    if not ids:
        return None
    key = f"{name}-{origin}"
    aside(f"{counted(len(ids), 'pair')}. {LISTS[name]}")
    place = st.container()
    shown = list(one_page(ids, PAIRS_A_PAGE, f"page-{key}"))
    current, position = st.session_state.get(key, (None, 0))
    if current not in ids:
        current = ids[min(position, len(ids) - 1)]
    st.session_state[key] = current, ids.index(current)
    with workspace.read() as connection:
        rows, labels = pairs_by_id(connection, shown), pair_labels(connection, shown)
    votes = [
        label for label in labels if label.kind == "vote" and label.origin == origin and not label.excluded
    ]
    options = [
        (row.pair_id, row.motion, _tally([vote for vote in votes if vote.pair_id == row.pair_id]))
        for row in rows
    ]
    with place:
        if clicked := picked(choices(options, current), "pairs"):
            st.session_state[key] = int(clicked), position
            st.rerun()
    return current


def _tally(votes: Sequence[Row[Any]]) -> str:
    counts = Counter(vote.verdict for vote in votes)
    return (
        ", ".join(f"{word} {counts[verdict]}" for verdict, word in _ANSWERS.items() if counts[verdict])
        or "No vote"
    )


def _pair(workspace: Workspace, person: Person, pair_id: int) -> None:
    with workspace.read() as connection:
        pair = connection.execute(pair_details().where(pairs.c.id == pair_id)).first()
        labels, skips = pair_labels(connection, [pair_id]), pair_skips(connection, pair_id)
    if pair is None:
        note(f"No pair has the number {pair_id}.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        about = f" \N{MIDDLE DOT} {pair.family}, {stretch(pair.start_frame, pair.end_frame)}, pair {pair_id}"
        st.html(tag("div", tag("b", pair.motion), about, ", gold" * pair.gold, data_pair=pair_id))
        named = st.toggle("Show trackers", key="named", help="Hidden at first, so that names sway no ruling.")
    pair_video(workspace, pair_id, pair.key, (pair.tracker_a, pair.tracker_b) if named else ("Left", "Right"))
    rulings = [label for label in labels if label.kind == "ruling" and not label.excluded]
    if person.excluded:
        note("You are excluded, so a ruling of yours would not count. Change that on the People page.")
    else:
        _rule(workspace, person, pair, rulings[-1] if rulings else None)
    _answers(labels, skips)


def _rule(workspace: Workspace, person: Person, pair: Row[Any], ruling: Row[Any] | None) -> None:
    """The form is keyed by its pair, so that a late click cannot settle the next one."""
    key = f"{pair.pair_id}-{ruling and ruling.id}-{pair.gold}"
    earlier = ruling.verdict if ruling and ruling.verdict in _RULINGS else None
    with st.form(f"ruling-{key}", border=False), st.container(horizontal=True, vertical_alignment="center"):
        verdict = st.segmented_control(
            "Ruling",
            _RULINGS,
            default=earlier,
            format_func=_RULINGS.__getitem__,
            key=f"verdict-{key}",
            label_visibility="collapsed",
        )
        remark = st.text_input(
            "Note",
            (ruling and ruling.note) or "",
            MAX_NOTE,
            f"note-{key}",
            placeholder="Note (optional)",
            label_visibility="collapsed",
        ).strip()
        gold = st.checkbox("Gold", pair.gold, f"gold-{key}", help="Check annotators against this ruling.")
        save = st.form_submit_button("Save" if ruling else "Settle", type="primary")
        withdraw = ruling and st.form_submit_button("Withdraw")
    if withdraw:
        with changing(workspace, f"Pair {pair.pair_id} goes by its votes again.") as connection:
            unsettle(connection, pair.pair_id)
    elif save and verdict:
        with changing(workspace, f"Pair {pair.pair_id} is settled.") as connection:
            if not ruling or (verdict, remark) != (ruling.verdict, ruling.note or ""):
                settle(connection, pair.pair_id, person.id, verdict, remark)
            set_gold(connection, pair.pair_id, gold)
    elif save:
        note("Choose Left, Right, Both good or Both bad first.", tone="warning")


def _answers(labels: Sequence[Row[Any]], skips: Sequence[Row[Any]]) -> None:
    def remark(text: str | None, swapped: bool) -> str:
        return f"{text}{' (written with the sides the other way round)' * swapped}" if text else ""

    rows = [
        [
            label.name + " (excluded)" * label.excluded,
            f"{label.origin} {label.kind}".capitalize(),
            _ANSWERS[label.verdict],
            remark(label.note, label.swapped),
            "" if label.seconds is None else f"{label.seconds:.1f} s",
        ]
        for label in labels
    ]
    rows += [
        [skip.name, "Skip", SKIP_REASONS[skip.skip_reason], remark(skip.skip_note, skip.swapped), ""]
        for skip in skips
    ]
    if rows:
        st.html(table(["Who", "Kind", "Answer, by the sides above", "Note", "Time"], rows, names=4))
