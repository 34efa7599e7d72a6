"""Whether more labels would change a study's results, and what finishing its pool would cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from sqlalchemy import Connection

from annotate.recruiting.work import seconds_a_vote
from annotate.settings import get_hourly_pay
from db.leaderboard import label_table, motion_table, rollout_table
from db.models import list_models
from db.overlap import votes_wanted
from db.workspace import Workspace
from humanscore.results.result import Result
from humanscore.study.leaderboard.ranking import Ranking, Rating, judged_pairs, rank_by_labels
from humanscore.study.models.reports import load_report
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import counted, some

ASSUMED_SECONDS = 10
TIED_POINTS = 70
"""Neighbours are tied if their gap is known to be under this: the better wins under 60 % of their pairs."""
SETTLED_MARGIN = 0.05


@dataclass(frozen=True)
class Outlook(Result):
    """`ranking` and `align_rate` say in a sentence why each has settled or not. Only human labels count.

    `votes` are still wanted by the pool. `seconds` is what one has cost so far, or None before any.
    """

    ranking_settled: bool
    ranking: str
    align_rate_settled: bool
    align_rate: str
    votes: int
    seconds: float | None
    hours: float
    hourly_pay: float
    cost: float

    def sections(self) -> Iterator[str]:
        yield f"The ranking has {'not ' * (not self.ranking_settled)}settled. {self.ranking}"
        yield f"The align rate has {'not ' * (not self.align_rate_settled)}settled. {self.align_rate}"
        yield f"To go: {self.hours:,.1f} hours, for {self.pace}."
        yield f"At {self.hourly_pay:g} an hour that costs {self.cost:,.0f}."

    @property
    def pace(self) -> str:
        """What the hours come from."""
        each = f"{self.seconds:.1f} s each" if self.seconds else f"an assumed {ASSUMED_SECONDS} s each"
        return f"about {counted(self.votes, 'vote')} at {each}"


def study_outlook(workspace: Workspace) -> Outlook:
    """The outlook by the labels so far, and by the latest model that was trained on human labels."""
    with workspace.read() as connection:
        ranking = _human_ranking(connection)
        votes, seconds, pay = votes_wanted(connection), seconds_a_vote(connection), get_hourly_pay(connection)
    hours = votes * (seconds or ASSUMED_SECONDS) / 3600
    return Outlook(*_ranking(ranking), *_align_rate(workspace), votes, seconds, hours, pay, hours * pay)


def _human_ranking(connection: Connection) -> Ranking | None:
    judged = judged_pairs(label_table(connection, "human"))
    motions, rollouts = motion_table(connection), rollout_table(connection, "paper", ())
    names, tracker = np.unique(rollouts["tracker"], return_inverse=True)
    a, b = (np.searchsorted(rollouts["id"], judged[name]) for name in ("rollout_a", "rollout_b"))
    groups = motions["source_group"][np.searchsorted(motions["id"], rollouts["motion_id"][a])]
    return rank_by_labels(names.tolist(), tracker[a], tracker[b], judged, groups)


def _ranking(ranking: Ranking | None) -> tuple[bool, str]:
    if ranking is None:
        return False, "There are no human labels yet."
    if ranking.has_leagues:
        return False, "Some trackers have not been compared with the others."
    if any(rated.interval is None for rated in ranking.ratings):
        return False, "Too few motions have labels to tell."
    relations = [(f"{x.tracker} and {y.tracker}", _relation(x, y)) for x, y in pairwise(ranking.ratings)]
    if unsure := [names for names, relation in relations if relation == "unsure"]:
        return False, f"These could still change places: {some(unsure, 3)}."
    ties = [names for names, relation in relations if relation == "tied"]
    return True, "Each tracker is clear of the next" + (f", but for ties: {some(ties, 3)}." if ties else ".")


def _relation(better: Rating, worse: Rating) -> str:
    assert better.interval and worse.interval
    if better.interval[0] > worse.interval[1]:
        return "clear"
    return "tied" if better.interval[1] - worse.interval[0] < TIED_POINTS else "unsure"


def _align_rate(workspace: Workspace) -> tuple[bool, str]:
    model = next((model for model in list_models(workspace) if model.label_origin == "human"), None)
    if model is None:
        return False, "No model has been trained on human labels yet."
    try:
        report = load_report(workspace, model.name)
    except HumanScoreError:
        return False, "The latest model's report cannot be read. Train again."
    if report.stale or report.out_of_date:
        return False, "The latest model is out of date. Train again."
    if report.align_rate is None or report.interval is None:
        return False, "Too few test motions have labels to tell."
    low, high = report.interval
    figure = (
        f"It is {report.align_rate:.2f} ({low:.2f} to {high:.2f}) on {counted(report.pairs, 'test pair')}."
    )
    if (excess := (high - low) / 2 / SETTLED_MARGIN) <= 1:
        return True, figure
    return (
        False,
        f"{figure} A margin of {SETTLED_MARGIN} needs about {excess**2:.1f} times as many test motions.",
    )
