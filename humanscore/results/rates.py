"""Align rates, as reports and ablations hold and show them."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Rate:
    """The share of strict pairs whose winner scores higher, with its 95 % interval. None without pairs."""

    align_rate: float | None
    interval: list[float] | None
    pairs: int
    motions: int


@dataclass(frozen=True, kw_only=True)
class Rates(Rate):
    """`align_rate` is the mean of `families`, and `pooled` is over all pairs.

    In a baseline, `lead` is how far HumanScore is ahead of it. In an ablation, it is the variant's change.
    """

    pooled: float | None
    pooled_interval: list[float] | None
    families: dict[str, Rate]
    lead: float | None = None
    lead_interval: list[float] | None = None

    def by_family(self) -> dict[str, float | None]:
        """The align rate of each family that has pairs."""
        return {name: cell.align_rate for name, cell in self.families.items() if cell.pairs}

    def record(self) -> dict[str, Any]:
        """The main figures as one flat row."""
        low, high = self.interval or (None, None)
        return {
            "align_rate": self.align_rate,
            "low": low,
            "high": high,
            "lead": self.lead,
            **self.by_family(),
        }


def rate_text(value: float | None) -> str:
    """`0.912`."""
    return "missing" if value is None else f"{value:.3f}"


def span_text(interval: list[float] | None) -> str:
    """`0.88 to 0.94`."""
    return f"{interval[0]:.2f} to {interval[1]:.2f}" if interval else ""


def lead_text(rates: Rates) -> str:
    """`+0.020 (-0.01 to +0.05)`."""
    span = " ({:+.2f} to {:+.2f})".format(*rates.lead_interval) if rates.lead_interval else ""
    return "" if rates.lead is None else f"{rates.lead:+.3f}{span}"
