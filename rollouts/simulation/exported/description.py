"""What an exported policy says about itself, in ONNX metadata or in the YAML files beside it."""

import re
import reprlib
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    model_validator,
)

from rollouts.g1 import FPS
from rollouts.robots import Robot
from rollouts.robots.rotations import Array
from rollouts.simulation.exported.trainers import Keys, from_mjlab, from_unitree, from_wbc
from rollouts.simulation.policy import TORCHSCRIPT, load_network
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import some

_IS_WBCS = re.compile(rb"actor_observation|wbc_tracking")  # Other programs write a config.yaml too.
_IGNORED = ("run_path", "command_names", "wbc_command_dim", "policy_only_export")
_PER_JOINT = ("joint_stiffness", "joint_damping", "default_joint_pos", "action_scale", "torque_limit")


def _listed(value: Any) -> Any:
    """Metadata holds a list as comma-separated text, and one number may stand for every joint."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value if np.iterable(value) else [value]


Names = Annotated[list[str], BeforeValidator(_listed)]
Numbers = Annotated[list[FiniteFloat], BeforeValidator(_listed)]
Gains = Annotated[list[Annotated[FiniteFloat, Field(ge=0)]], BeforeValidator(_listed)]
Lengths = Annotated[list[Annotated[int, Field(ge=0, le=1000)]], BeforeValidator(_listed)]


class Description(BaseModel):
    """The keys of BeyondMimic's metadata, and a few more. Joint vectors follow `joint_names`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    joint_names: Names
    joint_stiffness: Gains
    joint_damping: Gains
    default_joint_pos: Numbers
    action_scale: Numbers
    observation_names: Annotated[Names, Field(min_length=1)]
    observation_history_lengths: Lengths = [1]
    observation_scales: dict[str, Numbers] = {}
    observation_clips: dict[str, tuple[float, float]] = {}
    anchor_body_name: str | None = None
    body_names: Names = []
    torque_limit: Gains | None = None
    action_mode: Literal["default_relative", "reference_residual"] = "default_relative"
    action_offset: Numbers | None = None
    action_clip: list[tuple[float, float]] | None = None
    step_dt: float = 1 / FPS

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        counts = dict.fromkeys((*_PER_JOINT, "action_offset", "action_clip"), "joint_names")
        for key, names in (counts | {"observation_history_lengths": "observation_names"}).items():
            values, wanted = getattr(self, key), len(getattr(self, names))
            if values is not None and len(values) not in (1, wanted):
                raise ValueError(f"{key} has {len(values)} values for {wanted} {names}")
        if stray := {*self.observation_scales, *self.observation_clips} - {*self.observation_names}:
            raise ValueError(f"{min(stray)} has a scale or clip, but is not among observation_names")
        if not abs(self.step_dt * FPS - 1) < 1e-3:
            raise ValueError(
                f"its step (step_dt or policy_step_dt) is {self.step_dt} s, and must be {1 / FPS}"
            )
        return self


def description_files(policy: Path) -> dict[str, Path]:
    """Where each kind of description would lie."""
    return {
        "unitree": policy.parent.parent / "params/deploy.yaml",
        "wbc": policy.with_name("config.yaml"),
        "folder": policy.with_name("policy.yaml"),
        "own": policy.with_suffix(".yaml"),
    }


def describe(policy: Path, robot: Robot, overrides: Mapping[str, Any]) -> Description:
    """Each of these overrides the one before: metadata, the trainer's file, the user's files, `--set`."""
    files, metadata = description_files(policy), load_network(policy).metadata
    keys: Keys = {key: value for key, value in metadata.items() if key in Description.model_fields}
    keys |= _translated(policy, lambda: from_mjlab(metadata))
    is_unitrees = policy.parent.name == "exported" and files["unitree"].is_file()
    is_wbcs = files["wbc"].is_file() and _IS_WBCS.search(files["wbc"].read_bytes())
    # Beside a policy.onnx, policy.yaml is that one's own, and serves only policies with no description.
    is_anothers = any(files["folder"].with_suffix(suffix).exists() for suffix in (".onnx", *TORCHSCRIPT))
    is_described = keys or is_unitrees or is_wbcs or files["own"].is_file()
    shared = {} if is_anothers and is_described else _read(files["folder"])
    own = shared | _read(files["own"]) | dict(overrides)
    if is_unitrees:
        keys |= _translated(files["unitree"], lambda: from_unitree(_read(files["unitree"]), robot, own))
    elif is_wbcs:
        keys |= _translated(files["wbc"], lambda: from_wbc(_read(files["wbc"])))
    try:
        return Description(**{str(key): value for key, value in (keys | own).items() if key not in _IGNORED})
    except ValidationError as error:
        missing = [str(fault["loc"][0]) for fault in error.errors() if fault["type"] == "missing"]
        raise HumanScoreError(lacking(policy, *missing) if missing else _invalid(policy, error)) from error


def joint_indices(policy: Path, description: Description, robot: Robot) -> Array:
    """The robot's index of each of the policy's joints."""
    names = [name.removesuffix("_joint") for name in description.joint_names]
    if unknown := [name for name in names if name not in robot.joints]:
        raise HumanScoreError(
            f"{policy}: it drives joints that the robot {robot.name} lacks: {some(unknown)}. Name its own "
            "with --robot."
        )
    if len(set(names)) < len(names):
        raise HumanScoreError(f"{policy}: joint_names holds {max(names, key=names.count)} twice.")
    return np.array([robot.joints.index(name) for name in names])


def lacking(policy: Path, *keys: str) -> str:
    """The message for keys that nothing gives."""
    return (
        f"{policy}: its description lacks {', '.join(keys)}. Keep the config.yaml or params/deploy.yaml that "
        f"came with the policy in its place, or give what is missing in {policy.stem}.yaml beside it."
    )


def _invalid(policy: Path, error: ValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "extra_forbidden":
        cause = f"{fault['loc'][0]} is no key. The keys are {', '.join(Description.model_fields)}"
    elif fault["loc"]:
        cause = f"{fault['loc'][0]} holds {reprlib.repr(fault['input'])}. {fault['msg']}"
    else:
        cause = fault["msg"].removeprefix("Value error, ")
    return f"{policy}: in its description, {cause}."


def _read(path: Path) -> Keys:
    """A YAML file's keys; none if there is no file."""
    try:
        return _parse(path.read_bytes()) if path.is_file() else {}
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise HumanScoreError(f"{path}: not a YAML file of keys and values. ({error})") from error


@lru_cache(maxsize=4)
def _parse(content: bytes) -> Keys:
    return dict(yaml.safe_load(content) or {})


def _translated(path: Path, translate: Callable[[], Keys]) -> Keys:
    try:
        return translate()
    except KeyError as error:
        raise HumanScoreError(f"{path}: the key {error} is missing. Export the policy again.") from error
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise HumanScoreError(f"{path}: {error}.") from error
