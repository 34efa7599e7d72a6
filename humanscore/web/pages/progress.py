"""The page that says how far labelling has come, and adds pairs."""

from collections import Counter

import streamlit as st

from annotate.people import Person, list_people
from annotate.progress import STAGES, Progress, label_counts, label_history, pool_progress
from db.models import latest_model
from db.overlap import get_overlap
from db.workspace import Workspace
from humanscore.web.widgets import plots
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import aside, heading, note, tiles
from humanscore.web.widgets.runs import follow, is_running, launch, show_end
from rollouts.utils.wording import counted

TRACKER_PAIRS_SHOWN = 30
_STRATEGIES = {
    "balanced": "Evenly over families and trackers",
    "uncertain": "Where the latest model is least sure",
}


def show(workspace: Workspace, person: Person) -> None:
    """Draw the page."""
    corner = heading("Progress", "How much of the pool is labelled.")
    figures = Figures(workspace)
    progress = figures.read(pool_progress)
    if progress.overall:
        _headlines(figures, progress)
        _breakdown(progress)
    else:
        note("There are no pairs yet. Take in rollouts with `humanscore add ROLLOUTS`, then add pairs here.")
    left, right = st.columns(2)
    if history := figures.read(label_history):
        with left.card("Labels over time"):
            plots.growth(history)
    with (right if history else left).card("Add pairs"):
        _add_pairs(workspace)
    figures.offer_refresh(corner)


def _headlines(figures: Figures, progress: Progress) -> None:
    with figures.workspace.read() as connection:
        overlap = get_overlap(connection)
        excluded = [person.id for person in list_people(connection) if person.excluded]
    counts = {"human": Counter[int]()} | figures.read(label_counts)
    total, done = progress.overall.total(), progress.overall[STAGES[0]]
    share = "each" if overlap.share == 1 or overlap.labels == 1 else f"for {overlap.share:.0%} of them"
    sources = {"human": "annotator", "scripted": "scripted judge"}

    def given(origin: str, each: Counter[int]) -> tuple[str, str, str]:
        remark = f"from {counted(len(each), sources[origin])}"
        if left_out := sum(each[person] for person in excluded):
            remark += f", with {counted(left_out, 'label')} excluded"
        return f"{origin.capitalize()} labels", f"{each.total():,}", remark

    tiles(
        ("Pairs in the pool", f"{total:,}", f"{counted(overlap.labels, 'human vote')} wanted {share}"),
        ("Done", f"{100 * done // total}%", f"{counted(done, 'pair')}, {total - done:,} to go"),
        *(given(origin, each) for origin, each in counts.items()),
    )


def _breakdown(progress: Progress) -> None:
    left, right = st.columns(2)
    with left.card("By family"):
        plots.stages(dict(sorted(progress.families.items())))
    with right.card("By tracker pair"):
        tallies = progress.tracker_pairs
        behind = sorted(tallies, key=lambda names: tallies[names][STAGES[0]] / tallies[names].total())
        plots.stages({" / ".join(names): tallies[names] for names in sorted(behind[:TRACKER_PAIRS_SHOWN])})
        if len(behind) > TRACKER_PAIRS_SHOWN:
            aside(f"The {TRACKER_PAIRS_SHOWN} that are furthest behind, of {len(behind):,}.")


def _add_pairs(workspace: Workspace) -> None:
    strategies = list(_STRATEGIES) if latest_model(workspace) else ["balanced"]
    with st.form("pairs", border=False):
        with st.container(horizontal=True):
            count = st.number_input("How many", 1, 1_000_000, 500, step=100, width=160)
            strategy = st.selectbox("Chosen", strategies, format_func=_STRATEGIES.__getitem__)
        if st.form_submit_button("Add pairs", type="primary", disabled=is_running(workspace, "pair")):
            launch(workspace, ["pair", f"--count={count}", f"--strategy={strategy}"])
    if run := follow(workspace, ["pair"], "Adding pairs"):
        show_end(run, "Adding pairs", run.output())
