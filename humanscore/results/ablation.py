"""What `ablate` found. The fields have the names of its JSON."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from humanscore.results.rates import Rates, lead_text, rate_text, span_text
from humanscore.results.result import Result, TextTable
from rollouts.utils.wording import counted


@dataclass(frozen=True, kw_only=True)
class Variant(Rates):
    """One variant of a `study`: `signals`, `context` or `training`. The unchanged model has no `lead`."""

    study: str
    name: str


@dataclass(frozen=True)
class Ablation(Result):
    """Which signals, and how much context, a model's align rate depends on. `plot` is its chart's file."""

    model: str
    label_origin: str
    pairs: int
    rows: list[Variant]
    notes: list[str] = field(default_factory=list)
    plot: Path | None = field(default=None, repr=False)

    def sections(self) -> Iterator[str | TextTable]:
        rows = [
            [
                f"{row.study}: {row.name}",
                *map(rate_text, [*row.by_family().values(), row.align_rate]),
                span_text(row.interval),
                lead_text(row),
            ]
            for row in self.rows
        ]
        header = ["Variant", *self.rows[0].by_family(), "Mean", "95 % interval", "Change"]
        yield TextTable(f"{self.model} on {counted(self.pairs, 'strict test pair')}", header, rows)
        yield from self.notes
        if self.plot:
            yield f"Drew {self.plot}"

    def chart(self) -> Any:
        from humanscore.results.charts import ablation_chart

        return ablation_chart(self)

    def records(self) -> list[dict[str, Any]]:
        return [{"study": row.study, "name": row.name, **row.record()} for row in self.rows]
