"""Charts of reports, ablations and timelines, for the commands and the pages. Nothing here imports torch."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import wrap
from typing import Any

import altair as alt

from humanscore.results.ablation import Ablation
from humanscore.results.audit import KIND_BAR, Audit
from humanscore.results.colours import OTHER, OURS, WARNING
from humanscore.results.interval_chart import Estimate, interval_chart
from humanscore.results.rates import Rate
from humanscore.results.report import Report
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError

PLOT_SUFFIXES = (".svg", ".png", ".pdf", ".html")


def report_chart(report: Report) -> Any:
    """The baselines, the calibration and the course of training, above the learning curve and the audit."""
    first = (
        baseline_chart(report),
        calibration_chart(report),
        history_chart(report.history, report.label_origin),
    )
    second = [learning_chart(report)] if report.learning_curve else []
    second += [audit_chart(report.audit)] if report.audit and report.audit.pairs else []
    panels = alt.concat(*first, *second, columns=3, spacing=40, title=_caption(report.notes))
    return panels.resolve_scale(color="independent", size="independent")


def baseline_chart(report: Report) -> Any:
    """HumanScore, each baseline and the annotators: align rates with their intervals."""
    judges = "annotators" if report.label_origin == "human" else f"{report.label_origin} judges"
    rates = {"HumanScore": report, **report.baselines, judges: report.agreement}
    rows = [(name, rate) for name, rate in rates.items() if rate and rate.pairs]
    rows.sort(key=lambda row: -(row[1].align_rate or 0))
    return _rates(rows, "HumanScore").properties(
        title=_title("Align rate on test pairs", report.label_origin)
    )


def calibration_chart(report: Report) -> Any:
    """How often the model is right against how sure it is. A calibrated model follows the diagonal."""
    lowest = min([0.4, *(band.align_rate for band in report.calibration)])
    x = alt.X(
        "confidence:Q", title="Confidence", scale=alt.Scale(domain=[0.5, 1]), axis=alt.Axis(tickCount=5)
    )
    y = alt.Y("align_rate:Q", title="Share right", scale=alt.Scale(domain=[lowest, 1]))
    ideal = _chart([{"confidence": value, "align_rate": value} for value in (0.5, 1)])
    bands = _chart([vars(band) for band in report.calibration]).encode(x, y)
    points = bands.mark_circle(color=OURS, opacity=1).encode(
        size=alt.Size(
            "pairs:Q",
            title="Pairs",
            scale=alt.Scale(zero=False, range=[30, 400]),
            legend=alt.Legend(tickCount=3, orient="bottom"),
        ),
        tooltip=[
            alt.Tooltip("confidence:Q", format=".2f"),
            alt.Tooltip("align_rate:Q", format=".2f"),
            "pairs:Q",
        ],
    )
    diagonal = ideal.mark_line(color=OTHER, strokeDash=[4, 4]).encode(x, y)
    return alt.layer(diagonal, bands.mark_line(color=OURS), points).properties(
        title=_title("Calibration", report.label_origin)
    )


def history_chart(history: list[dict[str, Any]], label_origin: str) -> Any:
    """Train and validation loss by epoch, from a report or from `training_progress`."""
    rows = [
        {"epoch": entry["epoch"], "split": split, "loss": entry[f"{split}_loss"]}
        for entry in history
        for split in ("train", "validation")
    ]
    colours = alt.Scale(domain=["train", "validation"], range=[OTHER, OURS])
    kept = _chart([entry for entry in history if entry["best"]][-1:])
    rule = kept.mark_rule(color=OURS, strokeDash=[4, 4]).encode(alt.X("epoch:Q", title="Epoch"))
    lines = _chart(rows).mark_line(point=True)
    lines = lines.encode(
        alt.X("epoch:Q", title="Epoch", axis=alt.Axis(format="d", tickMinStep=1)),
        alt.Y("loss:Q", title="Loss"),
        alt.Color("split:N", title=None, scale=colours, legend=alt.Legend(orient="top")),
        tooltip=["epoch:Q", "split:N", alt.Tooltip("loss:Q", format=".3f")],
    )
    return alt.layer(lines, rule).properties(title=_title("Training; the dashed epoch is kept", label_origin))


def learning_chart(report: Report) -> Any:
    """The align rate as the train pairs double. A curve that still rises asks for more labels."""
    rows = [
        vars(point) | dict(zip(("low", "high"), point.interval or (), strict=False))
        for point in report.learning_curve
    ]
    ticks = alt.Axis(values=[row["pairs"] for row in rows], format=",d")
    base = _chart(rows).encode(
        alt.X("pairs:Q", title="Train pairs", scale=alt.Scale(type="log", nice=False, padding=12), axis=ticks)
    )
    y: dict[str, Any] = {"title": "Align rate, with 95 % interval", "scale": alt.Scale(zero=False)}
    band = base.mark_area(color=OURS, opacity=0.15).encode(alt.Y("low:Q", **y), alt.Y2("high"))
    line = base.mark_line(color=OURS, point={"color": OURS}).encode(
        alt.Y("align_rate:Q", **y), tooltip=["pairs:Q", alt.Tooltip("align_rate:Q", format=".3f")]
    )
    return alt.layer(band, line).properties(title=_title(report.curve_title, report.label_origin))


def audit_chart(audit: Audit) -> Any:
    """How often the honest rollout wins against each kind of copy."""
    points = [
        Estimate(row.name, row.win_rate, row.interval, WARNING if row.name in audit.fooled_by else OURS)
        for row in audit.kinds
    ]
    chart = interval_chart(points, "Share won by the honest rollout, with 95 % interval", line=KIND_BAR)
    return chart.properties(title=alt.Title("Spoiled copies", anchor="start"), height=alt.Step(20))


def ablation_chart(ablation: Ablation) -> Any:
    """One panel for each study that `ablate` ran, on a common axis."""
    studies = {
        "signals": ("Signals zeroed after training", "all signals"),
        "context": ("Seconds of each window shown", "5 s"),
        "training": ("Trained with the future reference", "present reference"),
    }
    panels = [
        _rates(rows, unchanged).properties(title=_title(title, ablation.label_origin))
        for study, (title, unchanged) in studies.items()
        if (rows := [(row.name, row) for row in ablation.rows if row.study == study])
    ]
    return alt.vconcat(*panels, title=_caption(ablation.notes)).resolve_scale(x="shared")


def timeline_chart(timeline: dict[str, Any]) -> Any:
    """The score of each second of a rollout, with its costliest moments shaded."""
    moments = [moment | {"time": (moment["start"] + moment["end"]) / 2} for moment in timeline["moments"]]
    scale = alt.Scale(domain=[0, moments[-1]["end"]], nice=False)
    shades = _chart(timeline["worst"]).mark_rect(color=WARNING, opacity=0.15)
    line = _chart(moments).mark_line(color=OURS, point=len(moments) < 200)
    return alt.layer(
        shades.encode(alt.X("start:Q", title="Time (s)", scale=scale), alt.X2("end")),
        line.encode(
            alt.X("time:Q", title="Time (s)", scale=scale),
            alt.Y("humanscore:Q", title="HumanScore", scale=alt.Scale(domain=[0, 100])),
            tooltip=["start:Q", "end:Q", alt.Tooltip("humanscore:Q", format=".1f"), "recorded:N"],
        ),
    ).properties(
        title=_title("Each second scored alone; the worst are shaded", timeline["label_origin"]),
        width=640,
        height=180,
    )


def check_plot_path(path: Path) -> None:
    """Refuse a kind of file that `save_chart` cannot write, before any long work."""
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise HumanScoreError(f"{path}: a plot's name must end in one of {', '.join(PLOT_SUFFIXES)}.")


def save_chart(chart: Any, path: Path) -> None:
    """Write a chart as the suffix says. It needs no browser and no network."""
    check_plot_path(path)
    kind = path.suffix.lower()[1:]
    with atomic_path(path) as partial:
        chart.save(partial, format=kind, **({"inline": True} if kind == "html" else {"scale_factor": 2}))


def _rates(rows: Sequence[tuple[str, Rate]], marked: str) -> Any:
    points = [
        Estimate(name, rate.align_rate, rate.interval, OURS if name == marked else OTHER)
        for name, rate in rows
    ]
    return interval_chart(points, "Align rate, with 95 % interval")


def _chart(rows: list[dict[str, Any]]) -> alt.Chart:
    return alt.Chart(alt.InlineData(values=rows))


def _caption(notes: Sequence[str]) -> alt.Title:
    """A picture travels without its report, so it carries the notes on how far to trust the model."""
    lines = [line for note in notes for line in wrap(note, 100)]
    return alt.Title(lines or "", orient="bottom", anchor="start", fontWeight="normal", offset=16)


def _title(text: str, label_origin: str) -> alt.Title:
    return alt.Title(text, subtitle=f"{label_origin} labels", anchor="start")
