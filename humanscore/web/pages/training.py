"""The page that trains HumanScore and shows what came of it."""

import shlex
import time
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import streamlit as st

from annotate.people import Person
from db.workspace import Workspace
from humanscore.jobs.runs import Run
from humanscore.results.charts import history_chart
from humanscore.study.models.listing import ModelEntry
from humanscore.study.models.reports import training_progress
from humanscore.study.study import Study
from humanscore.web.pages import reports
from humanscore.web.pages.audit import audit
from humanscore.web.pages.mistakes import mistakes
from humanscore.web.pages.model_files import manage
from humanscore.web.widgets import plots
from humanscore.web.widgets.actions import doing
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import ago, aside, duration, heading, note, tag
from humanscore.web.widgets.memory import kept, remember
from humanscore.web.widgets.model_choice import choose_model
from humanscore.web.widgets.origins import SELECTIONS, selections
from humanscore.web.widgets.runs import follow, is_running, launch, show_end
from rm.settings import Preset

_PRESETS = {
    "fast": "fast: a compact ensemble, minutes on a CPU",
    "paper": "paper: the paper's large model, for a GPU",
    "released": "released: the authors' released model, for a GPU",
}
_STAGES = {"features": "Preparing features", "training": "Training", "done": "Saving"}
_TABS = ["Train", "Report", "Audit", "Mistakes", "Ablations", "Compare", "Manage"]


def show(study: Study, person: Person) -> None:
    """Draw the page."""
    corner = heading("Training", "Train HumanScore, and see how it does on motions that it never saw.")
    models = {model.name: model for model in study.models().models}
    titles = {name: f"{model.title or name} ({model.label_origin} labels)" for name, model in models.items()}
    name = next(iter(models), "")
    if models:
        options: Any = {"format_func": titles.__getitem__, "label_visibility": "collapsed", "width": 400}
        name = corner.selectbox("Model", models, **options, **kept("model", name, models))
    first = "Report" if models and not is_running(study.workspace, "train") else "Train"
    tabs = st.tabs(_TABS, **kept("tab", st.session_state.setdefault("first-tab", first), _TABS))
    view, tab = next((view, tab) for view, tab in zip(_TABS, tabs, strict=True) if tab.open)
    with tab:
        if view == "Train":
            _train(study, list(models.values()), titles)
        elif view == "Audit":
            audit(study, study.report(name) if models else None)
        elif not models:
            note("There is no model yet. Train one first.")
        elif view == "Compare":
            reports.compare(study, titles)
        elif view == "Manage":
            manage(study, models[name])
        elif view == "Report":
            reports.validation(study.report(name))
        else:
            (mistakes if view == "Mistakes" else reports.ablations)(study, study.report(name))


def _train(study: Study, models: Sequence[ModelEntry], titles: Mapping[str, str]) -> None:
    workspace = study.workspace
    present = Figures(workspace).get("origins", study.origins)
    left, right = st.columns([2, 3])
    with left.card("New run", height="content"):
        parent = choose_model(workspace, "Go on from", "parent", "Nothing: start afresh", titles)
        arguments = ["train", *_options(parent, selections(present))]
        if st.button(
            "Start training", type="primary", disabled=not present or is_running(workspace, "train")
        ):
            _start(workspace, arguments)
            st.rerun()
    with right.card("Latest run"):
        if run := follow(workspace, ["train"], "Training", lambda run: _course(workspace, run)):
            _ending(study, run, models)
        elif not is_running(workspace, "train"):
            aside(
                "No run has been started here." if present else "Training needs labels, and there are none."
            )


def _options(parent: str | None, origins: Sequence[str]) -> list[str]:
    def own(name: str, default: Any, options: Any = None) -> Any:
        return kept(name, default, options, link=False)

    def words(label: str, option: str, example: str) -> list[str]:
        typed = st.text_input(label, placeholder=example, **own(option, ""))
        return [f"--{option}={word}" for word in typed.replace(",", " ").split()]

    def one_of(label: str, option: str, titles: Mapping[str, str], values: Sequence[str]) -> str:
        chosen = st.selectbox(label, values, format_func=titles.__getitem__, **own(option, values[0], values))
        return f"--{option}={chosen}"

    def flag(label: str, option: str, about: str | None = None) -> list[str]:
        return [f"--{option}"] * st.checkbox(label, help=about, **own(option, False))

    options = [f"--from={parent}" if parent else one_of("Preset", "preset", _PRESETS, get_args(Preset))]
    options.append(one_of("Labels", "labels", SELECTIONS, origins))
    with st.expander("More options", **own("more", False)):
        options.append(f"--seed={st.number_input('Seed', 0, 2**31 - 1, **own('seed', 0))}")
        options += words("Settings", "set", "epochs=10 members=8")
        if parent:
            aside("A model keeps the preset and the signals of the one that it goes on from.")
        else:
            options += words("Signals to leave out", "without", "contact")
            options += flag(
                "Also read foot forces", "forces", "Every rollout that it scores then needs them."
            )
            options += flag("Also read the coming reference", "future-reference")
    return options


def _start(workspace: Workspace, arguments: Sequence[str]) -> None:
    launch(workspace, arguments)
    remember("model", None)  # The other tabs are to show the model that comes of it.


def _ending(study: Study, run: Run, models: Sequence[ModelEntry]) -> None:
    """A run that was stopped after it saved its model has done its work."""
    saved = next((model for model in models if _during(run, model.created_at)), None)
    if saved:
        report = study.report(saved.name)
        note(f"Training saved {saved.title or saved.name} {ago(saved.created_at)}.", tone="good")
        note(*report.notes, tone="warning")
        note(report.verdict, tag("a", "Open its report", href=f"/training?model={saved.name}&tab=Report"))
    else:
        show_end(run, "Training")
    if run.state == "interrupted" and not saved:
        with st.container(horizontal=True, vertical_alignment="center"):
            aside("Resume goes on from the last checkpoint, or starts afresh if the labels have changed.")
            st.button(
                "Resume", f"resume-{run.id}", on_click=doing("", _start, study.workspace, run.arguments)
            )
    _course(study.workspace, run)


def _course(workspace: Workspace, run: Run) -> None:
    aside(shlex.join(["humanscore", *run.arguments]))
    log = training_progress(workspace)
    if not log or not _during(run, log["updated_at"]):
        return
    if run.state == "running":
        stage, left = _STAGES.get(log["stage"], log["stage"].capitalize()), log.get("seconds_left")
        remaining = (
            "" if left is None else f", about {duration(log['updated_at'] + left - time.time())} left at most"
        )
        aside(f"{stage} ({log['label_origin']} labels){remaining}")
    if log["history"]:
        plots.altair(history_chart(log["history"], log["label_origin"]), 300)


def _during(run: Run, moment: float) -> bool:
    return run.started_at <= moment <= (run.ended_at or float("inf"))
