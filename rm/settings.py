"""Every setting of a model and its training, and the three presets."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from rollouts.g1 import WINDOW
from rollouts.utils.errors import HumanScoreError

Preset = Literal["fast", "paper", "released"]


def _within(default: float, least: float = 0, most: float = 1e12) -> Any:
    return field(default=default, metadata={"ge": least, "le": most})


@dataclass(frozen=True)
class Settings:
    """The defaults are the `fast` preset. docs/model.md explains each field. A limit of 0 means no limit."""

    inputs: Preset = "fast"
    token_frames: int = _within(10, 1, WINDOW)
    standardise: bool = True

    members: int = _within(4, 1, 64)
    width: int = _within(32, 4, 8192)
    layers: int = _within(1, 1, 64)
    heads: int = _within(2, 1, 128)
    feedforward: int = _within(64, 1, 32768)
    dropout: float = _within(0.0, 0, 0.9)
    pooling: Literal["mean", "mean+max"] = "mean+max"
    fault_path: bool = True

    margin: float = _within(0.0)
    ties: Literal["gap", "even_odds"] = "gap"
    tie_weight: float = _within(0.25)
    anchor_weight: float = _within(0.02)
    spoiled_pairs: int = _within(700, 0, 20_000)
    weigh_annotators: bool = True

    learning_rate: float = _within(1e-3)
    fault_learning_rate: float = _within(0.05)
    weight_decay: float = _within(2.0)
    warmup: float = _within(0.05, 0, 1)
    clip: float = _within(0.0)
    batch: int = _within(64, 1)
    micro_batch: int = _within(128, 1)
    epochs: int = _within(12, 1)
    min_steps: int = _within(150)
    max_steps: int = _within(1500)
    patience: int = _within(8)
    mirror: bool = False
    curve_points: int = _within(3, 0, 8)

    scale: Literal["calibrated", "sigmoid"] = "calibrated"

    def __post_init__(self) -> None:
        for name, off in (("fault_path", "false"), ("spoiled_pairs", "0")):
            if getattr(self, name) and self.inputs != "fast":
                raise HumanScoreError(f"The setting {name} needs inputs=fast. Add --set {name}={off}.")
        if self.width % 2 or self.width % self.heads:
            raise HumanScoreError(
                f"The setting width must be even and a multiple of heads ({self.heads}), not {self.width}."
            )


SHAPE = (
    *("inputs", "token_frames", "standardise", "members", "width", "layers", "heads", "feedforward"),
    *("pooling", "fault_path"),
)
"""The settings that a network's weights depend on."""
_PUBLISHED = Settings(
    token_frames=1,
    members=1,
    feedforward=1024,
    pooling="mean",
    fault_path=False,
    anchor_weight=0.1,
    spoiled_pairs=0,
    weigh_annotators=False,
    curve_points=0,
    weight_decay=1e-5,
    micro_batch=8,
    min_steps=0,
    max_steps=0,
    patience=0,
)
PRESETS: dict[str, Settings] = {
    "fast": Settings(),
    # The paper gives no margin or tie weights. These are ours.
    "paper": replace(
        _PUBLISHED,
        inputs="paper",
        width=1024,
        layers=5,
        heads=2,
        dropout=0.05,
        margin=0.1,
        learning_rate=1e-5,
        warmup=0.0,
        batch=128,
        epochs=4,
    ),
    "released": replace(
        _PUBLISHED,
        inputs="released",
        standardise=False,
        width=256,
        layers=4,
        heads=8,
        dropout=0.1,
        ties="even_odds",
        tie_weight=1.0,
        anchor_weight=0.0,
        learning_rate=1e-4,
        warmup=0.1,
        clip=1.0,
        batch=8,
        epochs=20,
        mirror=True,
        scale="sigmoid",
    ),
}


def preset_settings(preset: str, overrides: Mapping[str, Any] | None = None) -> Settings:
    """A preset with some settings changed. Values may be given as text, as on the command line."""
    if preset not in PRESETS:
        raise HumanScoreError(f"No preset is called {preset!r}. Choose from: {', '.join(PRESETS)}.")
    values, changed = asdict(PRESETS[preset]), set()
    for written, value in (overrides or {}).items():
        name = written.strip().lower().replace("-", "_")
        if name not in values:
            raise HumanScoreError(f"No setting is called {written!r}. Choose from: {', '.join(values)}.")
        values[name] = value.strip().lower() if isinstance(value, str) else value
        changed.add(name)
    if "epochs" in changed and "min_steps" not in changed:  # Someone who asks for 2 epochs means 2.
        values["min_steps"] = 0
    return checked_settings(values)


def checked_settings(values: Mapping[str, Any]) -> Settings:
    """Settings from a user or a file. pydantic is imported here, so that `--help` does not wait for it."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(Settings).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise HumanScoreError(
            f"The setting {first['loc'][0]} is {first['input']!r}. {first['msg']}."
        ) from error
