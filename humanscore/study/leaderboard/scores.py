"""HumanScores of a study's rollouts, computed once for each model and kept in the database."""

import hashlib
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from db.leaderboard import content_ids, save_scores, score_table
from db.models import find_model, latest_model, model_path
from db.settings import get_setting, set_setting
from db.workspace import Workspace
from humanscore.study.leaderboard.entries import Entries
from rollouts.g1 import SLOWEST_FPS, WINDOW
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers
from rollouts.utils.progress import progress

_BATCH, _REFUSALS_SHOWN = 500, 5


@dataclass(frozen=True)
class ModelFile:
    """A model as the database knows it. The rest is empty until `describe_model` has read the file."""

    path: Path
    digest: str
    label_origin: str | None
    trained_on: list[str]


def model_file(workspace: Workspace, given: str | PathLike[str] | None) -> Path | None:
    """A file, or one of the study's models by name or title. By default it is the latest."""
    if given is None:
        return latest_model(workspace)
    if Path(given).is_file():
        return Path(given)
    if Path(given).suffix in (".safetensors", ".pt") or len(Path(given).parts) > 1:
        raise HumanScoreError(f"{given}: no such model file. `humanscore train` makes one.")
    return model_path(workspace, find_model(workspace, str(given)).name)


def known_model(connection: Connection, path: Path) -> ModelFile:
    """This loads neither the model nor torch."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    about = get_setting(connection, f"model:{digest}", {"label_origin": None, "trained_on": []})
    return ModelFile(path, digest, about["label_origin"], about["trained_on"])


def describe_model(workspace: Workspace, path: Path) -> None:
    """Note what a model was trained on, the first time that it is met."""
    with workspace.read() as connection:
        model = known_model(connection, path)
    if model.label_origin is None:
        from rm.scoring import load_model

        scorer = load_model(path)
        about = {"label_origin": scorer.label_origin, "trained_on": list(scorer.trained_on)}
        with workspace.write() as connection:
            set_setting(connection, f"model:{model.digest}", about)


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
    from rm.scoring import score_all

    rollouts, lengths = entries.rollouts[wanted], entries.length[wanted]
    ends, ids = lengths, rollouts["id"].tolist()
    if model.label_origin == "unknown":
        # The authors' checkpoints ignore missing frames. Here a window that lacks any counts as 0.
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
