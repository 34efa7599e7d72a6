"""What people said of a pair, by the sides of its video."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st

from humanscore.study.labelling.review import VERDICT_WORDS, Answer
from humanscore.web.widgets.markup import table


def tally(votes: Sequence[Answer]) -> str:
    """`Left 2, Both bad 1`."""
    counts = Counter(vote.words for vote in votes)
    return ", ".join(f"{word} {counts[word]}" for word in VERDICT_WORDS.values() if counts[word]) or "No vote"


def answers_table(answers: Sequence[Answer]) -> None:
    """A row for each vote, skip and ruling."""
    rows = [
        [
            answer.name + " (excluded)" * answer.excluded,
            "Skip" if answer.kind == "skip" else f"{answer.origin} {answer.kind}".capitalize(),
            answer.words,
            answer.note and answer.note + " (written with the sides the other way round)" * answer.swapped,
            "" if answer.seconds is None else f"{answer.seconds:.1f} s",
        ]
        for answer in answers
    ]
    if rows:
        st.html(table(["Who", "Kind", "Answer, by the sides above", "Note", "Time"], rows, names=4))
