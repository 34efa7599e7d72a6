"""The columns that a leaderboard can have, and how their figures are written."""

from collections.abc import Iterable, Sequence

from rollouts.metric_table import METRICS, Metric, metric_names

COLUMNS = {"succ": Metric("Succ", "%", +1, 1), "humanscore": Metric("HumanScore", "", +1, 1), **METRICS}
USUAL_COLUMNS = ("succ", "mpjpe", "humanscore")
RATING = Metric("Rating", "", +1, 0)
HIGHEST = {"succ": 1, "humanscore": 100, "contact_accuracy": 1}
"""The upper limits of the columns that have one."""


def column_names(asked: str | Iterable[str]) -> tuple[str, ...]:
    """The columns that a user means, by default the usual ones."""
    return tuple(metric_names(asked, also=("succ", "humanscore"))) or USUAL_COLUMNS


def number(value: float, column: Metric, sign: str = "") -> str:
    """A share is written as a percentage."""
    return f"{value * (100 if column.unit == '%' else 1):{sign}z.{column.digits}f}"


def ends(interval: Sequence[float] | None, column: Metric) -> str:
    """`[0.064, 0.080]`, or nothing."""
    return f"[{', '.join(number(end, column) for end in interval)}]" if interval else ""
