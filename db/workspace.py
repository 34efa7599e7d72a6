"""The folder that holds a study."""

from pathlib import Path
from typing import Any

from sqlalchemy import Row

from db.engine import Database
from db.schema import VERSIONS, stored_version, upgrade
from rollouts.clips import Clip, stored_path
from rollouts.errors import HumanScoreError

DATABASE_FILE = "humanscore.db"


class Workspace:
    """A study's database and files. Use `with workspace.read()` or `.write()` for a connection."""

    def __init__(self, root: Path, *, create: bool = False) -> None:
        self.root = root.absolute()
        self.rollouts = self.root / "rollouts"
        self.models = self.root / "models"
        self.reports = self.root / "reports"
        self.runs = self.root / "runs"
        self.videos = self.root / "videos"
        self.features = self.root / "features"
        if not (self.root / DATABASE_FILE).exists():
            if not create:
                raise HumanScoreError(f"{root}: no workspace here. Start one with `humanscore add ROLLOUTS`.")
            self.root.mkdir(parents=True, exist_ok=True)
        self.database = Database(self.root / DATABASE_FILE)
        self.read, self.write, self.close = self.database.read, self.database.write, self.database.close
        with self.read() as connection:
            version = stored_version(connection)
        if version != VERSIONS[-1]:
            with self.database.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.write() as connection:
                upgrade(connection)

    def clip(self, content_id: str, start: int, end: int) -> Clip:
        """Frames of a stored rollout."""
        return Clip(stored_path(self.rollouts, content_id), start, end)

    def clips(self, pair: Row[Any]) -> tuple[Clip, Clip]:
        """Candidates a and b of a row of `pair_details`."""
        window = (pair.start_frame, pair.end_frame)
        return self.clip(pair.content_a, *window), self.clip(pair.content_b, *window)
