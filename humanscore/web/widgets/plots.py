"""The pages' own charts, as Vega-Lite. Those of reports are in `humanscore.results.charts`."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import streamlit as st

from annotate.progress import STAGES, Step
from humanscore.results.charts import OTHER, OURS, WARNING

SCRIPTED = "#e0a030"
_STAGE_COLOURS = [OURS, "#8fbdf2", SCRIPTED, "#8a8f9840"]
_ROW = 30
_LEGEND = {"orient": "top", "offset": 4}
_CONFIG = {"axisY": {"labelFlush": False}, "title": {"subtitleColor": OTHER}}


class Estimate(NamedTuple):
    """A named figure. One that is `marked` is drawn in the colour of warnings."""

    name: str
    value: float | None
    interval: Sequence[float] | None
    marked: bool = False


def altair(chart: Any, height: int | Literal["content"] = "content") -> None:
    """One of `humanscore.results.charts`, fitted to its place and legible in both themes."""
    st.altair_chart(chart.properties(config=_CONFIG), width="stretch", height=height)


def estimates(rows: Sequence[Estimate], axis: str, form: str = ".2f", line: float | None = None) -> None:
    """Figures as points with their intervals, in the order given, and a dashed `line` for reference.

    A point with no interval is hollow, so that it is not taken for an exact one.
    """
    values = [
        dict(zip(("low", "high"), row.interval or (row.value,) * 2, strict=True))
        | {"name": row.name, "value": row.value, "marked": row.marked, "bounded": bool(row.interval)}
        | {"interval": " to ".join(format(end, form) for end in row.interval or ()) or "too little data"}
        for row in rows
        if row.value is not None
    ]
    x = {
        "type": "quantitative",
        "title": axis,
        "scale": {"zero": False},
        "axis": {"format": form, "tickCount": 5},
    }
    shared = {
        "y": _names("name"),
        "color": {"condition": {"test": "datum.marked", "value": WARNING}, "value": OURS},
        "tooltip": [{"field": "name"}, {"field": "value", "format": form}, {"field": "interval"}],
    }
    bar = {"x": x | {"field": "low"}, "x2": {"field": "high"}}
    colour, solid = shared["color"], {"condition": {"test": "datum.bounded", "value": 1}, "value": 0}
    point = {"x": x | {"field": "value"}, "stroke": colour, "fillOpacity": solid}
    layers: list[dict[str, Any]] = [
        {"mark": {"type": "rule", "strokeWidth": 2}, "encoding": shared | bar},
        {"mark": {"type": "circle", "size": 70, "opacity": 1}, "encoding": shared | point},
    ]
    if line is not None:
        dashed = {"type": "rule", "color": OTHER, "strokeDash": [4, 4]}
        layers.append(
            {"data": {"values": [{"at": line}]}, "mark": dashed, "encoding": {"x": x | {"field": "at"}}}
        )
    if values:
        _draw(values, _ROW * len(values) + 80, layer=layers)


def stages(tallies: Mapping[str, Counter[str]]) -> None:
    """For each name, a bar of its pairs at each stage."""
    values = [
        {"name": name, "stage": stage, "order": order, "pairs": tally[stage]}
        for name, tally in tallies.items()
        for order, stage in enumerate(STAGES)
    ]
    colours = {"domain": STAGES, "range": _STAGE_COLOURS}
    encoding = {
        "y": _names("name"),
        "x": {
            "field": "pairs",
            "type": "quantitative",
            "title": "Pairs",
            "axis": {"tickMinStep": 1, "tickCount": 6},
        },
        "color": {"field": "stage", "scale": colours, "title": None, "legend": _LEGEND},
        "order": {"field": "order"},
        "tooltip": [{"field": field} for field in ("name", "stage", "pairs")],
    }
    _draw(values, _ROW * len(tallies) + 105, mark="bar", encoding=encoding)


def growth(steps: Sequence[Step]) -> None:
    """The number of labels over time, a line for each origin."""
    firsts, lasts = ({step.origin: step for step in order} for order in (steps[::-1], steps))
    starts = [step._replace(labels=0) for step in firsts.values()]
    ends = [step._replace(time=time.time()) for step in lasts.values()]
    values = [step._asdict() | {"time": step.time * 1000} for step in (*starts, *steps, *ends)]
    colours = {"domain": ["human", "scripted"], "range": [OURS, SCRIPTED]}
    encoding = {
        "x": {"field": "time", "type": "temporal", "title": None, "axis": {"tickCount": 6}},
        "y": {"field": "labels", "type": "quantitative", "title": "Labels"},
        "color": {"field": "origin", "scale": colours, "title": None, "legend": _LEGEND},
    }
    mark = {"type": "line", "interpolate": "step-after", "tooltip": True}
    _draw(values, 250, mark=mark, encoding=encoding)


def wins(shares: Mapping[str, Mapping[str, float | None]]) -> None:
    """A matrix of how often each row's tracker beat each column's."""
    values = [
        {"tracker": tracker, "against": other, "won": share}
        for tracker, row in shares.items()
        for other, share in row.items()
        if share is not None
    ]
    order = {"scale": {"domain": list(shares)}}
    top = {
        "orient": "top",
        "labelAngle": 0 if len(shares) < 6 else -40,
        "labelOverlap": False,
        "labelLimit": 90,
    }
    won = {"field": "won", "type": "quantitative"}
    scale = {"domain": [0, 0.5, 1], "range": ["#f0b27a", "#eceef2", "#7fb2f0"], "interpolate": "rgb"}
    layers = [
        {
            "mark": {"type": "rect", "cornerRadius": 4},
            "encoding": {"color": won | {"scale": scale, "legend": None}},
        },
        {"mark": {"type": "text", "color": "#1c2330"}, "encoding": {"text": won | {"format": ".0%"}}},
    ]
    encoding = {"y": _names("tracker") | order, "x": _names("against") | order | {"axis": top}}
    config = {"scale": {"bandPaddingInner": 0.06}}
    _draw(values, _ROW * len(shares) + 80, layer=layers, encoding=encoding, config=config)


def _names(field: str) -> dict[str, Any]:
    axis = {"labelLimit": 220, "labelOverlap": False}
    return {"field": field, "type": "nominal", "title": None, "sort": None, "axis": axis}


def _draw(values: list[dict[str, Any]], height: int, **spec: Any) -> None:
    st.vega_lite_chart(
        values, spec | {"config": _CONFIG | spec.get("config", {})}, width="stretch", height=height
    )
