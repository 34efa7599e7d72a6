"""Named figures drawn as points with their intervals."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from textwrap import fill
from typing import Any, NamedTuple

import altair as alt

from humanscore.results.colours import OTHER, OURS

NAME_AXIS: dict[str, Any] = {"labelExpr": r"split(datum.label, '\n')", "labelLimit": 0, "labelOverlap": False}
"""An axis of `wrapped` names. None is cut short, so names that differ only at the end stay apart."""


class Estimate(NamedTuple):
    """A named figure, and the colour to draw it in."""

    name: str
    value: float | None
    interval: Sequence[float] | None
    colour: str = OURS


def interval_chart(rows: Sequence[Estimate], axis: str, form: str = ".2f", line: float | None = None) -> Any:
    """The rows from top to bottom, with figures in the format `form` and a dashed `line` for reference.

    A point with no interval is hollow, so that it is not taken for an exact one.
    """
    layers = _marks(rows, alt.Y("name:N", title=None, sort=None, axis=NAME_AXIS), axis, form)
    if line is not None:
        dashed = alt.Chart(alt.InlineData(values=[{"at": line}])).mark_rule(color=OTHER, strokeDash=[4, 4])
        layers.append(dashed.encode(alt.X("at:Q", **_figure_axis(axis, form))))
    return alt.layer(*layers).properties(height=alt.Step(row_height(row.name for row in rows)))


def curve_chart(points: Mapping[int, Estimate], along: str, axis: str, form: str = ".2f") -> Any:
    """The same marks upright and joined by a line, each at its number on the axis called `along`."""
    place = alt.X(
        "at:Q", title=along, scale={"zero": False, "padding": 10}, axis={"format": "~s", "tickCount": 4}
    )
    rules, circles = _marks(list(points.values()), place, axis, form, list(points))
    return alt.layer(rules.mark_rule(strokeWidth=2, opacity=0.4), circles.mark_line(), circles)


def _marks(
    rows: Sequence[Estimate], place: Any, axis: str, form: str, numbers: Sequence[int] = ()
) -> list[Any]:
    """The intervals and the points. The figures lie along whichever axis `place` leaves free."""
    values = [
        dict(zip(("low", "high"), row.interval or (row.value,) * 2, strict=True))
        | {"name": wrapped(row.name), "value": row.value, "colour": row.colour, "bounded": bool(row.interval)}
        | {"interval": " to ".join(format(end, form) for end in row.interval or ()) or "too little data"}
        | {"at": at}
        for row, at in zip_longest(rows, numbers)
        if row.value is not None
    ]
    figure, end = (alt.X, alt.X2) if isinstance(place, alt.Y) else (alt.Y, alt.Y2)
    base = alt.Chart(alt.InlineData(values=values)).encode(
        place,
        alt.Color("colour:N", scale=None),
        tooltip=["name:N", alt.Tooltip("value:Q", format=form), "interval:N"],
    )
    return [
        base.mark_rule(strokeWidth=2).encode(figure("low:Q", **_figure_axis(axis, form)), end("high")),
        base.mark_circle(size=80, opacity=1).encode(
            figure("value:Q", **_figure_axis(axis, form)),
            alt.Stroke("colour:N", scale=None),
            fillOpacity={"condition": {"test": "datum.bounded", "value": 1}, "value": 0},
        ),
    ]


def _figure_axis(title: str, form: str) -> dict[str, Any]:
    return {"title": title, "scale": {"zero": False}, "axis": {"format": form, "tickCount": 5}}


def wrapped(name: str, width: int = 24) -> str:
    """A long name on several lines."""
    return fill(name, width)


def row_height(names: Iterable[str]) -> int:
    """The pixels that a row needs for the longest of these names."""
    return 30 + 22 * max((wrapped(name).count("\n") for name in names), default=0)
