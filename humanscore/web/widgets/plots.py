"""The pages' own charts, as Vega-Lite. Those of reports are in `humanscore.results.charts`."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import streamlit as st

from annotate.progress import STAGES, Step
from humanscore.results.colours import OTHER, OURS
from humanscore.results.interval_chart import NAME_AXIS, Estimate, interval_chart, row_height, wrapped
from rollouts.g1 import FPS

SCRIPTED = "#e0a030"
_STAGE_COLOURS = [OURS, "#8fbdf2", SCRIPTED, "#8a8f9840"]
_LEGEND = {"orient": "top", "offset": 4}
_CONFIG = {"axisY": {"labelFlush": False}, "title": {"subtitleColor": OTHER}}


def altair(chart: Any, height: int | Literal["content"] = "content") -> None:
    """One of `humanscore.results.charts`, fitted to its place and legible in both themes."""
    st.altair_chart(chart.properties(config=_CONFIG), width="stretch", height=height)


def estimates(rows: Sequence[Estimate], axis: str, form: str = ".2f", line: float | None = None) -> None:
    """The interval chart of the rows that have a value."""
    if any(row.value is not None for row in rows):
        altair(interval_chart(rows, axis, form, line))


def stages(tallies: Mapping[str, Counter[str]]) -> None:
    """For each name, a bar of its pairs at each stage."""
    values = [
        {"name": wrapped(name), "stage": stage, "order": order, "pairs": tally[stage]}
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
        "color": {"field": "stage", "scale": colours, "title": None, "legend": _LEGEND | {"columns": 2}},
        "order": {"field": "order"},
        "tooltip": [{"field": field} for field in ("name", "stage", "pairs")],
    }
    _draw(values, row_height(tallies) * len(tallies) + 105, mark="bar", encoding=encoding)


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


def timelines(found: Mapping[str, Mapping[str, Any]], first_frame: int) -> None:
    """The scores of each second of some clips, on the clock of their motion."""
    values = [
        {"name": name, "time": first_frame / FPS + (m["start"] + m["end"]) / 2, "HumanScore": m["humanscore"]}
        for name, timeline in found.items()
        for m in timeline["moments"]
    ]
    colours = {"domain": list(found), "range": [OURS, SCRIPTED]}
    encoding = {
        "x": {"field": "time", "type": "quantitative", "title": "Time (s)", "scale": {"zero": False}},
        "y": {"field": "HumanScore", "type": "quantitative", "scale": {"domain": [0, 100]}},
        "color": {"field": "name", "scale": colours, "title": None, "legend": _LEGEND | {"labelLimit": 0}},
    }
    _draw(values, 260, mark={"type": "line", "point": True, "tooltip": True}, encoding=encoding)


def wins(shares: Mapping[str, Mapping[str, float | None]]) -> None:
    """A matrix of how often each row's tracker beat each column's."""
    values = [
        {"tracker": wrapped(tracker), "against": wrapped(other), "won": share}
        for tracker, row in shares.items()
        for other, share in row.items()
        if share is not None
    ]
    order = {"scale": {"domain": list(map(wrapped, shares))}}
    top = NAME_AXIS | {"orient": "top", "labelAngle": 0 if len("".join(shares)) < 40 else -90}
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
    _draw(values, row_height(shares) * (len(shares) + 1) + 60, layer=layers, encoding=encoding, config=config)


def _names(field: str) -> dict[str, Any]:
    return {"field": field, "type": "nominal", "title": None, "sort": None, "axis": NAME_AXIS}


def _draw(values: list[dict[str, Any]], height: int, **spec: Any) -> None:
    st.vega_lite_chart(
        values, spec | {"config": _CONFIG | spec.get("config", {})}, width="stretch", height=height
    )
