"""Reading one of our `hf` folders."""

from pathlib import Path

from humanscore.datasets import limits
from humanscore.datasets.incoming import Incoming
from humanscore.datasets.pair_lookup import Named
from humanscore.datasets.rows import BadRow, Problems
from humanscore.datasets.tables.cells import text
from humanscore.datasets.tables.reader import read_table
from rollouts.readers.options import ReadOptions

LABELS_FILE = "labels.parquet"
ROLLOUTS_FILE = "rollouts.jsonl"
NAMES = ("motion", "tracker", "family", "source")
"""What `ROLLOUTS_FILE` says of each rollout, beside its `file` and `content_id`."""


def read_hf(folder: Path, stored: list[Named]) -> Incoming:
    """The folder's labels, and those of its rollouts that are not among the `stored` ones."""
    incoming = read_table(folder / LABELS_FILE)
    incoming.problems.check()
    label_problems, incoming.problems = incoming.problems, Problems(folder / ROLLOUTS_FILE)
    incoming.options = ReadOptions(quat="wxyz")
    known = {named.identity for named in stored}
    promised = {}
    for number, line in enumerate(limits.text_lines(folder / ROLLOUTS_FILE), 1):
        try:
            listed = _listed(line) if line.strip() else None
        except BadRow as error:
            incoming.problems.add(number, error)
            continue
        if listed and (listed["motion"], listed["tracker"], listed["content_id"]) not in known:
            path = folder.absolute() / "rollouts" / Path(listed["file"]).name
            incoming.names[path] = {name: listed[name] for name in NAMES}
            promised[path] = (number, listed["content_id"])
    incoming.files = incoming.survey(promised)
    for path, (number, content_id) in promised.items():
        if incoming.files[path].rollout.content_id != content_id:
            incoming.problems.add(number, f"{path} has changed since the export. Copy the dataset again.")
    incoming.problems.check()
    incoming.problems = label_problems
    return incoming


def _listed(line: str) -> dict[str, str]:
    record = limits.json_object(line)
    listed = {key: text(record.get(key)) or "" for key in (*NAMES, "file", "content_id")}
    if missing := [key for key, value in listed.items() if not value]:
        raise BadRow(f"it gives no {', '.join(missing)}. Copy the dataset again.")
    return listed
