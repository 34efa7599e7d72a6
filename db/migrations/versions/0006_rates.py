"""Each rollout's recorded rate, flags and ending. Opening the workspace then measures the rollouts again."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("about_to_fail", "released_about_to_fail"):
        op.add_column("rollouts", sa.Column(name, sa.Boolean()))
    op.add_column("rollouts", sa.Column("fps", sa.Double(), nullable=False, server_default="50"))
    op.add_column("rollouts", sa.Column("held_frames", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("rollouts", sa.Column("flags", sa.JSON()))
    op.execute("UPDATE rollouts SET joints = NULL")
    op.execute("DELETE FROM scores")  # Those of slow or stopped rollouts change. They are only a cache.
