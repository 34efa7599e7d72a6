"""The leaderboard page. Each cell of its table leads to the worst clips behind it."""

import json
from collections.abc import Callable
from functools import partial
from typing import get_args

import streamlit as st
from sqlalchemy import Connection, func, select

from annotate.people import Person
from db.models import list_models, model_path
from db.tables import rollouts, scores
from db.verdicts import LabelSelection
from db.workspace import Workspace
from humanscore.results.interval_chart import Estimate
from humanscore.study.leaderboard import formats
from humanscore.study.leaderboard.board import BoardOptions, Leaderboard, Scope, Standing, build_leaderboard
from humanscore.study.leaderboard.cells import METRICS, Cell, Figure
from humanscore.study.leaderboard.latex import as_latex
from humanscore.web.pages.worst import show_worst
from humanscore.web.widgets import plots
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import MISSING, Html, aside, framed, heading, note, picked, tag
from humanscore.web.widgets.origins import SELECTIONS
from humanscore.web.widgets.runs import is_running, obtain
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted

_SCOPES = {
    "all": "All motions",
    "benchmark": "Benchmark test motions",
    "unseen": "Motions that the model never saw",
}
_SHORT = {"succ": "Succ %", "mpjpe": "MPJPE", "humanscore": "HumanScore"}
_DOWNLOADS: dict[str, tuple[str, Callable[[Leaderboard], str]]] = {
    "CSV": ("csv", formats.as_csv),
    "JSON": ("json", lambda board: json.dumps(formats.as_json(board), indent=2)),
    "Markdown": ("md", formats.as_markdown),
    "LaTeX": ("tex", as_latex),
}


def show(workspace: Workspace, person: Person) -> None:
    """Draw the page."""
    corner = heading("Leaderboard", "Click a cell to watch its worst clips.")
    figures = Figures(workspace)
    with corner.popover("Options", icon=":material/filter_list:"):
        options = _options(workspace, figures.read(_trackers))
    try:
        with st.spinner("Ranking the trackers"):
            board = figures.get(options, partial(build_leaderboard, workspace, options), _scored(workspace))
    except HumanScoreError as error:
        note(str(error))
        return
    with corner.popover("Download", icon=":material/download:"):
        for name, (suffix, write) in _DOWNLOADS.items():
            st.download_button(
                name, partial(write, board), f"leaderboard.{suffix}", on_click="ignore", width="stretch"
            )
    figures.offer_refresh(corner)
    if board.unscored:
        obtain(workspace, _scoring(workspace, options), "Scoring the rollouts")
    if board.notes:
        note(" ".join(board.notes), tone="warning")
    tracker, family, metric = (st.query_params.get(name) for name in ("tracker", "family", "metric"))
    if (
        tracker in board.field.trackers
        and family in (None, *board.trackers[0].families)
        and metric in METRICS
    ):
        show_worst(workspace, board, options.model, tracker, family, metric)
        return
    if clicked := picked(_table(board), "board"):
        st.query_params.from_dict(json.loads(clicked))
        st.rerun()
    _charts(board)


def _trackers(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(rollouts.c.tracker).where(rollouts.c.current).distinct()))


def _options(workspace: Workspace, trackers: list[str]) -> BoardOptions:
    model = st.selectbox(
        "Model", [row.name for row in list_models(workspace)], placeholder="None yet", width=360
    )
    chosen = st.multiselect("Trackers", trackers, placeholder="All")
    scope = st.selectbox("Motions", get_args(Scope), format_func=_SCOPES.__getitem__)
    default = "Human labels, or scripted while those are few"
    labels = st.selectbox(
        "Rating from", get_args(LabelSelection), None, SELECTIONS.__getitem__, placeholder=default
    )
    return BoardOptions(model_path(workspace, model) if model else None, tuple(sorted(chosen)), scope, labels)


def _scored(workspace: Workspace) -> int | None:
    """Changes when scores are added, but not with every batch of a run that the page is waiting for."""
    if is_running(workspace, "leaderboard"):
        return None
    with workspace.read() as connection:
        return connection.scalar(select(func.count()).select_from(scores))


def _scoring(workspace: Workspace, options: BoardOptions) -> list[str]:
    model = [f"--model={options.model.relative_to(workspace.root).as_posix()}"] if options.model else []
    trackers = [f"--tracker={name}" for name in options.trackers]
    return ["leaderboard", *model, f"--motions={options.motions}", *trackers]


def _table(board: Leaderboard) -> Html:
    families = [None, *board.trackers[0].families]
    groups = (
        tag(
            "th",
            family or "All families",
            tag("small", counted(_cell(board.trackers[0], family).episodes, "motion")),
            colspan=len(METRICS),
            class_="hs-first",
        )
        for family in families
    )
    names = (
        tag("th", _SHORT[m], class_=_edge(m), title=formats.HEADINGS[m]) for _ in families for m in METRICS
    )
    rows = (
        tag(
            "tr",
            tag("th", row.tracker, scope="row"),
            *(tag("td", _button(board, row, f, m), class_=_edge(m)) for f in families for m in METRICS),
        )
        for row in board.trackers
    )
    head = tag("thead", tag("tr", tag("th", rowspan=2), *groups), tag("tr", *names))
    return framed(head, tag("tbody", *rows), kind="hs-board")


def _button(board: Leaderboard, row: Standing, family: str | None, metric: str) -> Html:
    """A figure over its interval, marked if no other tracker's is as good as it is shown."""

    def text(value: float) -> str:
        return formats.shown(Figure(value, None), metric)

    figure = getattr(_cell(row, family), metric)
    target = {"tracker": row.tracker, "metric": metric} | ({"family": family} if family else {})
    if figure is None:
        return tag("button", MISSING, data_pick=json.dumps(target))
    values = [found.value for other in board.trackers if (found := getattr(_cell(other, family), metric))]
    best, worst = sorted((min(values), max(values)), reverse=metric != "mpjpe")
    return tag(
        "button",
        text(figure.value),
        tag("small", MISSING.join(map(text, figure.interval or ()))),
        class_="hs-best" if text(figure.value) == text(best) != text(worst) else None,
        title=f"{row.tracker}, {family or 'all families'}, {formats.HEADINGS[metric]}",
        data_pick=json.dumps(target),
    )


def _cell(row: Standing, family: str | None) -> Cell:
    return row.families[family] if family else row.overall


def _edge(metric: str) -> str | None:
    return "hs-first" if metric == METRICS[0] else None


def _charts(board: Leaderboard) -> None:
    first, second, third = st.columns(3)
    with first.card("All families") as card:
        offered = METRICS[::-1] if board.trackers[0].overall.humanscore else METRICS[:2]
        metric = card.header_extras.selectbox(
            "Metric",
            offered,
            format_func=formats.HEADINGS.__getitem__,
            label_visibility="collapsed",
            width=160,
        )
        found = [(row.tracker, getattr(row.overall, metric)) for row in board.trackers]
        points = [Estimate(name, figure.value, figure.interval) for name, figure in found if figure]
        axis = formats.HEADINGS[metric] + f", from {board.label_origin} labels" * (metric == "humanscore")
        plots.estimates(points, axis, {"succ": ".0%", "mpjpe": ".3f", "humanscore": ".0f"}[metric])
    if (ranking := board.ranking) is None:
        with second:
            note("Once pairs have labels, the ranking that they give appears here.")
    else:
        leagues = ranking.has_leagues
        with second.card(f"Rating from {ranking.label_origin} labels"):
            points = [
                Estimate(r.tracker + f" (league {r.league})" * leagues, r.rating, r.interval)
                for r in ranking.ratings
            ]
            plots.estimates(points, f"Bradley-Terry, {counted(ranking.pairs, 'pair')}", ".0f")
        with third.card(f"Row beats column, {ranking.label_origin} labels"):
            plots.wins(ranking.wins)
    aside("Small figures and bars are 95 % intervals. MPJPE is in radians. A tie counts as half a win.")
