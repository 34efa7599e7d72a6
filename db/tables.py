"""Tables of what a study has taken in and trained. Times are seconds since 1970, UTC."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

from rollouts.metric_table import METRICS

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# One reference motion. A name is not unique: the same name with other poses is another motion.
# `source_group`, `side` (the split, or none yet) and `benchmark` agree across a group.
motions = Table(
    "motions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, index=True),
    Column("family", Text, nullable=False),
    Column("source", Text, nullable=False, index=True),
    Column("frames", Integer, nullable=False),
    Column("reference", Text, nullable=False),  # Content id of the rollout with the longest reference.
    Column("source_group", Integer, nullable=False, index=True),
    Column("side", Text),
    Column("benchmark", Boolean, nullable=False, default=False),
)

# What recognises a motion's frames inside another motion.
landmarks = Table(
    "landmarks",
    metadata,
    Column("motion_id", ForeignKey("motions.id"), primary_key=True),
    Column("points", LargeBinary, nullable=False),
)

# Content never changes. A changed file is a new row, and the one it replaces stops being `current`.
# `retirement` is the reason, perhaps empty, for which a researcher retired it.
# The figures are those of `rollouts.metrics.Metrics`. Where `joints` is null, they are still to be measured.
rollouts = Table(
    "rollouts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("motion_id", ForeignKey("motions.id"), nullable=False),
    Column("tracker", Text, nullable=False),
    Column("content_id", Text, nullable=False, index=True),
    Column("current", Boolean, nullable=False, default=True),
    Column("frames", Integer, nullable=False),
    Column("recorded", Integer, nullable=False),
    Column("signals", Text, nullable=False),  # Names, joined by commas.
    Column("fallen_windows", JSON, nullable=False),
    Column("success", Boolean, nullable=False),
    Column("frames_executed", Integer, nullable=False),
    Column("mpjpe", Double, nullable=False),
    Column("glitch", Boolean, nullable=False, default=False),
    Column("retirement", Text),
    Column("joints", Integer),
    Column("floor_shift", Double),
    Column("failed_at", Integer),
    *(Column(name, Double) for name in METRICS if name != "mpjpe"),
    Column("released_success", Boolean),
    Column("released_frames_executed", Integer),
    Column("released_failed_at", Integer),
    *(Column(f"released_{name}", Double) for name in METRICS),
    Column("about_to_fail", Boolean),
    Column("released_about_to_fail", Boolean),
    Column("fps", Double, nullable=False, server_default="50"),  # As it was recorded.
    Column("held_frames", Integer, nullable=False, server_default="0"),  # Repeats of the last pose.
    Column("flags", JSON(none_as_null=True)),  # Each a kind, start and end. See `rollouts.flags`.
    Column("conditions", Text),  # As in `Rollout`. Null where the file does not say.
    UniqueConstraint("motion_id", "tracker", "content_id"),
)

# A trained model lies in models/<name>.safetensors and its report in reports/<name>.json.
models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("preset", Text, nullable=False),
    Column("label_origin", Text, nullable=False),
    Column("title", Text),  # What a researcher calls it.
    Column("stale", Boolean, nullable=False, default=False),
    Column("created_at", Double, nullable=False),
)

# A cache of HumanScores. `model` is a digest of the model file; `frames` is the length scored over.
scores = Table(
    "scores",
    metadata,
    Column("model", Text, primary_key=True),
    Column("rollout_id", ForeignKey("rollouts.id"), primary_key=True),
    Column("frames", Integer, nullable=False),
    Column("humanscore", Double, nullable=False),
    Column("worst_start", Integer, nullable=False),
)

# A command that the app started. Its output lies in runs/<id>.log.
runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("arguments", JSON, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("exit_code", Integer),
)

settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)
