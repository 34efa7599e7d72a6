"""The page that trains HumanScore and shows what came of it."""

from typing import get_args

import streamlit as st

from annotate.people import Person
from annotate.progress import label_counts
from db.models import list_models
from db.workspace import Workspace
from humanscore.jobs.runs import Run
from humanscore.results.charts import history_chart
from humanscore.study.reports import load_report, training_progress
from humanscore.web.pages import reports
from humanscore.web.widgets import plots
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import aside, heading, note
from humanscore.web.widgets.origins import SELECTIONS, selections
from humanscore.web.widgets.runs import follow, is_running, launch, show_end
from rm.settings import Preset

_PRESETS = {
    "fast": "fast: a compact ensemble, minutes on a CPU",
    "paper": "paper: the paper's large model, for a GPU",
    "released": "released: the authors' released model, for a GPU",
}
_STAGES = {
    "features": "Preparing features",
    "training": "Training",
    "validating": "Validating",
    "done": "Saving",
}
_VIEWS = {"Report": reports.validation, "Mistakes": reports.mistakes, "Ablations": reports.ablations}


def show(workspace: Workspace, person: Person) -> None:
    """Draw the page."""
    corner = heading("Training", "Train HumanScore, and see how it does on motions that it never saw.")
    models = {row.name: f"{row.name} ({row.label_origin} labels)" for row in list_models(workspace)}
    name = None
    if models:
        name = corner.selectbox(
            "Model", models, format_func=models.__getitem__, label_visibility="collapsed", width=400
        )
    st.session_state.setdefault("tab", "Report" if models and not is_running(workspace, "train") else "Train")
    train, *views, compare = st.tabs(["Train", *_VIEWS, "Compare"], key="tab", on_change="rerun")
    if train.open:
        with train:
            _train(workspace)
    for tab, view in zip([*views, compare], [*_VIEWS.values(), None], strict=True):
        if tab.open:
            with tab:
                if name is None:
                    note("There is no model yet. Train one first.")
                elif view:
                    view(workspace, load_report(workspace, name))
                else:
                    reports.compare(workspace, list(models))


def _train(workspace: Workspace) -> None:
    counts = Figures(workspace).read(label_counts)
    left, right = st.columns([2, 3])
    with left.card("New run", height="content"), st.form("train", border=False):
        preset = st.selectbox("Preset", get_args(Preset), format_func=_PRESETS.__getitem__)
        labels = st.selectbox("Labels", selections(counts), format_func=SELECTIONS.__getitem__)
        with st.expander("More options"):
            seed = st.number_input("Seed", 0, 2**31 - 1)
            settings = st.text_input("Settings", placeholder="epochs=10 members=8").replace(",", " ").split()
            without = (
                st.text_input("Signals to leave out", placeholder="foot_force").replace(",", " ").split()
            )
            future = st.checkbox("Also read the coming reference")
        if st.form_submit_button(
            "Start training", type="primary", disabled=not counts or is_running(workspace, "train")
        ):
            options = [*(f"--set={each}" for each in settings), *(f"--without={each}" for each in without)]
            options += ["--future-reference"] * future
            launch(
                workspace, ["train", f"--preset={preset}", f"--labels={labels}", f"--seed={seed}", *options]
            )
    with right.card("Latest run"):
        run = follow(workspace, ["train"], "Training", lambda run: _course(workspace, run))
        if run:
            show_end(run, "Training")
        if run is None:
            aside(
                "No run has been started from this page."
                if counts
                else "Training needs labels, and there are none."
            )
        elif run.state == "interrupted":
            aside("Start it again with the same options and labels, and it goes on from its last checkpoint.")
        elif run.state == "done":
            _course(workspace, run)


def _course(workspace: Workspace, run: Run) -> None:
    aside(" ".join(["humanscore", *run.arguments]))
    log = training_progress(workspace)
    if not log or not run.started_at <= log["updated_at"] <= (run.ended_at or float("inf")):
        return
    if run.state == "running":
        aside(f"{_STAGES[log['stage']]} ({log['label_origin']} labels)")
    else:
        report = load_report(workspace, log["model"])
        note(report.verdict, *report.notes, "The Report tab has the figures.")
    if log["history"]:
        plots.altair(history_chart(log["history"], log["label_origin"]), 300)
