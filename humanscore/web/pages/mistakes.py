"""The training page's view of the test pairs that a model got wrong, and why it may have."""

from typing import Any

import streamlit as st

from humanscore.results.report import Mistake, Report
from humanscore.study.labelling.review import VERDICT_WORDS, PairReview
from humanscore.study.models.mistakes import explain_pairs
from humanscore.study.study import Study
from humanscore.web.widgets import plots
from humanscore.web.widgets.answers import answers_table, tally
from humanscore.web.widgets.markup import Html, aside, choices, note, number, picked, table, tag
from humanscore.web.widgets.memory import recall, remember
from humanscore.web.widgets.origins import SELECTIONS
from humanscore.web.widgets.runs import result_of
from humanscore.web.widgets.videos import pair_video, stretch
from rollouts.metric_table import METRICS
from rollouts.utils.wording import counted


def mistakes(study: Study, report: Report) -> None:
    """Those with a clear label come first, and among them those of which the model was surest."""
    note(*report.notes, tone="warning")
    if not (found := {row.pair_id: row for row in report.mistakes}):
        note(f"The model got none of {counted(report.pairs, 'strict test pair')} wrong.")
        return
    reviews = {pair: study.review_pair(pair) for pair in found}
    support = {pair: reviews[pair].support(row.label, report.labels) for pair, row in found.items()}
    order = sorted(found, key=lambda pair: not support[pair].clear)
    current = chosen if (chosen := recall("pair", order[0])) in found else order[0]
    left, right = st.columns([1, 3], gap="medium")
    with left:
        options = [
            (
                pair,
                f"{pair}: {found[pair].motion}",
                f"{support[pair].words}\nModel {found[pair].confidence:.0%} sure",
            )
            for pair in order
        ]
        if clicked := picked(choices(options, current), "mistakes"):
            remember("pair", clicked)
            st.rerun()
    with right:
        row, review = found[current], reviews[current]
        _header(row, review, report.labels)
        captions = [
            f"{getattr(review, each).tracker}: preferred by the "
            + (SELECTIONS[report.labels].lower() if each == row.label else "model")
            for each in "ab"
        ]
        pair_video(study.workspace, review, captions)
        if explained := result_of(
            study.workspace, "Scoring these pairs", explain_pairs, report.model, list(found)
        ):
            _explanation(explained[list(found).index(current)], review, report.label_origin)
        answers_table(review.answers)
        aside("Correcting only the test labels that a model disputes would flatter its next report.")


def _header(row: Mistake, review: PairReview, origin: str) -> None:
    about = f" \N{MIDDLE DOT} {row.family}, {stretch(row.start_frame, row.end_frame)} \N{MIDDLE DOT} "
    link = tag("a", "Open in Review", href=f"/review?list=Any+pair&pair={row.pair_id}")
    st.html(tag("div", tag("b", f"Pair {row.pair_id}: {row.motion}"), about, link, data_pair=row.pair_id))
    support = review.support(row.label, origin)
    said = f"{support.words}: {tally(review.votes(origin))}. The label was {VERDICT_WORDS[row.label]}."
    note(
        said if support.clear else f"{said} This is not a clear error.",
        tone="error" if support.clear else "info",
    )


def _explanation(found: dict[str, Any], review: PairReview, origin: str) -> None:
    names = [f"Left: {review.a.tracker}", f"Right: {review.b.tracker}"]
    left, right = st.columns(2)
    with left.card("Scores and diagnostics", caption="The better of each is bold"):
        rows = [
            ["HumanScore", *_both(found["scores"], ".1f", 1)],
            ["Recorded", *_both(found["coverage"], ".0%", 1)],
        ]
        for name, values in found["diagnostics"].items():
            metric = METRICS[name]
            rows.append([metric.heading, *_both(values, f",.{metric.digits}f", metric.direction)])
        st.html(table(["", *names], rows))
    with right.card("Which faults cost most", caption="Points gained with no more of it than the other has"):
        if faults := found["faults"]:
            st.html(
                table(["", *names], ([name, *(f"{c:z.1f}" for c in costs)] for name, costs in faults.items()))
            )
        else:
            aside("Faults are named for the fast preset, where both rollouts have recorded frames.")
    with st.card("Each second scored alone", caption=f"HumanScore, from {origin} labels"):
        plots.timelines(dict(zip(names, found["timelines"], strict=True)), review.start_frame)


def _both(values: list[float | None], form: str, direction: int) -> list[Html]:
    """Two figures, with the better in bold. `direction` is +1 where more is better."""
    texts, (a, b) = [number(value, form) for value in values], values
    better = None if a is None or b is None or texts[0] == texts[1] else int(direction * (b - a) > 0)
    return [tag("b" if place == better else "span", text) for place, text in enumerate(texts)]
