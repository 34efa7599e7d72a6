"""Retired pairs and rollouts, handled pairs, models' titles, and links that end with their server."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("pairs", sa.Column("retirement", sa.Text()))
    op.add_column("pairs", sa.Column("handled_at", sa.Double()))
    op.add_column("rollouts", sa.Column("retirement", sa.Text()))
    op.add_column("models", sa.Column("title", sa.Text()))
    op.add_column("links", sa.Column("salt", sa.Text()))
    # Each start of a server used to leave a lasting link for the owner. An empty salt closes a link.
    owners = "annotator_id IN (SELECT id FROM annotators WHERE name = 'owner')"
    op.execute(f"DELETE FROM links WHERE {owners} AND used_at IS NULL")
    op.execute(f"UPDATE links SET salt = '' WHERE {owners}")
