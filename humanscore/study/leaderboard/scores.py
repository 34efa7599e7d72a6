"""HumanScores of a study's rollouts, computed once for each model and kept in the database."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from db.settings import get_setting, set_setting
from db.tables import scores
from db.workspace import Workspace
from humanscore.study.leaderboard.episodes import Episode
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import Workers
from rollouts.utils.progress import progress

_BATCH = 500


@dataclass(frozen=True)
class Scores:
    """What one model has scored: for a rollout id and length, the HumanScore and its worst window's start."""

    model: str
    label_origin: str | None
    trained_on: list[str]
    by_rollout: dict[tuple[int, int], tuple[float, int]]

    def of(self, episode: Episode) -> tuple[float, int] | None:
        """The episode's HumanScore and the start of its worst window, if it has been scored."""
        return self.by_rollout.get((episode.id, episode.length))


def stored_scores(connection: Connection, model: Path) -> Scores:
    """The scores that the database holds for this model file. This loads neither the model nor torch."""
    digest = _digest(model)
    about = get_setting(connection, f"model:{digest}", {"label_origin": None, "trained_on": []})
    query = select(*scores.c["rollout_id", "frames", "humanscore", "worst_start"]).where(
        scores.c.model == digest
    )
    found = {(rollout, frames): (score, worst) for rollout, frames, score, worst in connection.execute(query)}
    return Scores(model.stem, about["label_origin"], about["trained_on"], found)


def describe_model(workspace: Workspace, model: Path) -> None:
    """Note what a model was trained on, the first time that it is met."""
    name = f"model:{_digest(model)}"
    with workspace.read() as connection:
        if get_setting(connection, name):
            return
    from rm.scoring import load_model

    scorer = load_model(model)
    with workspace.write() as connection:
        set_setting(
            connection, name, {"label_origin": scorer.label_origin, "trained_on": list(scorer.trained_on)}
        )


def score_episodes(
    workspace: Workspace, model: Path, episodes: Sequence[Episode], workers: Workers
) -> list[HumanScoreError]:
    """Score episodes, saving as it goes. Return the model's refusals."""
    from rm.scoring import score_all

    digest = _digest(model)
    clips = [workspace.clip(episode.content_id, 0, episode.length) for episode in episodes]
    results = zip(
        episodes, progress(score_all(model.absolute(), clips, workers), "Scoring", len(clips)), strict=True
    )
    refused = []
    while batch := list(islice(results, _BATCH)):
        rows = []
        for episode, (_, result) in batch:
            if isinstance(result, HumanScoreError):
                refused.append(HumanScoreError(f"{episode.tracker} on {episode.motion}: {result}"))
            else:
                score = {"humanscore": result.humanscore, "worst_start": result.worst_start}
                rows.append({"model": digest, "rollout_id": episode.id, "frames": episode.length, **score})
        if rows:
            with workspace.write() as connection:
                again = scores.c.rollout_id.in_([row["rollout_id"] for row in rows])
                connection.execute(delete(scores).where(scores.c.model == digest, again))
                connection.execute(insert(scores), rows)
    return refused


def _digest(model: Path) -> str:
    with model.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
