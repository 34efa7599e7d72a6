"""Tables of pairs, the people who label them, and their labels."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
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
# `labelled` counts their standing votes on the page. `watched_until` is the earliest time by which they can
# have played the clips that they voted on. `reliability` is estimated only under adaptive overlap.
annotators = Table(
    "annotators",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False, default="annotator"),
    Column("excluded", Boolean, nullable=False, default=False),
    Column("passed", Integer, nullable=False, default=0),
    Column("labelled", Integer, nullable=False, default=0),
    Column("withdrawn_at", Double),
    Column("watched_until", Double),
    Column("reliability", Double),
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

# A link for recruits, open until `expires_at`. `codes` has a completion code for each way to end, and one in
# `attention` tasks is an attention check.
recruitments = Table(
    "recruitments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("token", Text, nullable=False, unique=True),
    Column("places", Integer, nullable=False),
    Column("quota", Integer, nullable=False),
    Column("attention", Integer, nullable=False),
    Column("codes", JSON, nullable=False),
    Column("return_url", Text),
    Column("consent", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
)

# An annotator who joined by such a link. `browser` is a digest of the secret that their browser joined with.
recruits = Table(
    "recruits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("annotator_id", ForeignKey("annotators.id"), nullable=False, unique=True),
    Column("recruitment_id", ForeignKey("recruitments.id"), nullable=False),
    Column("browser", Text, nullable=False),
    Column("consent_version", Text, nullable=False),
    Column("consented_at", Double, nullable=False),
    Column("active_at", Double, nullable=False),
    Column("stage", Text, nullable=False),
)

# Two clips with a known `verdict`, made from the pair `pair_id`. `key` names their video. `kind` is practice,
# qualification or attention.
checks = Table(
    "checks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("recruitment_id", ForeignKey("recruitments.id"), nullable=False),
    Column("pair_id", ForeignKey("pairs.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("content_a", Text, nullable=False),
    Column("content_b", Text, nullable=False),
    Column("start_frame", Integer, nullable=False),
    Column("frames", Integer, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("explanation", Text, nullable=False),
)

# One pair, or one check, as one person is shown it. Their browser knows it by `token` alone. `turn` is its
# place in their sequence, in which practice and qualification come before 1. `state` is open, voted or
# skipped; an open task is leased while it has an `expires_at`. `label_id` is its standing answer's token, and
# `played` says that it has ever had a vote. Its video was first sent at `sent_at`, and was last found missing
# at `wanted_at`.
tasks = Table(
    "tasks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("token", Text, nullable=False, unique=True),
    Column("pair_id", ForeignKey("pairs.id")),
    Column("check_id", ForeignKey("checks.id")),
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
    Column("played", Boolean, nullable=False, server_default=false()),
    Column("sent_at", Double),
    UniqueConstraint("pair_id", "annotator_id", "kind"),
    UniqueConstraint("check_id", "annotator_id"),
    Index("tasks_in_turn", "annotator_id", "turn"),
    Index("tasks_held", "annotator_id", "expires_at"),
)

# Every vote (with a `verdict`) and skip (with a `reason`) on the page, in order of time. A vote on a pair is
# also the label with this `token` as its id. `replaces` is the token of the task's answer before this one.
answers = Table(
    "answers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("token", Text, nullable=False, unique=True),
    Column("task_id", ForeignKey("tasks.id"), nullable=False, index=True),
    Column("annotator_id", ForeignKey("annotators.id"), nullable=False),
    Column("replaces", Text),
    Column("verdict", Text),
    Column("reason", Text),
    Column("note", Text),
    Column("undone_by", Text),
    Column("seconds", Double),
    Column("watched", Double),
    Column("created_at", Double, nullable=False),
    Index("answers_in_time", "annotator_id", "undone_by", "id"),
)
