"""Putting the leaderboard together."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, select

from db.judgments import judgments
from db.tables import motions
from db.verdicts import LabelSelection
from db.workspace import Workspace
from humanscore.study.leaderboard.cells import Cell, cells
from humanscore.study.leaderboard.episodes import Episode, Field, current_episodes, shared_field
from humanscore.study.leaderboard.ranking import Ranking, rank_by_labels
from humanscore.study.leaderboard.scores import Scores, describe_model, score_episodes, stored_scores
from rollouts.g1 import FAMILIES
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers
from rollouts.utils.wording import counted, origin_note, some

Scope = Literal["all", "benchmark", "unseen"]
FEWEST_HUMAN_PAIRS = 20


@dataclass(frozen=True)
class BoardOptions:
    """What to rank. Without `labels`, human ones are used, or scripted ones while human ones are few."""

    model: Path | None = None
    trackers: tuple[str, ...] = ()
    motions: Scope = "all"
    labels: LabelSelection | None = None


@dataclass(frozen=True)
class Standing:
    """One tracker's row."""

    tracker: str
    overall: Cell
    families: dict[str, Cell]


@dataclass(frozen=True)
class Leaderboard:
    """Trackers, best first, with the `notes` that must stand beside the figures wherever they are shown."""

    trackers: list[Standing]
    motions: int
    model: str | None
    label_origin: str | None
    trained_on: int
    unscored: int
    left_out: dict[str, list[str]]
    ranking: Ranking | None
    notes: list[str]
    field: Field
    scores: Scores | None


def scored_leaderboard(
    workspace: Workspace, options: BoardOptions, workers: Workers
) -> tuple[Leaderboard, list[HumanScoreError]]:
    """The leaderboard after scoring what the model had not, and the model's refusals."""
    refused = []
    if options.model:
        describe_model(workspace, options.model)
        with workspace.read() as connection:
            scores, _, entered = _entrants(connection, options)
        missing = [episode for episode in entered.episodes if scores and not scores.of(episode)]
        refused = score_episodes(workspace, options.model, missing, workers) if missing else []
    return build_leaderboard(workspace, options), refused


def build_leaderboard(workspace: Workspace, options: BoardOptions) -> Leaderboard:
    """The leaderboard from what the database holds. It loads no model, so some rollouts may be `unscored`."""
    with workspace.read() as connection:
        scores, seen, entered = _entrants(connection, options)
        ranking = _ranking(connection, options)
    by_family = defaultdict(list)
    for episode in entered.episodes:
        by_family[episode.family].append(episode)
    order = [name for name in FAMILIES if name in by_family] + sorted(by_family.keys() - set(FAMILIES))
    families = {name: cells(by_family[name], entered.trackers, scores) for name in order}
    standings = [
        Standing(tracker, cell, {name: family[tracker] for name, family in families.items()})
        for tracker, cell in cells(entered.episodes, entered.trackers, scores).items()
    ]
    trained_on = len({episode.motion_id for episode in entered.episodes if episode.source_group in seen})
    unscored = sum(scores.of(episode) is None for episode in entered.episodes) if scores else 0
    return Leaderboard(
        trackers=_best_first(standings, entered.episodes),
        motions=len(entered.episodes) // len(entered.trackers),
        model=scores.model if scores else None,
        label_origin=scores.label_origin if scores else None,
        trained_on=trained_on,
        unscored=unscored,
        left_out={"trackers": entered.left_out_trackers, "motions": entered.left_out_motions},
        ranking=ranking,
        notes=[*_model_notes(scores, trained_on, unscored), *entered.notes, *_data_notes(entered, ranking)],
        field=entered,
        scores=scores,
    )


def _entrants(connection: Connection, options: BoardOptions) -> tuple[Scores | None, set[int], Field]:
    scores = stored_scores(connection, options.model) if options.model else None
    seen = _seen_groups(connection, scores)
    episodes = _in_scope(current_episodes(connection), options.motions, seen)
    return scores, seen, shared_field(episodes, options.trackers)


def _best_first(standings: list[Standing], episodes: list[Episode]) -> list[Standing]:
    """By HumanScore, then Succ. Frames executed come before MPJPE, which an early failure flatters."""
    executed: Counter[str] = Counter()
    for episode in episodes:
        executed[episode.tracker] += episode.frames_executed

    def merit(standing: Standing) -> tuple[float, ...]:
        cell = standing.overall
        score = cell.humanscore.value if cell.humanscore else -1
        return score, cell.succ.value, executed[standing.tracker], -cell.mpjpe.value

    return sorted(standings, key=merit, reverse=True)


def _seen_groups(connection: Connection, scores: Scores | None) -> set[int]:
    names = set(scores.trained_on if scores else ())
    return {
        group
        for name, group in connection.execute(select(*motions.c["name", "source_group"]))
        if name in names
    }


def _in_scope(episodes: list[Episode], scope: Scope, seen: set[int]) -> list[Episode]:
    if not episodes:
        raise HumanScoreError("No rollouts to rank yet. Take some in with `humanscore add ROLLOUTS`.")
    if scope == "benchmark" and not (episodes := [episode for episode in episodes if episode.benchmark]):
        raise HumanScoreError(
            "No motion is marked as a benchmark motion. Mark some with `humanscore benchmark`."
        )
    if scope == "unseen" and not (episodes := [e for e in episodes if e.source_group not in seen]):
        raise HumanScoreError("The model was trained on every motion here. Add rollouts of other motions.")
    return episodes


def _ranking(connection: Connection, options: BoardOptions) -> Ranking | None:
    judged = judgments(connection, options.labels or "human")
    if len(judged) < FEWEST_HUMAN_PAIRS and not options.labels:
        judged = max(judged, judgments(connection, "scripted"), key=len)
    if asked := set(options.trackers):
        judged = [j for j in judged if j.pair.tracker_a in asked and j.pair.tracker_b in asked]
    return rank_by_labels(judged)


def _model_notes(scores: Scores | None, trained_on: int, unscored: int) -> list[str]:
    if not scores:
        return ["HumanScore is missing until a model is trained."]
    notes = [note] if (note := origin_note(scores.label_origin or "")) else []
    if trained_on:
        notes.append(f"The table includes {counted(trained_on, 'motion')} that the model was trained on.")
    if unscored:
        notes.append(
            f"No HumanScore for {counted(unscored, 'rollout')}, so the cells that hold them are missing."
        )
    return notes


def _data_notes(entered: Field, ranking: Ranking | None) -> list[str]:
    notes = []
    if glitched := sorted({episode.motion for episode in entered.episodes if episode.glitch}):
        notes.append(f"The reference has an impossible jump in {some(glitched)}.")
    if ranking and ranking.has_leagues:
        notes.append("Trackers of different leagues were never compared, so their ratings do not compare.")
    return notes
