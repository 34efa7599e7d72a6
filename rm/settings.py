"""Every setting of a model and its training, and the three presets."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, get_args, get_type_hints

from rollouts.g1 import WINDOW
from rollouts.utils.errors import HumanScoreError

Preset = Literal["fast", "paper", "released"]


@dataclass(frozen=True)
class Settings:
    """The defaults are the `fast` preset. docs/model.md explains each field. A limit of 0 means no limit."""

    inputs: Preset = "fast"
    token_frames: int = 10
    standardise: bool = True

    members: int = 4
    width: int = 32
    layers: int = 1
    heads: int = 2
    feedforward: int = 64
    dropout: float = 0.0
    pooling: Literal["mean", "mean+max"] = "mean+max"
    fault_path: bool = True

    margin: float = 0.0
    ties: Literal["gap", "even_odds"] = "gap"
    tie_weight: float = 0.25
    anchor_weight: float = 0.1

    learning_rate: float = 1e-3
    fault_learning_rate: float = 0.1
    weight_decay: float = 2.0
    warmup: float = 0.05
    clip: float = 0.0
    batch: int = 64
    micro_batch: int = 128
    epochs: int = 12
    min_steps: int = 150
    max_steps: int = 1500
    patience: int = 8
    mirror: bool = False

    scale: Literal["calibrated", "sigmoid"] = "calibrated"

    def __post_init__(self) -> None:
        for name, kind in _TYPES.items():
            value = getattr(self, name)
            if not _is_valid(name, kind, value):
                raise HumanScoreError(f"The setting {name} must be {_describe(name, kind)}, not {value!r}.")
        if self.fault_path and self.inputs != "fast":
            raise HumanScoreError("The setting fault_path needs inputs=fast. Add --set fault_path=false.")
        if self.width < 4 or self.width % 2 or self.width % self.heads:
            raise HumanScoreError(
                f"The setting width must be even, at least 4 and a multiple of heads ({self.heads}), "
                f"not {self.width}."
            )


_TYPES = get_type_hints(Settings)
_RANGES = {
    "token_frames": (1, WINDOW),
    "members": (1, 64),
    "width": (1, 8192),
    "layers": (1, 64),
    "heads": (1, 128),
    "feedforward": (1, 32768),
    "dropout": (0, 0.9),
    "warmup": (0, 1),
    "batch": (1, math.inf),
    "micro_batch": (1, math.inf),
    "epochs": (1, math.inf),
}


def _range(name: str) -> tuple[float, float]:
    return _RANGES.get(name, (0, math.inf))


def _is_valid(name: str, kind: Any, value: Any) -> bool:
    if get_args(kind):
        return value in get_args(kind)
    low, high = _range(name)
    return isinstance(value, (kind, int) if kind is float else kind) and low <= value <= min(high, 1e12)


def _describe(name: str, kind: Any) -> str:
    if choices := ("true", "false") if kind is bool else get_args(kind):
        return f"one of {', '.join(choices)}"
    low, high = _range(name)
    number = "a whole number" if kind is int else "a number"
    return f"{number} from {low} {'up' if high == math.inf else f'to {high}'}"


_PUBLISHED = Settings(
    token_frames=1,
    members=1,
    feedforward=1024,
    pooling="mean",
    fault_path=False,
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
        values[name] = _parse(_TYPES[name], value.strip().lower()) if isinstance(value, str) else value
        changed.add(name)
    if "epochs" in changed and "min_steps" not in changed:  # Someone who asks for 2 epochs means 2.
        values["min_steps"] = 0
    return Settings(**values)


def _parse(kind: Any, text: str) -> Any:
    """The value that `text` spells, or the text itself for `Settings` to judge."""
    if kind is bool:
        return {"true": True, "false": False}.get(text, text)
    try:
        return kind(text) if kind in (int, float) else text
    except ValueError:
        return text
