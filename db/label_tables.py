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
# file. A pair is `filled` while it needs no more votes. It is `retired` while it or one of its rollouts has
# a `retirement`, which is a researcher's reason, or its motion is a benchmark test motion. A researcher has
# dealt with the votes, skips and notes that it had by `handled_at`.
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
    Column("filled", Boolean, nullable=False, default=False),
    Column("retirement", Text),
    Column("handled_at", Double),
    UniqueConstraint("rollout_a", "rollout_b", "start_frame", "end_frame"),
    Index("open_pairs", "filled", "retired", "id"),
    Index("gold_pairs", "gold", "retired", "id"),
)

# No pair up to the id `passed` is free for this person, so the search for their next one starts after it.
# `labelled` counts their standing answers on the page.
annotators = Table(
    "annotators",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False, default="annotator"),
    Column("excluded", Boolean, nullable=False, default=False),
    Column("passed", Integer, nullable=False, default=0),
    Column("labelled", Integer, nullable=False, default=0),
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

# A sign-in link. Neither the link nor its cookie can be worked out from `digest`. The link that a server
# prints gives its cookie only with the `salt`, which is emptied when that server ends.
links = Table(
    "links",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("annotator_id", ForeignKey("annotators.id"), nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("used_at", Double),
    Column("revoked_at", Double),
    Column("salt", Text),
)

# One pair as one person is shown it. Their browser knows it by `token` alone, and `turn` is its place in
# their sequence. `state` is open, voted or skipped; an open task is leased while it has an `expires_at`.
# `label_id` is its latest label, standing or not. `wanted_at` is when its video was last found missing.
tasks = Table(
    "tasks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("token", Text, nullable=False, unique=True),
    Column("pair_id", ForeignKey("pairs.id"), nullable=False),
    Column("annotator_id", ForeignKey("annotators.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("swapped", Boolean, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("state", Text, nullable=False, default="open"),
    Column("expires_at", Double, index=True),
    Column("answered_at", Double),
    Column("label_id", Text),
    Column("skip_reason", Text),
    Column("skip_note", Text),
    Column("wanted_at", Double, index=True),
    UniqueConstraint("pair_id", "annotator_id", "kind"),
    Index("tasks_in_turn", "annotator_id", "turn"),
    Index("tasks_held", "annotator_id", "expires_at"),
)
