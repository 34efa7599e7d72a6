"""Putting labels into a study and reading them back, for tests that are about something else."""

from sqlalchemy import select

from db.label_tables import labels
from db.labels import NewLabel, add_labels, ensure_annotators
from db.pairs import pair_details


def all_pairs(workspace):
    with workspace.read() as connection:
        return sorted(connection.execute(pair_details()), key=lambda pair: pair.pair_id)


def label_pairs(workspace, verdicts, annotator="first", origin="scripted", kind="vote"):
    """Store one label for each pair id in `verdicts`."""
    with workspace.write() as connection:
        person = ensure_annotators(connection, [annotator])[annotator]
        add_labels(
            connection,
            [NewLabel(pair, person, verdict, False, origin, kind) for pair, verdict in verdicts.items()],
        )


def prefer(workspace, order, **options):
    """Label every pair for the tracker that comes first in `order`."""
    verdicts = {
        p.pair_id: "a" if order.index(p.tracker_a) < order.index(p.tracker_b) else "b"
        for p in all_pairs(workspace)
    }
    label_pairs(workspace, verdicts, **options)


def table_rows(workspace, table=labels):
    with workspace.read() as connection:
        return connection.execute(select(table).order_by(*table.primary_key)).all()
