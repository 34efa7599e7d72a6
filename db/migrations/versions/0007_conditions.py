"""The conditions under which each rollout was simulated."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("rollouts", sa.Column("conditions", sa.Text()))
