"""Checking that a study's files are what its tables say they are."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from sqlalchemy import Connection, select

from db.tables import models, motions, rollouts
from rollouts.clips import is_intact, stored_path
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import parallel_map
from rollouts.utils.progress import progress
from rollouts.utils.wording import counted, some


def check_rollouts(connection: Connection, folder: Path, content_ids: set[str] | None = None) -> None:
    """Refuse, by tracker and motion, stored rollouts that are missing or do not match their content ids."""
    query = select(rollouts.c.content_id, rollouts.c.tracker, motions.c.name).join(motions)
    names = {
        stored_path(folder, content_id): f"{tracker} on {motion} ({content_id}.safetensors)"
        for content_id, tracker, motion in connection.execute(query)
        if content_ids is None or content_id in content_ids
    }
    results = progress(parallel_map(is_intact, list(names), quick=True), "Checking rollouts", len(names))
    if damaged := sorted(names[path] for path, intact in results if intact is not True):
        raise HumanScoreError(
            f"Missing or damaged, {counted(len(damaged), 'stored rollout')}: {some(damaged)}. The labels are "
            "safe. Run `humanscore add` on the original files again, or copy these from a backup."
        )


def check_models(connection: Connection, folder: Path) -> None:
    """Refuse models whose file is missing or cut short."""
    for name in connection.scalars(select(models.c.name)):
        try:
            with safe_open(folder / f"{name}.safetensors", framework="numpy"):
                pass
        except (FileNotFoundError, SafetensorError) as error:
            raise HumanScoreError(
                f"The file of model {name} is missing or damaged. Copy it from a backup's models folder, or "
                "delete the model."
            ) from error
