"""The authors' checkpoints, mapped onto our network."""

import pickle
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

import torch

from rm.features.published import RELEASED_SIGNALS
from rm.features.tokens import SIGNALS, Recipe
from rm.network import RewardNetwork, network_with
from rm.settings import preset_settings
from rollouts.g1 import WINDOW
from rollouts.utils.errors import HumanScoreError

MAX_UNPACKED_BYTES = 4 * 2**30
_PATHS: list[Any] = [(PurePosixPath, f"{module}.PosixPath") for module in ("pathlib", "pathlib._local")]
_OUR_NAMES = {
    "feature_proj.0.": "embed.",
    "feature_proj.1.": "embed_norm.",
    "transformer.": "",
    "reward_head.": "head.",
}
_SIZES = {"width": "d_model", "heads": "nhead", "layers": "num_layers", "feedforward": "dim_feedforward"}
_SUPPORTED = {"pooling": "mean", "downsample_rate": 1, "use_padding_mask": True, "seq_len": WINDOW}


def read_checkpoint(path: Path) -> tuple[RewardNetwork, Recipe]:
    """The network in a HumanTracker checkpoint, and what it reads."""
    content = _load(path)
    stated = content["args"] | content["dataset"]
    for name, supported in _SUPPORTED.items():
        if stated.get(name, supported) != supported:
            raise HumanScoreError(
                f"its {name} is {stated[name]!r}. Only the released recipe's {supported!r} is supported."
            )
    settings = preset_settings("released", {ours: stated[theirs] for ours, theirs in _SIZES.items()})
    tensors = {
        f"members.0.{ours}{name.removeprefix(theirs)}": value
        for name, value in content["model"].items()
        for theirs, ours in _OUR_NAMES.items()
        if name.startswith(theirs)
    }
    columns = tensors["members.0.embed.weight"].shape[1]
    unscaled = {"centre": torch.zeros(columns), "spread": torch.ones(columns), "odd": torch.zeros(columns)}
    return network_with(settings, tensors | unscaled), _recipe(list(stated["feature_keys"]))


def _load(path: Path) -> Any:
    try:
        with ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise HumanScoreError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB.")
        with torch.serialization.safe_globals(_PATHS), path.open("rb") as file:
            return torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise HumanScoreError(
            "it holds objects other than tensors, numbers, text and paths. Loading those could run code, so "
            "it was not loaded. Save it again with only `model`, `args` and `dataset`."
        ) from error
    except (BadZipFile, EOFError) as error:
        raise ValueError("its archive is broken") from error


def _recipe(keys: list[str]) -> Recipe:
    signals = {signal for key in keys for signal in RELEASED_SIGNALS[key].split()}
    if keys != [key for key, signal in RELEASED_SIGNALS.items() if signals.issuperset(signal.split())]:
        raise HumanScoreError(f"it reads an unusual choice of arrays, {keys}. Use the released feature set.")
    return Recipe("released", tuple(name for name in SIGNALS if name in signals), token_frames=1)
