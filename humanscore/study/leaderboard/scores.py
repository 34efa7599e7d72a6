"""HumanScores of a study's rollouts, computed once for each model and kept in the database."""

import hashlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from db.leaderboard import content_ids, save_scores, score_table
from db.workspace import Workspace
from humanscore.study.leaderboard.entries import Entries
from rm.trust import read_description
from rollouts.g1 import SLOWEST_FPS, WINDOW
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers
from rollouts.utils.progress import progress

_BATCH, _REFUSALS_SHOWN = 500, 5


@dataclass(frozen=True)
class ModelFile:
    """What a model's file says of it. Scores are kept under its `digest`."""

    path: Path
    digest: str
    label_origin: str
    trained_on: list[str]
    ignores_missing_frames: bool


def describe_model(path: Path) -> ModelFile:
    """This loads neither the model nor torch."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    about = read_description(path)
    return ModelFile(
        path, digest, about.get("label_origin", "unknown"), about.get("trained_on", []), not about
    )


def stored_scores(connection: Connection, model: ModelFile, entries: Entries) -> Array:
    """Trackers x motions: 0 where a tracker has no rollout, and NaN where its rollout has no score."""
    stored, ids = score_table(connection, model.digest), entries.rollouts["id"]
    by_id = np.zeros(max(ids.max(), stored["rollout_id"].max(initial=0)) + 1, stored.dtype)
    by_id[stored["rollout_id"]] = stored
    found = np.where(by_id["frames"][ids] == entries.length, by_id["humanscore"][ids], np.nan)
    return np.where(entries.ran, found, 0)


def unscored(entries: Entries, scores: Array) -> Array:
    """The entries that have no score and could get one."""
    return np.isnan(scores) & (entries.rollouts["fps"] >= SLOWEST_FPS)


def score_entries(
    workspace: Workspace, model: ModelFile, entries: Entries, wanted: Array, workers: Workers
) -> list[HumanScoreError]:
    """Score the `wanted` entries, saving as it goes. Return the model's refusals."""
    from rm.parallel_scoring import score_all

    rollouts, lengths = entries.rollouts[wanted], entries.length[wanted]
    ends, ids = lengths, rollouts["id"].tolist()
    if model.ignores_missing_frames:
        # The authors' checkpoints do. So that stopping gains nothing, a window that lacks any counts as 0.
        ends = np.where(rollouts["recorded"] < lengths, rollouts["recorded"] // WINDOW * WINDOW, lengths)
        ends = np.where(entries.success[wanted], lengths, ends)
    with workspace.read() as connection:
        content = content_ids(connection, ids)
    clips = [
        workspace.clip(content[rollout], 0, end or 1, fps)
        for rollout, end, fps in zip(ids, ends.tolist(), rollouts["fps"].tolist(), strict=True)
    ]
    results = enumerate(progress(score_all(model.path.absolute(), clips, workers), "Scoring", len(clips)))
    motions, refused = entries.motions["name"][np.nonzero(wanted)[1]], []
    while batch := list(islice(results, _BATCH)):
        rows = []
        for index, (_, result) in batch:
            if isinstance(result, HumanScoreError):
                refused.append(HumanScoreError(f"{rollouts['tracker'][index]} on {motions[index]}: {result}"))
            else:
                score = result.humanscore * float(ends[index] / lengths[index])
                row = {"rollout_id": ids[index], "frames": int(lengths[index])}
                rows.append(row | {"humanscore": score, "worst_start": result.worst_start})
        with workspace.write() as connection:
            save_scores(connection, model.digest, rows)
    if len(refused) > _REFUSALS_SHOWN:
        refused[_REFUSALS_SHOWN:] = [HumanScoreError(f"The model refused {len(refused):,} rollouts in all.")]
    return refused
