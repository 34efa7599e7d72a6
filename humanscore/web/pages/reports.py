"""The training page's views of finished models: validation, mistakes, ablations and a comparison."""

from collections.abc import Mapping

import streamlit as st

from db.workspace import Workspace
from humanscore.results import charts
from humanscore.results.interval_chart import Estimate
from humanscore.results.rates import Rate
from humanscore.results.report import Report, TrackerPair
from humanscore.study.reports import load_ablation, load_report
from humanscore.study.study import Study
from humanscore.web.widgets import plots
from humanscore.web.widgets.markup import (
    MISSING,
    Html,
    aside,
    choices,
    duration,
    note,
    number,
    one_page,
    picked,
    span,
    table,
    tag,
    tiles,
)
from humanscore.web.widgets.runs import follow, is_running, launch, show_end
from humanscore.web.widgets.videos import pair_video, stretch
from rollouts.utils.wording import counted, origin_note

MODELS_COMPARED = 5
TRACKER_PAIRS_A_PAGE = 15
_AXIS = "Align rate, with 95 % interval"


def validation(workspace: Workspace, report: Report) -> None:
    """Align rates beside baselines and annotators, by family and tracker pair, and the calibration."""
    note(*report.notes, tone="warning")
    note(tag("b", report.verdict))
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
    sides = ", ".join(f"{count:,} {side}" for side, count in report.labelled_pairs.items())
    aside(
        f"Labelled pairs: {sides}. Trained in {duration(report.seconds)}. "
        f"It reads {', '.join(report.signals)}."
    )


def mistakes(workspace: Workspace, report: Report) -> None:
    """The test pairs that the model got wrong with most confidence, beside their videos."""
    note(*report.notes, tone="warning")
    if not (found := report.mistakes):
        note(f"The model got none of {counted(report.pairs, 'strict test pair')} wrong.")
        return
    key = f"mistake-{report.model}"
    current = st.session_state.get(key, 0)
    left, right = st.columns([1, 3], gap="medium")
    with left:
        options = [(i, row.motion, f"{row.confidence:.0%} sure, {row.family}") for i, row in enumerate(found)]
        if clicked := picked(choices(options, current), "mistakes"):
            st.session_state[key] = int(clicked)
            st.rerun()
    with right:
        row = found[current]
        label = f"preferred by the {report.label_origin} labels"
        captions = [
            f"{getattr(row, f'tracker_{s}')}: {label if s == row.label else 'preferred by the model'}"
            for s in "ab"
        ]
        pair_video(workspace, Study(workspace).review_pair(row.pair_id), captions)
        aside(
            f"Pair {row.pair_id}: {row.motion}, {stretch(row.start_frame, row.end_frame)}. "
            "Correcting only the test labels that a model disputes would flatter its next report."
        )


def ablations(workspace: Workspace, report: Report) -> None:
    """The paper's studies of this model, and the button that runs them."""
    found = load_ablation(workspace, report.model)
    note(*filter(None, [origin_note((found or report).label_origin)]), tone="warning")
    with st.container(horizontal=True, vertical_alignment="center"):
        aside("Which signals, and how many seconds of context, the align rate depends on.")
        retrain = st.checkbox("Also train with the future reference", True)
        if st.button(
            "Run ablations",
            type="secondary" if found else "primary",
            disabled=is_running(workspace, "ablate"),
        ):
            launch(workspace, ["ablate", f"--model={report.model}", *["--no-retrain"] * (not retrain)])
    if run := follow(workspace, ["ablate", f"--model={report.model}"], "The ablation"):
        show_end(run, "The ablation")
    if found:
        left, right = st.columns(2)
        for panel in charts.ablation_chart(found).vconcat:
            with left.container(border=True):
                plots.altair(panel)
        rows = [
            [
                f"{row.study}: {row.name}",
                f"{row.align_rate:.3f}",
                number(row.lead, "+.3f"),
                span(row.lead_interval),
            ]
            for row in found.rows
        ]
        right.html(table(["Variant", "Align rate", "Change", "95 % interval of the change"], rows))


def compare(workspace: Workspace, names: list[str]) -> None:
    """Several models' reports side by side."""
    chosen = st.multiselect("Models", names, names[:MODELS_COMPARED], max_selections=4 * MODELS_COMPARED)
    if not (found := [load_report(workspace, name) for name in chosen]):
        return
    if len({(report.label_origin, report.pairs, *report.split["test"]) for report in found}) > 1:
        note(
            "These models were tested on different labels, so their rates do not compare exactly.",
            tone="warning",
        )
    families = list(dict.fromkeys(name for report in found for name in report.families))
    rows = [
        [
            report.model + " (stale)" * report.stale,
            report.label_origin,
            f"{sum(report.labelled_pairs.values()):,}",
            *(_rate(report.families.get(name)) for name in families),
            _rate(report),
            _rate(report.baselines.get("logistic")),
        ]
        for report in found
    ]
    st.html(
        table(["Model", "Labels", "Labelled pairs", *families, "Mean", "Logistic baseline"], rows, names=2)
    )
    points = [Estimate(f"{r.label_origin}: {r.model}", r.align_rate, r.interval) for r in found]
    plots.estimates(points, _AXIS)


def _headlines(report: Report) -> None:
    rival, best = max(report.baselines.items(), key=lambda item: item[1].align_rate or 0)
    ceiling = report.agreement
    judges = "annotators" if report.label_origin == "human" else f"{report.label_origin} judges"
    tiles(
        ("Align rate, mean of families", f"{report.align_rate:.3f}", span(report.interval)),
        (
            f"Pooled over {counted(report.pairs, 'test pair')}",
            f"{report.pooled:.3f}",
            span(report.pooled_interval),
        ),
        (f"Best baseline: {rival}", f"{best.align_rate:.3f}", span(best.interval)),
        (
            f"Ceiling: {judges} with each other",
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
