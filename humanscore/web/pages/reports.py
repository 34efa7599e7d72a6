"""The training page's views of finished models: validation, ablations and a comparison."""

from collections.abc import Mapping

import streamlit as st

from humanscore.results import charts
from humanscore.results.interval_chart import Estimate
from humanscore.results.rates import Rate
from humanscore.results.report import Report, TrackerPair
from humanscore.study.models.listing import differences
from humanscore.study.models.reports import load_ablation
from humanscore.study.study import Study
from humanscore.web.pages.audit import show_verdict
from humanscore.web.widgets import plots
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.markup import (
    MISSING,
    Html,
    aside,
    duration,
    note,
    number,
    one_page,
    span,
    table,
    tag,
    tiles,
)
from humanscore.web.widgets.memory import kept
from humanscore.web.widgets.runs import follow, is_running, launch, show_end
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted

MODELS_COMPARED = 5
TRACKER_PAIRS_A_PAGE, ANNOTATORS_A_PAGE = 15, 8
_JUDGES = {"human": "annotators", "scripted": "scripted judges", "all": "annotators and scripted judges"}
_AXIS = "Align rate, with 95 % interval"


def validation(report: Report) -> None:
    """Align rates beside baselines and annotators, by family and tracker pair, and the calibration."""
    note(*report.notes, tone="warning")
    note(tag("b", report.verdict))
    if report.audit:
        show_verdict(report.audit)
    if not report.pairs:
        return
    _headlines(report)
    left, right = st.columns(2)
    with left.container(border=True, height="stretch"):
        plots.altair(charts.baseline_chart(report))
    with right.card("Baselines on the same pairs"):
        _baselines(report)
    left, right = st.columns(2)
    with left.card("By family"):
        _rates(report.families, "Family")
    with right.card("By tracker pair"):
        place = st.container()
        shown = one_page(report.tracker_pairs, TRACKER_PAIRS_A_PAGE, "tracker-pairs")
        with place:
            _rates({" / ".join(row.trackers): row for row in shown}, "Trackers")
    panels = charts.calibration_chart(report), charts.history_chart(report.history, report.label_origin)
    for column, chart in zip(st.columns(2), panels, strict=True):
        with column.container(border=True):
            plots.altair(chart, 380)
    _learning(report)
    sizes = ", ".join(f"{count:,} {split}" for split, count in report.labelled_pairs.items())
    made = f"Trained in {duration(report.seconds)}" + f", going on from {report.parent}" * bool(report.parent)
    aside(f"Labelled pairs: {sizes}. {made}. It reads {', '.join(report.signals)}.")


def _learning(report: Report) -> None:
    left, right = st.columns(2)
    if report.learning_curve or report.needed:
        with left.container(border=True, height="stretch"):
            if report.learning_curve:
                plots.altair(charts.learning_chart(report), 340)
            note(*[str(report.needed)] * bool(report.needed))
    if len(report.annotators) > 1:
        with right.card("How much each annotator counted", caption="The least reliable first"):
            place = st.container()
            shown = one_page(report.annotators, ANNOTATORS_A_PAGE, "weights")
            rows = [[each.name, f"{each.votes:,}", f"{each.weight:.2f}"] for each in shown]
            place.html(table(["Name", "Votes in training", "Weight"], rows))


def ablations(study: Study, report: Report) -> None:
    """The paper's studies of this model, and the button that runs them."""
    found, command = load_ablation(study.workspace, report.model), ["ablate", f"--model={report.model}"]
    note(*(found or report).notes, tone="warning")
    with st.container(horizontal=True, vertical_alignment="center"):
        aside("Which signals, and how many seconds of context, the align rate depends on.")
        retrain = st.checkbox("Also train with the future reference", **kept("retrain", True, link=False))
        st.button(
            "Run ablations",
            f"ablate-{report.model}",
            type="secondary" if found else "primary",
            disabled=is_running(study.workspace, "ablate"),
            on_click=doing("", launch, study.workspace, [*command, *["--no-retrain"] * (not retrain)]),
        )
    if run := follow(study.workspace, command, "The ablation"):
        show_end(run, "The ablation")
    if not found:
        aside("This model has not been ablated.")
        return
    panels = charts.ablation_chart(found).vconcat
    for column, panel in zip(st.columns(len(panels)), panels, strict=True):
        with column.container(border=True, height="stretch"):
            plots.altair(panel)
    families = list(found.rows[0].by_family())
    rows = [
        [
            f"{row.study}: {row.name}",
            *(_rate(row.families.get(name)) for name in families),
            _rate(row),
            tag("span", number(row.lead, "+.3f"), tag("small", span(row.lead_interval))),
        ]
        for row in found.rows
    ]
    st.html(table(["Variant", *families, "Mean", "Change"], rows))
    aside("Align rates, over their 95 % intervals.")


def compare(study: Study, titles: Mapping[str, str]) -> None:
    """Several models' align rates side by side, and what differs in how they were made."""
    latest = list(titles)[:MODELS_COMPARED]
    chosen = st.multiselect(
        "Models", titles, format_func=titles.__getitem__, **kept("compare", latest, titles)
    )
    found = []
    for name in chosen:
        try:
            found.append(study.report(name))
        except HumanScoreError as error:
            note(str(error), tone="error")
    if not found:
        return
    if len({(report.labels, report.pairs, *report.split["test"]) for report in found}) > 1:
        note(
            "These models were tested on different labels, so their rates do not compare exactly.",
            tone="warning",
        )
    shared = [text for text in found[0].notes if all(text in report.notes for report in found)]
    note(*shared, tone="warning")
    names = [titles[report.model] for report in found]
    families = list(dict.fromkeys(name for report in found for name in report.families))
    rows = [
        [
            tag("span", name, *(tag("small", text) for text in report.notes if text not in shared)),
            *(_rate(report.families.get(family)) for family in families),
            _rate(report),
            _rate(report.baselines.get("logistic")),
        ]
        for name, report in zip(names, found, strict=True)
    ]
    st.html(table(["Model", *families, "Mean", "Logistic baseline"], rows))
    plots.estimates([Estimate(titles[r.model], r.align_rate, r.interval) for r in found], _AXIS)
    with st.card("How they differ"):
        if differing := differences(found):
            st.html(
                table(["", *names], ([name, *values] for name, values in differing.items()), len(names) + 1)
            )
        else:
            aside("They were made alike." if len(found) > 1 else "Choose two or more models.")


def _headlines(report: Report) -> None:
    rival, best = max(report.baselines.items(), key=lambda item: item[1].align_rate or 0)
    ceiling = report.agreement
    tiles(
        ("Align rate, mean of families", f"{report.align_rate:.3f}", span(report.interval)),
        (
            f"Pooled over {counted(report.pairs, 'test pair')}",
            f"{report.pooled:.3f}",
            span(report.pooled_interval),
        ),
        (f"Best baseline: {rival}", f"{best.align_rate:.3f}", span(best.interval)),
        (
            f"Ceiling: {_JUDGES[report.labels]} with each other",
            number(ceiling.align_rate if ceiling else None, ".3f"),
            f"{span(ceiling.interval)}, {counted(ceiling.pairs, 'pair')}"
            if ceiling
            else "needs two votes on a test pair",
        ),
    )


def _baselines(report: Report) -> None:
    rows = [
        [name, f"{rates.align_rate:.3f}", f"{rates.lead:+.3f}", span(rates.lead_interval)]
        for name, rates in sorted(report.baselines.items(), key=lambda item: -(item[1].align_rate or 0))
    ]
    st.html(table(["Baseline", "Align rate", "HumanScore's lead", "95 % interval of the lead"], rows))


def _rates(groups: Mapping[str, Rate | TrackerPair], kind: str) -> None:
    points = [Estimate(name, rates.align_rate, rates.interval) for name, rates in groups.items()]
    plots.estimates(points, _AXIS, line=0.5)
    rows = [
        [name, number(rates.align_rate, ".3f"), span(rates.interval), f"{rates.pairs:,}"]
        for name, rates in groups.items()
    ]
    st.html(table([kind, "Align rate", "95 % interval", "Pairs"], rows))


def _rate(rates: Rate | None) -> Html:
    if not rates or rates.align_rate is None:
        return Html(MISSING)
    return tag("span", f"{rates.align_rate:.3f}", tag("small", span(rates.interval)))
