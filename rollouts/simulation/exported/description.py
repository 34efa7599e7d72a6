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
from rollouts.simulation.policy import TORCHSCRIPT, load_network
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import some

Keys = dict[str, Any]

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
    keys = _translated(policy, lambda: _from_metadata(metadata))
    is_unitrees = policy.parent.name == "exported" and files["unitree"].is_file()
    is_wbcs = files["wbc"].is_file() and _IS_WBCS.search(files["wbc"].read_bytes())
    # Beside a policy.onnx, policy.yaml is that one's own, and serves only policies with no description.
    is_anothers = any(files["folder"].with_suffix(suffix).exists() for suffix in (".onnx", *TORCHSCRIPT))
    is_described = keys or is_unitrees or is_wbcs or files["own"].is_file()
    shared = {} if is_anothers and is_described else _read(files["folder"])
    own = shared | _read(files["own"]) | dict(overrides)
    if is_unitrees:
        keys |= _translated(files["unitree"], lambda: _from_unitree(_read(files["unitree"]), robot, own))
    elif is_wbcs:
        keys |= _translated(files["wbc"], lambda: _from_wbc(_read(files["wbc"])))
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


def _per_term(terms: Keys, key: str) -> Keys:
    return {name: term[key] for name, term in terms.items() if term.get(key) is not None}


def _from_metadata(metadata: Mapping[str, str]) -> Keys:
    """Newer mjlab adds an entry for each term, with semicolons between the numbers of one entry."""
    keys: Keys = {key: value for key, value in metadata.items() if key in Description.model_fields}
    if lengths := metadata.get("observation_terms_history_length"):
        keys["observation_history_lengths"] = lengths
    for key, neutral in (("scale", {1}), ("clip", {-np.inf, np.inf})):
        if entries := _listed(metadata.get(f"observation_terms_{key}", "")):
            names = _listed(metadata["observation_names"])
            if len(entries) != len(names):
                raise ValueError(f"observation_terms_{key} has {len(entries)} values for {len(names)} terms")
            numbers = ([float(number) for number in entry.split(";")] for entry in entries)
            terms = zip(names, numbers, strict=True)
            keys[f"observation_{key}s"] = {name: values for name, values in terms if set(values) != neutral}
    return keys


def _from_wbc(config: Keys) -> Keys:
    tracking, action, described = config["tracking"], config["action"], config["actor_observations"]
    names = ["wbc_command" if name == "command" else name for name in tracking["actor_observation_names"]]
    terms = {
        new: described.get(old, {})
        for new, old in zip(names, tracking["actor_observation_names"], strict=True)
    }
    return {
        "joint_names": config["joint_names"],
        "joint_stiffness": config["stiffness"],
        "joint_damping": config["damping"],
        "default_joint_pos": config["default_joint_pos"],
        "action_scale": action["scale"],
        "action_mode": action["action_mode"],
        "observation_names": names,
        "observation_history_lengths": tracking.get("actor_history_length", 1),
        "observation_scales": _per_term(terms, "scale"),
        "observation_clips": _per_term(terms, "clip"),
        "anchor_body_name": tracking["anchor_body_name"],
        "step_dt": config["policy_step_dt"],
    }


def _from_unitree(config: Keys, robot: Robot, own: Keys) -> Keys:
    order, action, terms = (
        config["joint_ids_map"],
        config["actions"]["JointPositionAction"],
        config["observations"],
    )
    if not set(order) <= set(range(len(robot.joints))):
        raise ValueError(
            f"joint_ids_map goes past the {len(robot.joints)} joints of the robot. Check --robot"
        )
    if action.get("joint_ids") not in (None, list(range(len(order)))):
        raise ValueError("the action has joint_ids, but it must drive every joint of joint_ids_map")
    return {
        "joint_names": [robot.joints[index] for index in order],
        **{
            f"joint_{key}": own.get(f"joint_{key}") or _in_policy_order(key, config[key], order, robot)
            for key in ("stiffness", "damping")
        },
        "default_joint_pos": config["default_joint_pos"],
        "action_scale": action["scale"],
        "action_offset": action.get("offset"),
        "action_clip": action.get("clip"),
        "observation_names": list(terms),
        "observation_history_lengths": [term.get("history_length", 1) for term in terms.values()],
        "observation_scales": _per_term(terms, "scale"),
        "observation_clips": _per_term(terms, "clip"),
        "anchor_body_name": robot.torso,
        "step_dt": config["step_dt"],
    }


def _in_policy_order(key: str, gains: list[float], order: list[int], robot: Robot) -> list[float]:
    """deploy.yaml does not say whose order its gains have. In the right one, left and right are alike."""
    readings = {tuple(gains)} if len(gains) == len(order) else set()
    if len(gains) > max(order):
        readings.add(tuple(gains[joint] for joint in order))
    if len(readings) > 1:
        opposite = robot.opposite_joint
        twins = [order.index(opposite[joint] if opposite[joint] in order else joint) for joint in order]
        readings = {reading for reading in readings if np.allclose(reading, np.take(reading, twins))}
    if len(readings) != 1:
        raise ValueError(
            f"nothing shows which joint each {key} belongs to. Give joint_{key}, in the policy's order, in a "
            "YAML file named as the policy and beside it"
        )
    return list(readings.pop())
