"""The log of answers, recruits and their checks."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_LONGEST_SECONDS = 86_400


def upgrade() -> None:
    op.add_column("annotators", sa.Column("withdrawn_at", sa.Double()))
    op.add_column("annotators", sa.Column("watched_until", sa.Double()))
    op.add_column("annotators", sa.Column("reliability", sa.Double()))
    _create(
        "recruitments",
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("places", sa.Integer(), nullable=False),
        sa.Column("quota", sa.Integer(), nullable=False),
        sa.Column("attention", sa.Integer(), nullable=False),
        sa.Column("codes", sa.JSON(), nullable=False),
        sa.Column("return_url", sa.Text()),
        sa.Column("consent", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.UniqueConstraint("token", name=op.f("uq_recruitments_token")),
    )
    _create(
        "recruits",
        _reference("recruits", "annotator_id", "annotators"),
        _reference("recruits", "recruitment_id", "recruitments"),
        sa.Column("browser", sa.Text(), nullable=False),
        sa.Column("consent_version", sa.Text(), nullable=False),
        sa.Column("consented_at", sa.Double(), nullable=False),
        sa.Column("active_at", sa.Double(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.UniqueConstraint("annotator_id", name=op.f("uq_recruits_annotator_id")),
    )
    _create(
        "checks",
        _reference("checks", "recruitment_id", "recruitments"),
        _reference("checks", "pair_id", "pairs"),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("kind", "key", "content_a", "content_b")),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("start_frame", "frames")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("verdict", "explanation")),
    )
    with op.batch_alter_table("tasks") as tasks:
        tasks.alter_column("pair_id", existing_type=sa.Integer(), nullable=True)
        tasks.add_column(sa.Column("check_id", sa.Integer()))
        tasks.add_column(sa.Column("played", sa.Boolean(), nullable=False, server_default=sa.false()))
        tasks.add_column(sa.Column("sent_at", sa.Double()))
        tasks.create_foreign_key(op.f("fk_tasks_check_id"), "checks", ["check_id"], ["id"])
        tasks.create_unique_constraint(op.f("uq_tasks_check_id_annotator_id"), ["check_id", "annotator_id"])
    _create(
        "answers",
        sa.Column("token", sa.Text(), nullable=False),
        _reference("answers", "task_id", "tasks"),
        _reference("answers", "annotator_id", "annotators"),
        *(sa.Column(name, sa.Text()) for name in ("replaces", "verdict", "reason", "note", "undone_by")),
        *(sa.Column(name, sa.Double()) for name in ("seconds", "watched")),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.UniqueConstraint("token", name=op.f("uq_answers_token")),
    )
    op.create_index(op.f("ix_answers_task_id"), "answers", ["task_id"])
    op.create_index("answers_in_time", "answers", ["annotator_id", "undone_by", "id"])
    _fill_the_log()


def _create(name: str, *parts: sa.schema.SchemaItem) -> None:
    key = sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{name}"))
    op.create_table(name, sa.Column("id", sa.Integer(), nullable=False), *parts, key)


def _reference(table: str, column: str, target: str) -> sa.Column[int]:
    key = sa.ForeignKey(f"{target}.id", name=op.f(f"fk_{table}_{column}"))
    return sa.Column(column, sa.Integer(), key, nullable=False)


def _fill_the_log() -> None:
    """Each task's standing answer becomes its first. Any video may have been sent already."""
    given_here = "label_id IN (SELECT label_id FROM tasks)"
    op.execute(f"UPDATE labels SET seconds = NULL WHERE seconds > {100 * _LONGEST_SECONDS} AND {given_here}")
    op.execute(
        "UPDATE tasks SET sent_at = 0, played = label_id IS NOT NULL, "
        "label_id = CASE state WHEN 'voted' THEN label_id WHEN 'skipped' THEN token END, "
        "skip_note = CASE state WHEN 'skipped' THEN skip_note END"
    )
    op.execute(
        "INSERT INTO answers "
        "(token, task_id, annotator_id, verdict, reason, note, seconds, watched, created_at) "
        "SELECT t.label_id, t.id, t.annotator_id, l.verdict, "
        "CASE t.state WHEN 'skipped' THEN t.skip_reason END, COALESCE(l.note, t.skip_note), "
        "COALESCE(l.seconds, 0), COALESCE(l.watched, 0), COALESCE(l.created_at, t.answered_at) "
        "FROM tasks t LEFT JOIN labels l ON l.label_id = t.label_id "
        "WHERE t.label_id IS NOT NULL ORDER BY t.answered_at"
    )
