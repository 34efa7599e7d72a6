"""The metrics by name: their titles, units and directions. Importing this loads nothing heavy."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import one_or_more

Protocol = Literal["paper", "released"]
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)


class Metric(NamedTuple):
    """`direction` is +1 where more is better. `digits` are the decimals that a table shows."""

    title: str
    unit: str
    direction: int
    digits: int

    @property
    def heading(self) -> str:
        """Such as `MPJPE (rad)`."""
        return f"{self.title} ({self.unit})" if self.unit else self.title


METRICS = {
    "mpjpe": Metric("MPJPE", "rad", -1, 3),
    "mpjve": Metric("MPJVE", "rad/s", -1, 2),
    "keypoint_error": Metric("Keypoint", "m", -1, 3),
    "joint_acc": Metric("Acc", "rad/s²", -1, 1),
    "joint_jerk": Metric("Jerk", "rad/s³", -1, 0),
    "contact_accuracy": Metric("Contact", "", +1, 2),
    "foot_slip": Metric("Slip", "m/s", -1, 3),
    "root_drift": Metric("Drift", "m", -1, 2),
    "body_error": Metric("World error", "mm", -1, 0),
    "body_error_local": Metric("Local error", "mm", -1, 1),
}
_SHORT_NAMES = {
    "keypoint": "keypoint_error",
    "acc": "joint_acc",
    "jerk": "joint_jerk",
    "contact": "contact_accuracy",
    "slip": "foot_slip",
    "drift": "root_drift",
    "world_error": "body_error",
    "local_error": "body_error_local",
}


def metric_names(asked: str | Iterable[str] | None, also: Iterable[str] = ()) -> list[str]:
    """The keys in `METRICS`, or in `also`, that a user means. An item may hold several, between commas."""
    valid = [*also, *METRICS]
    words = [
        word.strip().lower().replace("-", "_") for item in one_or_more(asked) for word in item.split(",")
    ]
    names = [
        name
        for word in words
        if word
        for name in (valid if word == "all" else [_SHORT_NAMES.get(word, word)])
    ]
    if unknown := [name for name in names if name not in valid]:
        raise HumanScoreError(f"No column is called {unknown[0]!r}. Choose from: {', '.join(valid)}, all.")
    return list(dict.fromkeys(names))


def check_protocol(protocol: str) -> None:
    """Refuse a name that is no protocol's."""
    if protocol not in PROTOCOLS:
        raise HumanScoreError(f"No protocol is called {protocol!r}. Choose from: {', '.join(PROTOCOLS)}.")


def column(name: str, protocol: Protocol) -> str:
    """The column of a workspace's `rollouts` table that holds a figure."""
    return name if protocol == "paper" else f"{protocol}_{name}"
