"""Reports and ablations as the terminal shows them."""

from typing import Any

from humanscore.cli.output import print_table
from humanscore.results.terminal import say
from rollouts.utils.wording import counted, origin_note

MISTAKES_SHOWN = 5


def print_report(report: dict[str, Any]) -> None:
    """A model's validation."""
    sides = ", ".join(f"{count:,} {side}" for side, count in report["labelled_pairs"].items())
    say(f"Model {report['model']}, trained on {report['label_origin']} labels. Labelled pairs: {sides}.")
    say(f"It reads {', '.join(report['signals'])}.\n")
    families = [[name, *_figures(rates)] for name, rates in report["families"].items()]
    pooled = report | {"align_rate": report["pooled"], "interval": report["pooled_interval"]}
    print_table(
        ["Family", "Align rate", "95 % interval", "Pairs", "Motions"],
        [*families, ["Mean of families", *_figures(report)], ["Pooled", *_figures(pooled)]],
        "HumanScore on the strict test pairs",
    )
    if report["pairs"]:
        _print_rivals(report)
        _print_details(report)
    for line in (report["verdict"], *report["notes"]):
        say(line)


def print_ablation(ablation: dict[str, Any]) -> None:
    """What `ablate` found."""
    rows = [
        [f"{row['study']}: {row['name']}", _rate(row["align_rate"]), _span(row["interval"]), _lead(row)]
        for row in ablation["rows"]
    ]
    title = f"{ablation['model']} on {counted(ablation['pairs'], 'strict test pair')}"
    print_table(["Variant", "Align rate", "95 % interval", "Change"], rows, title)
    if note := origin_note(ablation["label_origin"]):
        say(note)


def _print_rivals(report: dict[str, Any]) -> None:
    present = [name for name, rates in report["families"].items() if rates["pairs"]]
    rivals = sorted(report["baselines"].items(), key=lambda item: -item[1]["align_rate"])
    rows = [
        [
            name,
            *(_rate(rates["families"][family]["align_rate"]) for family in present),
            _rate(rates["align_rate"]),
            _lead(rates),
        ]
        for name, rates in [("HumanScore", report), *rivals]
    ]
    print_table(["Score", *present, "Mean", "HumanScore's lead"], rows, "Baselines on the same pairs")
    if agreement := report["agreement"]:
        judge = "annotator" if report["label_origin"] == "human" else f"{report['label_origin']} judge"
        say(
            f"Ceiling: one {judge} agrees with the others at {_rate(agreement['align_rate'])} "
            f"({_span(agreement['interval'])}), on {counted(agreement['pairs'], 'test pair')} "
            "with several strict votes.\n"
        )
    else:
        say("Ceiling: unknown, because no test pair has strict votes from two annotators.\n")


def _print_details(report: dict[str, Any]) -> None:
    rows = [[" / ".join(row["trackers"]), *_figures(row)] for row in report["tracker_pairs"]]
    print_table(["Trackers", "Align rate", "95 % interval", "Pairs"], rows, "By tracker pair")
    rows = [
        [_rate(band["confidence"]), _rate(band["align_rate"]), f"{band['pairs']:,}"]
        for band in report["calibration"]
    ]
    print_table(["Confidence", "Share right", "Pairs"], rows, "Calibration")
    rows = [
        [
            f"{row['motion']} {row['start_frame']}-{row['end_frame']}",
            row[f"tracker_{row['label']}"],
            row["tracker_b" if row["label"] == "a" else "tracker_a"],
            _rate(row["confidence"]),
            str(row["pair_id"]),
        ]
        for row in report["mistakes"][:MISTAKES_SHOWN]
    ]
    if rows:
        header = ["Motion and frames", "Label prefers", "Model prefers", "Confidence", "Pair"]
        print_table(header, rows, "Most confident mistakes (watch one: humanscore render --pair PAIR)")


def _figures(rates: dict[str, Any]) -> list[str]:
    sizes = [f"{rates[key]:,}" for key in ("pairs", "motions") if key in rates]
    return [_rate(rates["align_rate"]), _span(rates["interval"]), *sizes]


def _rate(value: float | None) -> str:
    return "missing" if value is None else f"{value:.3f}"


def _span(interval: list[float] | None) -> str:
    return f"{interval[0]:.2f} to {interval[1]:.2f}" if interval else ""


def _lead(rates: dict[str, Any]) -> str:
    if "lead" not in rates:
        return ""
    low, high = rates["lead_interval"]
    return f"{rates['lead']:+.3f} ({low:+.2f} to {high:+.2f})"
