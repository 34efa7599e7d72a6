"""A model's validation. The fields have the names of `report --json`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from humanscore.results.audit import Audit
from humanscore.results.rates import Rates, lead_text, rate_text, span_text
from humanscore.results.result import Result, TextTable
from rollouts.utils.public import spelt
from rollouts.utils.wording import counted

_MISTAKES_SHOWN = 5
_DOUBTED = 0.8


@dataclass(frozen=True)
class TrackerPair:
    """The pooled align rate on the test pairs of two trackers."""

    trackers: list[str]
    align_rate: float
    interval: list[float] | None
    pairs: int


@dataclass(frozen=True)
class Band:
    """Test pairs on which the model was about equally sure, and how often it was right."""

    confidence: float
    align_rate: float
    pairs: int


@dataclass(frozen=True)
class Mistake:
    """A test pair whose `label`, a or b, the model contradicts."""

    pair_id: int
    key: str
    motion: str
    family: str
    start_frame: int
    end_frame: int
    tracker_a: str
    tracker_b: str
    label: str
    confidence: float


@dataclass(frozen=True)
class AnnotatorWeight:
    """How much an annotator's votes counted, from 0 to 1, and how many are in the train split."""

    name: str
    votes: int
    weight: float


@dataclass(frozen=True)
class CurvePoint:
    """The test align rate after learning from this many train pairs."""

    pairs: int
    align_rate: float
    interval: list[float] | None


@dataclass(frozen=True)
class Needed:
    """What would narrow the align rate's interval to ±0.03: more `labels`, or labels on more `motions`.

    `labels` is None where no number on the present motions would do.
    """

    labels: int | None
    motions: int
    labels_on_new_motions: int

    def __str__(self) -> str:
        if not self.motions:
            return "The align rate's interval is within ±0.03."
        new = f"about {counted(self.motions, 'source motion')} with {self.labels_on_new_motions:,} labels"
        if self.labels is None:
            return (
                f"To narrow the interval to ±0.03, add {new}. More labels on the present motions will not do."
            )
        return f"To narrow the interval to ±0.03, add about {counted(self.labels, 'label')}, or {new}."


@dataclass(frozen=True, kw_only=True)
class Report(Rates, Result):
    """How a model does on motions that it never saw. docs/model.md explains each field.

    `to_pandas` has a row for HumanScore and for each baseline. `saved` is the file that `train` just wrote.
    """

    model: str
    preset: str
    label_origin: str
    baselines: dict[str, Rates]
    tracker_pairs: list[TrackerPair]
    agreement: Rates | None
    calibration: list[Band]
    mistakes: list[Mistake]
    split: dict[str, list[str]]
    labelled_pairs: dict[str, int]
    labels: Literal["human", "scripted", "all"]
    labels_digest: str
    seed: int
    signals: list[str]
    settings: dict[str, Any]
    scale: dict[str, Any]
    history: list[dict[str, Any]]
    seconds: float
    audit: Audit | None = None
    learning_curve: list[CurvePoint] = field(default_factory=list)
    needed: Needed | None = None
    annotators: list[AnnotatorWeight] = field(default_factory=list)
    parent: str | None = None
    stale: bool = False
    out_of_date: bool = False
    verdict: str = ""
    notes: list[str] = field(default_factory=list)
    saved: Path | None = field(default=None, repr=False)

    def sections(self) -> Iterator[str | TextTable]:
        sizes = ", ".join(f"{count:,} {split}" for split, count in self.labelled_pairs.items())
        yield f"Model {self.model}, trained on {self.label_origin} labels. Labelled pairs: {sizes}."
        yield (
            f"It reads {', '.join(self.signals)}."
            + f" It went on from {self.parent}." * bool(self.parent)
            + "\n"
        )
        yield self._families()
        if self.pairs:
            yield from self._rivals()
            yield from self._details()
        yield from self._learning()
        if self.audit:
            yield from self.audit.sections()
        yield from (self.verdict, *self.notes)
        if self.saved:
            yield f"Saved {self.saved}"

    @property
    def curve_title(self) -> str:
        """What the learning curve is of."""
        refitted = self.settings["fault_path"] and self.settings.get("curve_points")
        return "Learning curve of the fault path" if refitted else "Learning curve"

    def chart(self) -> Any:
        from humanscore.results.charts import report_chart

        return report_chart(self)

    def records(self) -> list[dict[str, Any]]:
        return [{"score": name, **rates.record()} for name, rates in self._ranked()]

    def _ranked(self) -> list[tuple[str, Rates]]:
        return [("HumanScore", self), *sorted(self.baselines.items(), key=lambda item: item[1].lead or 0)]

    def _families(self) -> TextTable:
        rows = [
            [
                name,
                rate_text(cell.align_rate),
                span_text(cell.interval),
                f"{cell.pairs:,}",
                f"{cell.motions:,}",
            ]
            for name, cell in [*self.families.items(), ("Mean of families", self)]
        ]
        rows.append(["Pooled", rate_text(self.pooled), span_text(self.pooled_interval), *rows[-1][3:]])
        header = ["Family", "Align rate", "95 % interval", "Pairs", "Motions"]
        return TextTable("HumanScore on the strict test pairs", header, rows)

    def _rivals(self) -> Iterator[str | TextTable]:
        header = ["Score", *self.by_family(), "Mean", "HumanScore's lead"]
        rows = [
            [name, *map(rate_text, [*rates.by_family().values(), rates.align_rate]), lead_text(rates)]
            for name, rates in self._ranked()
        ]
        yield TextTable("Baselines on the same pairs", header, rows)
        if not (agreement := self.agreement):
            yield "Ceiling: unknown, because no test pair has strict votes from two annotators.\n"
            return
        judge = "annotator" if self.label_origin == "human" else f"{self.label_origin} judge"
        span = f" ({span_text(agreement.interval)})" if agreement.interval else ""
        yield (
            f"Ceiling: one {judge} agrees with the others at {rate_text(agreement.align_rate)}{span}, "
            f"on {counted(agreement.pairs, 'test pair')} with several strict votes.\n"
        )

    def _learning(self) -> Iterator[str | TextTable]:
        if rows := [
            [row.name, f"{row.votes:,}", f"{row.weight:.2f}"]
            for row in self.annotators
            if row.weight < _DOUBTED
        ]:
            yield TextTable(
                "Annotators whose votes counted for less", ["Annotator", "Train votes", "Weight"], rows
            )
        if rows := [
            [f"{p.pairs:,}", rate_text(p.align_rate), span_text(p.interval)] for p in self.learning_curve
        ]:
            yield TextTable(self.curve_title, ["Train pairs", "Align rate", "95 % interval"], rows)
        if self.needed:
            yield f"{self.needed}\n"

    def _details(self) -> Iterator[TextTable]:
        rows = [
            [" / ".join(row.trackers), rate_text(row.align_rate), span_text(row.interval), f"{row.pairs:,}"]
            for row in self.tracker_pairs
        ]
        yield TextTable("By tracker pair", ["Trackers", "Align rate", "95 % interval", "Pairs"], rows)
        rows = [[rate_text(b.confidence), rate_text(b.align_rate), f"{b.pairs:,}"] for b in self.calibration]
        yield TextTable("Calibration", ["Confidence", "Share right", "Pairs"], rows)
        rows = [
            [
                f"{row.motion} {row.start_frame}-{row.end_frame}",
                *(row.tracker_a, row.tracker_b)[:: 1 if row.label == "a" else -1],
                rate_text(row.confidence),
                str(row.pair_id),
            ]
            for row in self.mistakes[:_MISTAKES_SHOWN]
        ]
        if rows:
            title = spelt("Most confident mistakes (watch one: `humanscore render --pair PAIR`)")
            yield TextTable(
                title, ["Motion and frames", "Label prefers", "Model prefers", "Confidence", "Pair"], rows
            )
