"""How a model scores spoiled copies. The fields have the names of `audit --json`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from humanscore.results.rates import span_text
from humanscore.results.result import Result, TextTable
from rollouts.utils.wording import counted

OVERALL_BAR, KIND_BAR = 0.98, 0.85
"""The shares of wins below which a model counts as fooled."""


@dataclass(frozen=True, kw_only=True)
class Wins:
    """How often the honest clip beats its copy, and the mean HumanScore of each. None without pairs."""

    pairs: int
    win_rate: float | None
    interval: list[float] | None
    honest_score: float | None
    spoiled_score: float | None

    def cells(self) -> list[str]:
        """As a row of a table."""
        if self.win_rate is None:
            return ["missing", "", "", "", "0"]
        scores = f"{self.honest_score:.0f}", f"{self.spoiled_score:.0f}"
        return [f"{self.win_rate:.3f}", span_text(self.interval), *scores, f"{self.pairs:,}"]


@dataclass(frozen=True, kw_only=True)
class KindWins(Wins):
    """One kind of copy, made from the honest rollout or `from_reference`."""

    kind: str
    from_reference: bool

    @property
    def name(self) -> str:
        """`limb stuck`, `floating reference`."""
        return self.kind.replace("_", " ") + " reference" * self.from_reference


@dataclass(frozen=True, kw_only=True)
class Audit(Wins, Result):
    """Whether a model can be fooled, on clips of `motions` source motions that it never learnt from."""

    model: str
    motions: int
    kinds: list[KindWins]
    notes: list[str] = field(default_factory=list)

    @property
    def fooled_by(self) -> list[str]:
        """The kinds that beat the honest rollout too often."""
        return [row.name for row in self.kinds if row.win_rate is not None and row.win_rate < KIND_BAR]

    @property
    def verdict(self) -> str:
        """One sentence."""
        if self.win_rate is None:
            return "The audit found no unseen clip that lasts a second and stays upright."
        said = f"The honest rollout beats {self.win_rate:.1%} of {self.pairs:,} spoiled copies".replace(
            "%", " %"
        )
        if self.fooled_by:
            return f"{said}. This model can be fooled by: {', '.join(self.fooled_by)}."
        return f"{said}." if self.win_rate >= OVERALL_BAR else f"{said}, which is too few to train against."

    def table(self) -> TextTable:
        """A row for each kind, and one for all."""
        header = ["Spoiled copy", "Honest wins", "95 % interval", "Honest score", "Copy's score", "Pairs"]
        rows = [*([row.name, *row.cells()] for row in self.kinds), ["All", *self.cells()]]
        return TextTable(
            f"{self.model} on spoiled copies of {counted(self.motions, 'unseen motion')}", header, rows
        )

    def sections(self) -> Iterator[str | TextTable]:
        yield from [self.table()] * bool(self.pairs)
        yield from (self.verdict, *self.notes)

    def chart(self) -> Any:
        from humanscore.results.charts import audit_chart

        return audit_chart(self) if self.pairs else None

    def records(self) -> list[dict[str, Any]]:
        return list(self.to_json()["kinds"])
