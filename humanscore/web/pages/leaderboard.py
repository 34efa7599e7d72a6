"""The leaderboard page. Each cell of its table leads to the worst clips behind it."""

import json
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import get_args

import streamlit as st

from annotate.people import Person
from db.leaderboard import score_mark, tracker_names
from db.models import list_models, model_path
from db.verdicts import LabelSelection
from db.workspace import Workspace
from humanscore.results.interval_chart import Estimate
from humanscore.results.result import Bold
from humanscore.study.leaderboard.board import BoardOptions, build_leaderboard
from humanscore.study.leaderboard.columns import COLUMNS, USUAL_COLUMNS, number
from humanscore.study.leaderboard.result import LEGEND, Leaderboard, Standing
from humanscore.study.leaderboard.worst import FLAGS
from humanscore.study.study import Study
from humanscore.web.pages.worst import open_cell, show_worst
from humanscore.web.widgets import plots
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import MISSING, Html, aside, framed, heading, note, picked, table, tag
from humanscore.web.widgets.memory import kept
from humanscore.web.widgets.origins import SELECTIONS
from humanscore.web.widgets.runs import is_running, obtain
from rollouts.metric_table import PROTOCOLS
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted

_SCOPES = {
    "all": "All motions",
    "benchmark": "Benchmark test motions",
    "unseen": "Motions that the model never saw",
    "shared": "Motions that no tracker lacks",
}
_DOWNLOADS: dict[str, tuple[str, Callable[[Leaderboard], str]]] = {
    "CSV": ("csv", Leaderboard.to_csv),
    "JSON": ("json", lambda board: json.dumps(board.to_json(), indent=2)),
    "Markdown": ("md", Leaderboard.to_markdown),
    "LaTeX": ("tex", Leaderboard.to_latex),
}


def show(study: Study, person: Person) -> None:
    """Draw the page."""
    corner = heading("Leaderboard", "Click a cell to watch its worst clips.")
    figures = Figures(study.workspace)
    with corner.popover("Options", icon=":material/filter_list:"):
        options = _options(study.workspace, figures.read(tracker_names))
    try:
        with st.spinner("Ranking the trackers"):
            board = figures.get(
                options,
                partial(build_leaderboard, study.workspace, options),
                _version(study.workspace, options),
            )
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
        obtain(study.workspace, _scoring(study.workspace, options), "Scoring the rollouts")
    if board.model_notes:
        note(" ".join(board.model_notes), tone="warning")
    if show_worst(study.workspace, board):
        return
    if clicked := picked(_table(board), "board"):
        open_cell(*json.loads(clicked))
    aside(f"{board.title}. {LEGEND}")
    note(*board.notes[len(board.model_notes) :])
    _charts(board)
    for title, header, rows, names in board.test_tables():
        cells = [[tag("b", cell) if isinstance(cell, Bold) else cell for cell in row] for row in rows]
        with st.card("Paired tests"):
            aside(f"{title}.")
            st.html(table(header, cells, names))


def _options(workspace: Workspace, trackers: list[str]) -> BoardOptions:
    models = {row.name: row.title or row.name for row in list_models(workspace)}
    latest, default = next(iter(models), None), "Human labels, or scripted while those are few"
    model = st.selectbox(
        "Model",
        models,
        None,
        models.__getitem__,
        placeholder="None",
        width=360,
        **kept("model", latest, models),
    )
    chosen = st.multiselect("Trackers", trackers, placeholder="All", **kept("trackers", [], trackers))
    scope = st.selectbox(
        "Motions", _SCOPES, format_func=_SCOPES.__getitem__, **kept("motions", "all", _SCOPES)
    )
    protocol = st.selectbox("Protocol", PROTOCOLS, **kept("protocol", "paper", PROTOCOLS))
    columns = st.multiselect(
        "Columns",
        COLUMNS,
        format_func=lambda name: COLUMNS[name].heading,
        placeholder="Succ, MPJPE and HumanScore",
        **kept("columns", [], COLUMNS),
    )
    origins = get_args(LabelSelection)
    labels = st.selectbox(
        "Rating from",
        origins,
        None,
        SELECTIONS.__getitem__,
        placeholder=default,
        **kept("labels", None, origins),
    )
    file = model_path(workspace, model) if model else None
    return BoardOptions(file, tuple(sorted(chosen)), scope, labels, protocol, tuple(columns) or USUAL_COLUMNS)


def _version(workspace: Workspace, options: BoardOptions) -> object:
    """Changes with the scores and the model's file, but not with each batch of a run that the page awaits."""
    if is_running(workspace, "leaderboard"):
        return None
    with workspace.read() as connection:
        return score_mark(connection), options.model and options.model.exists()


def _scoring(workspace: Workspace, options: BoardOptions) -> list[str]:
    model = [f"--model={options.model.relative_to(workspace.root).as_posix()}"] if options.model else []
    trackers = [f"--tracker={name}" for name in options.trackers]
    return [
        "leaderboard",
        *model,
        f"--motions={options.motions}",
        f"--protocol={options.protocol}",
        *trackers,
    ]


def _table(board: Leaderboard) -> Html:
    families, flagged = [None, *board.families[:-1]], Counter(each.tracker for each in board.flagged)

    def edge(column: str) -> str | None:
        return "hs-first" if column == board.columns[0] else None

    def flags(tracker: str) -> Html:
        target = json.dumps([tracker, None, FLAGS])
        button = tag(
            "button", f"{flagged[tracker]:,}", title=f"{tracker}, flagged rollouts", data_pick=target
        )
        return tag("td", button if flagged[tracker] else "")

    groups = (
        tag(
            "th",
            family or "All families",
            tag("small", counted(board.trackers[0].cell(family).episodes, "motion")),
            colspan=len(board.columns),
            class_="hs-first",
        )
        for family in families
    )
    names = (
        tag(
            "th",
            COLUMNS[name].title + " %" * (name == "succ"),
            class_=edge(name),
            title=COLUMNS[name].heading,
        )
        for _ in families
        for name in board.columns
    )
    rows = (
        tag(
            "tr",
            tag("th", row.label, scope="row"),
            *[flags(row.tracker)] * bool(flagged),
            *(
                tag("td", _button(row, f, name), class_=edge(name))
                for f in families
                for name in board.columns
            ),
        )
        for row in board.trackers
    )
    corner = [tag("th", rowspan=2), *[tag("th", "Flagged", rowspan=2)] * bool(flagged)]
    head = tag("thead", tag("tr", *corner, *groups), tag("tr", *names))
    return framed(head, tag("tbody", *rows), kind="hs-board")


def _button(row: Standing, family: str | None, name: str) -> Html:
    """A figure over its interval."""
    figure, column, target = row.cell(family)[name], COLUMNS[name], json.dumps([row.tracker, family, name])
    if figure is None:
        return tag("button", MISSING, data_pick=target)
    return tag(
        "button",
        number(figure.value, column),
        tag("small", MISSING.join(number(end, column) for end in figure.interval or ())),
        class_="hs-best" if figure.best else None,
        title=f"{row.tracker}, {family or 'all families'}, {column.heading}",
        data_pick=target,
    )


def _charts(board: Leaderboard) -> None:
    first, second, third = st.columns(3)
    with first.card("All families") as card:
        offered = [name for name in board.columns if any(row.overall[name] for row in board.trackers)]
        usual = "humanscore" if "humanscore" in offered else board.columns[0]
        column = card.header_extras.selectbox(
            "Metric",
            board.columns,
            format_func=lambda name: COLUMNS[name].heading,
            label_visibility="collapsed",
            width=160,
            **kept("chart", usual, board.columns),
        )
        if column in offered:
            plots.altair(board.chart(column))
    if (ranking := board.ranking) is None:
        with second:
            note("Once pairs of these motions have labels, the ranking that they give appears here.")
        return
    with second.card(f"Rating from {ranking.label_origin} labels"):
        points = [
            Estimate(r.tracker + f" (league {r.league})" * ranking.has_leagues, r.rating, r.interval)
            for r in ranking.ratings
        ]
        plots.estimates(points, f"Bradley-Terry, {counted(ranking.pairs, 'pair')}", ".0f")
    with third.card(f"Row beats column, {ranking.label_origin} labels"):
        plots.wins(ranking.wins)
