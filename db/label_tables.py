"""Tables of pairs, the people who label them, and their labels."""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from db.tables import metadata

# Candidate a is the left pane of the video file. `key` is a digest of the pair's content, and names that
# file. A pair is `retired` once its motion is marked as a benchmark test motion.
pairs = Table(
    "pairs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False),
    Column("motion_id", ForeignKey("motions.id"), nullable=False, index=True),
    Column("rollout_a", ForeignKey("rollouts.id"), nullable=False),
    Column("rollout_b", ForeignKey("rollouts.id"), nullable=False),
    Column("start_frame", Integer, nullable=False),
    Column("end_frame", Integer, nullable=False),
    Column("retired", Boolean, nullable=False, default=False),
    Column("gold", Boolean, nullable=False, default=False),
    UniqueConstraint("rollout_a", "rollout_b", "start_frame", "end_frame"),
)

annotators = Table(
    "annotators",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False, default="annotator"),
    Column("excluded", Boolean, nullable=False, default=False),
)

# Rows are never deleted: undo and revision set `retracted_at`. `swapped` says that b was shown on the left.
labels = Table(
    "labels",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("label_id", Text, nullable=False, unique=True),
    Column("pair_id", ForeignKey("pairs.id"), nullable=False),
    Column("annotator_id", ForeignKey("annotators.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("swapped", Boolean, nullable=False),
    Column("origin", Text, nullable=False),
    Column("seconds", Double),
    Column("watched", Double),
    Column("render_settings", Text),
    Column("note", Text),
    Column("created_at", Double, nullable=False),
    Column("retracted_at", Double),
    Index(
        "one_standing_label",
        "pair_id",
        "annotator_id",
        "kind",
        unique=True,
        sqlite_where=text("retracted_at IS NULL"),
        postgresql_where=text("retracted_at IS NULL"),
    ),
)
