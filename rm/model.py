"""A trained model, and its safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from zipfile import is_zipfile

import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from rm.calibration import Calibration
from rm.features.kinematics import Skeleton
from rm.features.skeleton import skeleton_of
from rm.features.tokens import FORMAT, SIGNALS, Recipe
from rm.network import RewardNetwork, network_with
from rm.settings import checked_settings
from rm.trust import METADATA_KEY, Trust
from rollouts.robots import G1
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError

_NOT_IN_FORMAT_1 = {"spoiled_pairs": 0, "weigh_annotators": False, "curve_points": 0}
_NOT_IN_FORMAT_2 = ("guard.toll", "guard.median")


@dataclass(frozen=True)
class Model:
    """A network with what it reads and its scale.

    `label_origin` is `human`, `scripted` or `human+scripted`, and `unknown` for the authors' checkpoints,
    which do not say. `trained_on` names the motions of the train and validation splits, and `skeleton` is
    that of their robot. Those of them in `held_out` only chose its epoch.
    """

    network: RewardNetwork
    recipe: Recipe
    calibration: Calibration
    label_origin: str
    trained_on: tuple[str, ...]
    skeleton: Skeleton = field(default_factory=lambda: skeleton_of(G1))
    held_out: tuple[str, ...] = ()
    trust: Trust = field(default_factory=Trust)


def save_model(model: Model, path: Path) -> None:
    """Write the weights and input scaling as tensors, and all else as JSON in the header."""
    description = {
        "format": model.recipe.version,
        "settings": asdict(model.network.settings),
        "signals": model.recipe.signals,
        "calibration": asdict(model.calibration),
        "label_origin": model.label_origin,
        "trained_on": model.trained_on,
        "skeleton": model.skeleton._asdict(),
        "held_out": model.held_out,
        "trust": asdict(model.trust),
    }
    tensors = {name: value.cpu().contiguous() for name, value in model.network.state_dict().items()}
    if model.recipe.version == 2:  # Reading made these up, and its own release would refuse them.
        tensors = {name: value for name, value in tensors.items() if name not in _NOT_IN_FORMAT_2}
    with atomic_path(path) as partial:
        partial.write_bytes(save(tensors, {METADATA_KEY: json.dumps(description)}))


def read_model(path: Path) -> Model:
    """Read one of our model files, or one of the authors' checkpoints. Neither can run code."""
    if not path.is_file():
        raise HumanScoreError(f"{path}: no such model file. `humanscore train` makes one.")
    try:
        return _read_checkpoint(path) if is_zipfile(path) else _read_ours(path)
    except HumanScoreError as error:
        raise HumanScoreError(f"{path}: {error}") from error
    except (SafetensorError, LookupError, TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise HumanScoreError(
            f"{path}: not a HumanScore model or a HumanTracker checkpoint, or a damaged one "
            f"({str(error).splitlines()[0] if str(error) else type(error).__name__}). Copy it again."
        ) from error


def _read_ours(path: Path) -> Model:
    with safe_open(path, framework="pt") as file:
        description = json.loads(file.metadata()[METADATA_KEY])
        if description["format"] not in range(1, FORMAT + 1):
            raise HumanScoreError(
                f"this model has format {description['format']} and this version reads up to {FORMAT}. "
                "Upgrade humanscore to use it."
            )
        tensors: dict[str, torch.Tensor] = {name: file.get_tensor(name) for name in file.offset_keys()}
    settings, signals = (
        checked_settings(_NOT_IN_FORMAT_1 | description["settings"]),
        tuple(description["signals"]),
    )
    if description["format"] == 1 and settings.fault_path:
        tensors.setdefault("fault_path.log_unnoticed", torch.zeros(tensors["fault_path.log_price"].numel()))
    if description["format"] == 2 and settings.spoiled_pairs:
        tensors["guard.toll"] = torch.zeros_like(tensors["guard.alarm"])
        tensors["guard.median"] = tensors["guard.floor"].clone()
    if not set(signals) <= set(SIGNALS):
        raise ValueError("it reads signals that do not exist")
    return Model(
        network_with(settings, tensors),
        Recipe(settings.inputs, signals, settings.token_frames, description["format"]),
        Calibration(**description["calibration"]),
        str(description["label_origin"]),
        tuple(description["trained_on"]),
        TypeAdapter(Skeleton).validate_python(description.get("skeleton") or skeleton_of(G1)),
        tuple(description.get("held_out", ())),
        TypeAdapter(Trust).validate_python(description.get("trust", {})),
    )


def _read_checkpoint(path: Path) -> Model:
    from rm.checkpoint import read_checkpoint

    return Model(*read_checkpoint(path), Calibration(), label_origin="unknown", trained_on=())
