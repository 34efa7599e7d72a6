"""Erasing a person from a workspace: from its tables, and from every file that the app wrote about them."""

import json
import re
from contextlib import closing, suppress
from pathlib import Path

from annotate.leaving import erase_rows, forget_name
from db.engine import Database
from db.runs import delete_run, list_runs
from db.workspace import Workspace
from humanscore.study.downloads import list_downloads
from humanscore.study.models.reports import write_json

_EVERY_RUN = 2**31 - 1


def erase(workspace: Workspace, name: str) -> str:
    """Remove a person's name, notes and links for good. Return the random name that their labels keep.

    The tables are committed last, so an erasure that fails part way can be asked for again.
    """
    with workspace.write() as connection:
        person_id, alias = erase_rows(connection, name)
        for path in workspace.root.glob("backups/format-*.db"):
            with closing(Database(path)) as backup:
                with backup.write() as old:
                    forget_name(old, person_id, name, alias)
                backup.vacuum()
        for run in list_runs(connection, [], _EVERY_RUN):
            files = [path for path in workspace.runs.glob(f"{run.id}.*") if path.is_file()]
            if run.ended_at and _mentions(name, *run.arguments, *map(_text, files)):
                delete_run(connection, run.id)
                _delete(files)
        _delete([path for path in workspace.root.glob("choices/*.json") if _mentions(name, _text(path))])
        _delete([download.path for download in list_downloads(workspace) if download.names is not False])
        for path in workspace.reports.glob("*.json"):
            _rename_in_report(path, name, alias)
    workspace.database.vacuum()
    return alias


def _mentions(name: str, *texts: str) -> bool:
    """Whether a text has the name as a word, as it is or as JSON spells it."""
    spellings = "|".join(map(re.escape, (name, json.dumps(name)[1:-1])))
    return any(re.search(rf"(?<!\w)({spellings})(?!\w)", text) for text in texts)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _delete(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _rename_in_report(path: Path, name: str, alias: str) -> None:
    """A model's report lists how much each annotator's votes counted."""
    with suppress(ValueError):  # A damaged report is never shown.
        report = json.loads(path.read_bytes())
        for row in report.get("annotators", ()):
            if row["name"] == name:
                row["name"] = alias
                write_json(path, report)
