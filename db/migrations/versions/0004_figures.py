"""Every metric under both protocols. Opening the workspace then measures the stored rollouts again."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_METRICS = ["mpjve", "keypoint_error", "joint_acc", "joint_jerk", "contact_accuracy", "foot_slip"]
_METRICS += ["root_drift", "body_error", "body_error_local"]


def upgrade() -> None:
    counts = ["joints", "failed_at", "released_failed_at", "released_frames_executed"]
    sizes = ["floor_shift", *_METRICS, *(f"released_{name}" for name in ("mpjpe", *_METRICS))]
    for names, kind in ((counts, sa.Integer), (sizes, sa.Double), (["released_success"], sa.Boolean)):
        for name in names:
            op.add_column("rollouts", sa.Column(name, kind()))
