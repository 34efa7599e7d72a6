"""The page that says how far labelling has come, and adds pairs."""

import streamlit as st

from annotate.people import Person
from annotate.progress import STAGES
from humanscore.study.labelling.monitoring import ProgressResult
from humanscore.study.labelling.outlook import Outlook
from humanscore.study.labelling.settings import StudySettings
from humanscore.study.status import Status
from humanscore.study.study import Study
from humanscore.web.widgets import plots
from humanscore.web.widgets.figures import Figures
from humanscore.web.widgets.markup import aside, heading, note, tag, tiles
from humanscore.web.widgets.memory import kept
from humanscore.web.widgets.runs import follow, is_running, launch, show_end
from rollouts.utils.wording import counted

TRACKER_PAIRS_SHOWN = 30
_STRATEGIES = {
    "balanced": "Evenly over families and trackers",
    "uncertain": "Where the latest model is least sure",
}


def show(study: Study, person: Person) -> None:
    """Draw the page."""
    corner = heading("Progress", "How much of the pool is labelled.")
    figures = Figures(study.workspace)
    progress = figures.get("progress", study.progress)
    if progress.overall:
        _headlines(progress, study.settings())
        _outlook(figures.get("outlook", study.outlook))
        _breakdown(progress)
    else:
        _first_step(figures.get("status", study.status))
    left, right = st.columns(2)
    if progress.history:
        with left.card("Labels over time"):
            plots.growth(progress.history)
    with (right if progress.history else left).card("Add pairs"):
        _add_pairs(study)
    figures.offer_refresh(corner)


def _first_step(status: Status) -> None:
    if status.trackers > 1:
        held = f"{counted(status.rollouts, 'rollout')} of {status.trackers} trackers"
        note(f"There are no pairs yet. The study has {held}: add pairs of them below.")
    else:
        needed = "a second tracker's rollouts" if status.trackers else "rollouts of two trackers"
        link = tag("a", "Rollouts page", href="/rollouts")
        note(tag("span", f"There are no pairs yet. Add {needed} on the ", link, ", then add pairs here."))


def _headlines(progress: ProgressResult, settings: StudySettings) -> None:
    total, done = progress.overall.total(), progress.overall[STAGES[0]]
    share = "each" if settings.share == 1 or settings.overlap == 1 else f"for {settings.share:.0%} of them"
    fixed = f"{counted(settings.overlap, 'human vote')} wanted {share}"
    wanted = "each voted on while its answer is in doubt" if settings.adaptive else fixed
    sources = {"human": "annotator", "scripted": "scripted judge"}

    def given(origin: str) -> tuple[str, str, str]:
        remark = f"from {counted(progress.annotators[origin], sources[origin])}"
        if left_out := progress.excluded[origin]:
            remark += f", with {counted(left_out, 'label')} excluded"
        return f"{origin.capitalize()} labels", f"{progress.labels[origin]:,}", remark

    tiles(
        ("Pairs in the pool", f"{total:,}", wanted),
        ("Done", f"{100 * done // total}%", f"{counted(done, 'pair')}, {total - done:,} to go"),
        *map(given, progress.labels),
        *[("Rulings", f"{progress.rulings:,}", "by researchers")] * bool(progress.rulings),
    )


def _outlook(outlook: Outlook) -> None:
    settled = {True: "Settled", False: "Not settled"}
    tiles(
        ("Ranking", settled[outlook.ranking_settled], outlook.ranking),
        ("Align rate", settled[outlook.align_rate_settled], outlook.align_rate),
        ("Hours to go", f"{outlook.hours:,.1f}", outlook.pace),
        ("Cost to go", f"{outlook.cost:,.0f}", f"at {outlook.hourly_pay:g} an hour, as set in Settings"),
    )


def _breakdown(progress: ProgressResult) -> None:
    left, right = st.columns(2)
    with left.card("By family"):
        plots.stages(dict(sorted(progress.families.items())))
    with right.card("By tracker pair"):
        tallies = progress.tracker_pairs
        behind = sorted(tallies, key=lambda names: tallies[names][STAGES[0]] / tallies[names].total())
        plots.stages({names: tallies[names] for names in sorted(behind[:TRACKER_PAIRS_SHOWN])})
        if len(behind) > TRACKER_PAIRS_SHOWN:
            aside(f"The {TRACKER_PAIRS_SHOWN} that are furthest behind, of {len(behind):,}.")


def _add_pairs(study: Study) -> None:
    workspace, strategies = study.workspace, list(_STRATEGIES) if study.models().models else ["balanced"]
    with st.container(horizontal=True):
        count = st.number_input(
            "How many", 1, 1_000_000, step=100, width=160, **kept("count", 500, link=False)
        )
        strategy = st.selectbox(
            "Chosen",
            strategies,
            format_func=_STRATEGIES.__getitem__,
            **kept("strategy", "balanced", strategies, link=False),
        )
    if st.button("Add pairs", type="primary", disabled=is_running(workspace, "pair")):
        launch(workspace, ["pair", f"--count={count}", f"--strategy={strategy}"])
        st.rerun()
    if run := follow(workspace, ["pair"], "Adding pairs"):
        show_end(run, "Adding pairs", run.output())
