"""Putting the leaderboard together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np
from sqlalchemy import Connection

from db.leaderboard import content_ids, label_table, motion_table, remarkable_rollouts, rollout_table
from db.verdicts import LabelSelection
from db.workspace import Workspace
from humanscore.study.conditions import condition_notes
from humanscore.study.leaderboard import notes
from humanscore.study.leaderboard.columns import USUAL_COLUMNS
from humanscore.study.leaderboard.entries import Entries, enter, numbered
from humanscore.study.leaderboard.ranking import Ranking, judged_pairs, rank_by_labels
from humanscore.study.leaderboard.result import Leaderboard
from humanscore.study.leaderboard.scores import (
    ModelFile,
    describe_model,
    score_entries,
    stored_scores,
    unscored,
)
from humanscore.study.leaderboard.standings import rank
from humanscore.study.models.trust import model_notes
from rollouts.clips import stored_path, stored_reference
from rollouts.metric_table import METRICS, Protocol, check_protocol
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_choice
from rollouts.utils.parallel import Workers
from rollouts.utils.wording import counted

Scope = Literal["all", "benchmark", "unseen", "shared"]
FEWEST_HUMAN_PAIRS = 20
_NONE_IN_SCOPE = {
    "benchmark": "No motion is marked as a benchmark motion. Mark some with `humanscore benchmark`.",
    "unseen": "The model was trained on every motion here. Add rollouts of other motions.",
}


@dataclass(frozen=True)
class BoardOptions:
    """What to rank. Without `labels`, human ones are used, or scripted ones while human ones are few."""

    model: Path | None = None
    trackers: tuple[str, ...] = ()
    motions: Scope = "all"
    labels: LabelSelection | None = None
    protocol: Protocol = "paper"
    columns: tuple[str, ...] = USUAL_COLUMNS

    def __post_init__(self) -> None:
        check_choice("--motions", self.motions, get_args(Scope))
        check_protocol(self.protocol)


class _Read(NamedTuple):
    """`rollouts` are all the study's. `groups` has each one's source group, or -1 out of scope."""

    model: ModelFile | None
    rollouts: Array
    groups: Array
    entries: Entries
    trained_on: int


def build_leaderboard(
    workspace: Workspace, options: BoardOptions, workers: Workers | None = None
) -> Leaderboard:
    """The leaderboard. Without `workers` it loads no model, so some rollouts may be `unscored`."""
    robot, refused = workspace.robot, []
    with workspace.read() as connection:
        model, _, _, entries, trained_on = found = _read(workspace, connection, options)
        scores = stored_scores(connection, model, entries) if model else np.full(entries.length.shape, np.nan)
        ranking = _ranking(connection, options, found)
        flagged, remarks = notes.remarks(
            entries, remarkable_rollouts(connection, len(robot.joints)), len(robot.joints)
        )
        remarks += condition_notes(connection, entries.trackers)
    if workers and model and unscored(entries, scores).any():
        refused = score_entries(workspace, model, entries, unscored(entries, scores), workers)
        with workspace.read() as connection:
            scores = stored_scores(connection, model, entries)
    waiting = int(unscored(entries, scores).sum()) if model else 0
    standings, comparisons = rank(entries, scores, options.protocol, options.columns)
    about_model = _model_notes(workspace, options, trained_on, waiting)
    return Leaderboard(
        trackers=standings,
        comparisons=comparisons,
        columns=list(options.columns),
        protocol=options.protocol,
        robot=robot.name,
        scope=options.motions,
        motions=len(entries.motions),
        motion_names=sorted(entries.motions["name"]),
        model=model.path.stem if model else None,
        label_origin=model.label_origin if model else None,
        trained_on=trained_on,
        unscored=waiting,
        left_out={"trackers": entries.left_out_trackers, "motions": entries.left_out_motions},
        flagged=flagged,
        ranking=ranking,
        notes=[
            *about_model,
            *notes.entry_notes(entries, bool(options.trackers)),
            *remarks,
            *notes.drift_notes(entries, robot.scale),
            *_ranking_notes(options, ranking),
        ],
        model_notes=about_model,
        refused=refused,
        entries=entries,
        scores=scores,
        model_file=model,
    )


def _read(workspace: Workspace, connection: Connection, options: BoardOptions) -> _Read:
    model = describe_model(options.model) if options.model and options.model.exists() else None
    if options.motions == "unseen" and options.model and not model:
        raise HumanScoreError(
            f"{options.model.name} is missing, so the motions that it never saw are not known."
        )
    metrics = METRICS.keys() & {*options.columns, "mpjpe", "root_drift"}
    motions, rollouts = motion_table(connection), rollout_table(connection, options.protocol, sorted(metrics))
    learnt = numbered(motions["name"], model.trained_on if model else []) >= 0
    seen = partial(np.isin, test_elements=motions["source_group"][learnt])
    scopes = {"benchmark": motions["benchmark"], "unseen": ~seen(motions["source_group"])}
    in_scope = np.isin(rollouts["motion_id"], motions["id"][scopes.get(options.motions, slice(None))])
    if not (in_use := rollouts["current"] & ~rollouts["retired"]).any():
        raise HumanScoreError("No rollouts to rank yet. Take some in with `humanscore add ROLLOUTS`.")
    if not (in_use & in_scope).any():
        raise HumanScoreError(_NONE_IN_SCOPE[options.motions])
    current, shared = rollouts[in_scope & rollouts["current"]], options.motions == "shared"
    entries = enter(motions, current, options.trackers, shared, _reference_check(workspace, connection))
    if shared:
        in_scope = np.isin(rollouts["motion_id"], entries.rollouts["motion_id"])
    groups = motions["source_group"][np.searchsorted(motions["id"], rollouts["motion_id"])]
    return _Read(
        model,
        rollouts,
        np.where(in_scope, groups, -1),
        entries,
        int(seen(entries.motions["source_group"]).sum()),
    )


def _reference_check(workspace: Workspace, connection: Connection) -> Callable[[int, int], bool]:
    def alike(*ids: int) -> bool:
        from rollouts.duplicates import same_reference

        paths = (stored_path(workspace.rollouts, each) for each in content_ids(connection, ids).values())
        return same_reference(*map(stored_reference, paths), roughly=True)

    return alike


def _ranking(connection: Connection, options: BoardOptions, found: _Read) -> Ranking | None:
    judged = judged_pairs(label_table(connection, options.labels or "human"))
    if len(judged) < FEWEST_HUMAN_PAIRS and not options.labels:
        judged = max(judged, judged_pairs(label_table(connection, "scripted")), key=len)
    rollouts, entries = found.rollouts, found.entries
    names = sorted(set(options.trackers or rollouts["tracker"]))
    tracker = np.where(found.groups >= 0, numbered(rollouts["tracker"], names), -1)
    a, b = (np.searchsorted(rollouts["id"], judged[name]) for name in ("rollout_a", "rollout_b"))
    kept = (tracker[a] >= 0) & (tracker[b] >= 0)
    lacking = {name for name, lack in zip(entries.trackers, entries.lack, strict=True) if lack.any()}
    groups = found.groups[a[kept]]
    return rank_by_labels(names, tracker[a[kept]], tracker[b[kept]], judged[kept], groups, lacking)


def _model_notes(workspace: Workspace, options: BoardOptions, trained_on: int, waiting: int) -> list[str]:
    if not options.model:
        return ["HumanScore is missing until a model is trained."]
    if not options.model.exists():
        return [f"HumanScore is missing, since {options.model.name} is. Restore that file, or train again."]
    found = model_notes(options.model, workspace)
    if trained_on:
        found.append(f"The table includes {counted(trained_on, 'motion')} that the model was trained on.")
    if waiting:
        found.append(
            f"No HumanScore for {counted(waiting, 'rollout')}, so the cells that hold them are missing."
        )
    return found


def _ranking_notes(options: BoardOptions, ranking: Ranking | None) -> list[str]:
    if options.motions == "benchmark":
        return ["There are no ratings, because pairs of benchmark motions are never labelled or counted."]
    if ranking and ranking.has_leagues:
        return ["Trackers of different leagues were never compared, so their ratings do not compare."]
    return []
