"""Small labelled studies, and a reading of their labels that does not go through an export."""

import csv

from sqlalchemy import text

from db.labels import retract_label
from humanscore.datasets.exports import export_labels
from humanscore.datasets.imports import import_labels
from humanscore.datasets.options import ExportOptions
from humanscore.study.additions import add_rollouts
from rollouts.files import find_rollouts
from tests.labelling import table_rows
from tests.support import empty_workspace

HEADER = "motion,start_frame,left,right,choice,annotator"
_STANDING = """
SELECT l.label_id, m.name AS motion, m.family, m.side AS split, p.start_frame, p.end_frame,
       n.name AS annotator,
       CASE l.verdict WHEN 'a' THEN a.tracker WHEN 'b' THEN b.tracker ELSE l.verdict END AS answer,
       CASE WHEN l.swapped THEN b.content_id ELSE a.content_id END AS on_left,
       CASE WHEN l.swapped THEN a.content_id ELSE b.content_id END AS on_right,
       l.kind, l.origin, l.seconds, l.watched, l.note, l.render_settings, l.created_at
FROM labels l JOIN pairs p ON p.id = l.pair_id JOIN motions m ON m.id = p.motion_id
JOIN rollouts a ON a.id = p.rollout_a JOIN rollouts b ON b.id = p.rollout_b
JOIN annotators n ON n.id = l.annotator_id WHERE l.retracted_at IS NULL ORDER BY l.id
"""


def standing(workspace, *fields, without=()):
    """The standing labels: tuples of these fields, or else dicts of all fields but some."""
    with workspace.read() as connection:
        rows = [dict(row) for row in connection.execute(text(_STANDING)).mappings()]
    for row in rows:
        row["created_at"] = round(row["created_at"] * 1e6)
    if fields:
        return [tuple(row[field] for field in fields) for row in rows]
    return [{key: value for key, value in row.items() if key not in without} for row in rows]


def take(workspace, *lines, header=HEADER, **options):
    """Import a CSV file with these lines."""
    path = workspace.root.parent / "typed.csv"
    path.write_text("\n".join([header, *lines]) + "\n", encoding="utf-8")
    return import_labels(workspace, path, **options)


def give(workspace, name, **options):
    """Export beside the workspace, and return the path."""
    path = workspace.root.parent / name
    export_labels(workspace, path, ExportOptions(**options))
    return path


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def twin(workspace, name="twin"):
    """Another workspace with the same rollouts, added in the opposite order so that their ids differ."""
    other = empty_workspace(workspace.root.parent / name)
    add_rollouts(other, find_rollouts([workspace.root.parent / "rollouts"])[::-1])
    return other


def undo(workspace, index):
    label = table_rows(workspace)[index]
    with workspace.write() as connection:
        retract_label(connection, label.pair_id, label.annotator_id, label.kind)


def sql(workspace, statement):
    with workspace.write() as connection:
        connection.execute(text(statement))
