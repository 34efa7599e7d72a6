"""The folder that holds a study."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import Row

from db.catalogue import has_rollouts
from db.copying import copy_database, start_database
from db.engine import Database
from db.network_disk import claim_for_this_machine
from db.schema import VERSIONS, stored_version, upgrade
from db.settings import get_setting, set_setting
from rollouts.clips import Clip, stored_path
from rollouts.g1 import FPS, FULL_FPS
from rollouts.robots import G1, Robot
from rollouts.robots.kept import keep_robot, kept_robot
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError

DATABASE_FILE = "humanscore.db"
URL_FILE = "database.url"
"""Stands in place of the SQLite file when the study's tables are in PostgreSQL."""


def is_workspace(root: Path) -> bool:
    """Whether the folder holds a study."""
    return (root / DATABASE_FILE).exists() or (root / URL_FILE).exists()


class Workspace:
    """A study's database and files. Use `with workspace.read()` or `.write()` for a connection.

    Opening one of an older version migrates it, after copying its database into backups/.
    """

    def __init__(self, root: Path, *, create: bool = False) -> None:
        self.root = root.absolute()
        self.rollouts = self.root / "rollouts"
        self.models = self.root / "models"
        self.reports = self.root / "reports"
        self.robot_files = self.root / "robot"
        self.runs = self.root / "runs"
        self.videos = self.root / "videos"
        self.features = self.root / "features"
        if not is_workspace(self.root):
            # The database is looked for again, since another process may have started the study meanwhile.
            if any(self.rollouts.glob("??/*.safetensors")) and not is_workspace(self.root):
                raise self._lost("is missing")
            if not create:
                raise HumanScoreError(f"{root}: no workspace here. Start one with `humanscore add ROLLOUTS`.")
            self._start()
        if (self.root / URL_FILE).exists():
            self.database = Database((self.root / URL_FILE).read_text(encoding="utf-8").strip())
        else:
            if not (self.root / DATABASE_FILE).stat().st_size:  # SQLite would delete the log beside it.
                raise self._lost("is empty")
            claim_for_this_machine(self.root)
            self.database = Database(self.root / DATABASE_FILE)
        self.read, self.write, self.close = self.database.read, self.database.write, self.database.close
        with self.read() as connection:
            version = stored_version(connection)
        if version != VERSIONS[-1]:
            self._migrate(version)
        self.database.prepare()
        with self.read() as connection:
            name = get_setting(connection, "robot")
        if name and not self.robot_files.exists():
            self.close()
            raise HumanScoreError(
                f"{self.robot_files}: this study's copy of its robot, {name}, is missing. Copy the study "
                "again, or bring a backup back with `humanscore restore`."
            )

    @property
    def robot(self) -> Robot:
        """The robot of every rollout in the study."""
        return kept_robot(self.robot_files) or G1

    def use_robot(self, robot: Robot | None) -> Robot:
        """The robot to store and measure rollouts of `robot` with. An empty study takes a copy of it.

        Any other study keeps its own, and refuses one that does not match.
        """
        if robot is not None and robot != self.robot:
            with self.write() as connection:
                if not has_rollouts(connection):
                    keep_robot(robot, self.robot_files)
                    set_setting(connection, "robot", robot.name)
            self.robot.require(robot, f"the workspace {self.root}", "What you gave")
        return self.robot

    def clip(self, content_id: str, start: int, end: int, fps: float = FPS) -> Clip:
        """Frames of a stored rollout, which was recorded at `fps`."""
        return Clip(stored_path(self.rollouts, content_id), start, end, self.robot, fps)

    def clips(self, pair: Row[Any]) -> tuple[Clip, Clip]:
        """Candidates a and b of a row of `pair_details`. Both are shown at the lower of their rates."""
        rate = min(pair.fps_a, pair.fps_b)
        a, b = (
            replace(
                self.clip(content_id, pair.start_frame, pair.end_frame, rate),
                thin=rate < min(FULL_FPS, 0.99 * own),
            )
            for content_id, own in ((pair.content_a, pair.fps_a), (pair.content_b, pair.fps_b))
        )
        return a, b

    def _start(self) -> None:
        """The database appears whole, so one without tables is never a new one."""
        from filelock import FileLock

        with FileLock(self.root / "start.lock"):
            if is_workspace(self.root):  # Another process was first.
                return
            with atomic_path(self.root / DATABASE_FILE) as partial, closing(Database(partial)) as database:
                start_database(database)

    def _lost(self, state: str) -> HumanScoreError:
        return HumanScoreError(
            f"{self.root}: this study's database ({DATABASE_FILE}, or the one in {URL_FILE}) {state}. "
            "Copy the study again, or bring a backup back with `humanscore restore`."
        )

    def _migrate(self, version: str | None) -> None:
        from db.figures import measure_unmeasured
        from db.regrouping import regroup

        if not version:
            self.close()
            raise self._lost("has no tables")
        if version not in VERSIONS:
            self.close()
            raise HumanScoreError(
                f"{self.root}: this workspace has format {version}, from a newer humanscore; this one reads "
                f"up to {VERSIONS[-1]}. It was left untouched. Upgrade humanscore to open it."
            )
        with self.write() as connection:
            version = stored_version(connection)  # Another process may have been first.
            if version == VERSIONS[-1]:
                return
            backup = self.root / "backups" / f"format-{version}.db"
            with atomic_path(backup) as partial, closing(Database(partial)) as copy:
                copy_database(self.database, copy)
            upgrade(connection)
            measure_unmeasured(connection, self.rollouts, self.robot)
            if version and version <= "0002":
                regroup(connection, self.rollouts, self.robot)
