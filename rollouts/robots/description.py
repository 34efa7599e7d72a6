"""A robot as a YAML file that a user can edit."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from rollouts.g1 import SIDES
from rollouts.robots.loading import BUILT_IN, load_robot
from rollouts.robots.robot import JOINT_GROUPS, KEYPOINT_PARTS, ORIGIN, Robot
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.wording import some

_HEADER = f"""\
# A robot for humanscore's --robot. Only `mjcf` is needed: what you leave out is inferred from it.
# `at` is a point in the body's own frame, in metres; for a foot it is the middle of the sole.
# In a mirrored pose a joint has the angle of its `opposite`, times `sign`. Its `group` is one of
# {", ".join(JOINT_GROUPS[:5])}, the same on the right, {", ".join(JOINT_GROUPS[10:])}.
"""
_Size = Annotated[FiniteFloat, Field(gt=0)]


class _Place(BaseModel, extra="forbid"):
    body: str
    at: tuple[FiniteFloat, FiniteFloat, FiniteFloat] = ORIGIN


class _Joint(BaseModel, extra="forbid"):
    group: Literal[JOINT_GROUPS]  # type: ignore[valid-type]
    opposite: str
    sign: Literal[1, -1]


class _Description(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]
    mjcf: str
    height: _Size
    mass: _Size
    feet: Annotated[dict[Literal["left", "right"], _Place], Field(min_length=2)]
    keypoints: Annotated[dict[Literal[KEYPOINT_PARTS], _Place], Field(min_length=14)]  # type: ignore[valid-type]
    joints: dict[str, _Joint]


def description_text(robot: Robot, folder: Path) -> str:
    """The content of the robot's description file, for a file that will lie in `folder`."""
    built_in = {path: name for name, path in BUILT_IN.items()}.get(robot.mjcf)
    mjcf = built_in or Path(os.path.relpath(robot.mjcf.resolve(), folder.resolve())).as_posix()
    entries = description_entries(robot) | {"mjcf": mjcf}
    lines = []
    for key, value in entries.items():
        if isinstance(value, dict):
            lines += [f"{key}:", *(f"  {_line(*row)}" for row in value.items())]
        else:
            lines.append(_line(key, value))
    return _HEADER + "\n".join(lines) + "\n"


def read_description(path: Path) -> Robot:
    """The robot of a user's file, checked against its model. What the file leaves out is inferred."""
    from rollouts.robots.inference import infer_robot
    from rollouts.robots.mjcf import joint_names, read_mjcf
    from rollouts.robots.model_files import model_digest

    given = _yaml(path)
    mjcf = _model_path(path, given)
    spec = read_mjcf(mjcf)
    joints, digest = joint_names(spec), model_digest(mjcf, spec) if mjcf.is_absolute() else ""
    try:
        robot = _robot(path, given, digest, joints)
    except HumanScoreError:
        inferred = infer_robot(mjcf) if digest else load_robot(given["mjcf"])
        robot = _robot(path, _merged(description_entries(inferred), given), digest, joints)
    if missing := sorted({*robot.keypoints, *robot.feet} - {body.name for body in spec.bodies[1:]}):
        raise HumanScoreError(f"{path}: {given['mjcf']} has no body called {some(missing)}.")
    if robot.root != (root := spec.joints[0].parent.name):
        raise HumanScoreError(f"{path}: the root must be {root}, the body with the free joint.")
    return robot


def read_trusted(path: Path) -> Robot:
    """The robot of a complete file that `description_text` wrote. Its model is not opened."""
    given = _yaml(path)
    return _robot(path, given, "", tuple(given.get("joints", ())))


def _yaml(path: Path) -> dict[str, Any]:
    try:
        given = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise HumanScoreError(f"{path}: not a YAML file that can be read: {error}") from error
    if not isinstance(given, dict) or not isinstance(given.get("mjcf"), str):
        raise HumanScoreError(f"{path}: a robot's description needs the line `mjcf: FILE`.")
    return given


def _model_path(path: Path, given: dict[str, Any]) -> Path:
    return BUILT_IN.get(given["mjcf"]) or (path.parent / given["mjcf"]).resolve()


def _robot(path: Path, given: dict[str, Any], digest: str, names: tuple[str, ...]) -> Robot:
    try:
        described = _Description.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(str(part) for part in fault["loc"] if part != "[key]")
        raise HumanScoreError(f"{path}: {where}: {fault['msg']}.") from error
    named = {*described.joints, *(joint.opposite for joint in described.joints.values())}
    if wrong := sorted(named - set(names)) or sorted(set(names) - set(described.joints)):
        raise HumanScoreError(f"{path}: {some(wrong)}: the model's joints are {', '.join(names)}.")
    joints = [described.joints[name] for name in names]
    for name, joint in zip(names, joints, strict=True):
        other = described.joints[joint.opposite]
        if (other.opposite, other.sign) != (name, joint.sign):
            raise HumanScoreError(
                f"{path}: {name} and {joint.opposite} must be each other's opposite, with the same sign."
            )
    keypoints = [described.keypoints[part] for part in KEYPOINT_PARTS]
    feet = [described.feet["left"], described.feet["right"]]
    return Robot(
        name=described.name,
        mjcf=_model_path(path, given),
        joints=names,
        joint_groups=tuple(joint.group for joint in joints),
        opposite_joint=tuple(names.index(joint.opposite) for joint in joints),
        mirror_sign=tuple(float(joint.sign) for joint in joints),
        keypoints=tuple(place.body for place in keypoints),
        keypoint_offsets=tuple(place.at for place in keypoints),
        feet=tuple(place.body for place in feet),
        sole_centres=tuple(place.at for place in feet),
        height=described.height,
        mass=described.mass,
        model_digest=digest,
    )


def description_entries(robot: Robot) -> dict[str, Any]:
    """The content of a description file, as plain dicts."""

    def places(*columns: tuple[Any, ...]) -> dict[str, Any]:
        rows = zip(*columns, strict=True)
        return {part: {"body": body} | ({"at": list(at)} if any(at) else {}) for part, body, at in rows}

    joints = zip(robot.joints, robot.joint_groups, robot.opposite_joint, robot.mirror_sign, strict=True)
    return {
        "name": robot.name,
        "mjcf": str(robot.mjcf),
        "height": robot.height,
        "mass": robot.mass,
        "feet": places(SIDES, robot.feet, robot.sole_centres),
        "keypoints": places(KEYPOINT_PARTS, robot.keypoints, robot.keypoint_offsets),
        "joints": {
            name: {"group": group, "opposite": robot.joints[other], "sign": int(sign)}
            for name, group, other, sign in joints
        },
    }


def _merged(inferred: Any, given: Any) -> Any:
    """An inferred `at` does not carry over to another body."""
    if not (isinstance(inferred, dict) and isinstance(given, dict)):
        return given
    if given.get("body", inferred.get("body")) != inferred.get("body"):
        return given
    return inferred | {key: _merged(inferred.get(key), value) for key, value in given.items()}


def _line(key: str, value: Any) -> str:
    flow = yaml.safe_dump(
        {key: value}, default_flow_style=True, sort_keys=False, width=1000, allow_unicode=True
    )
    return flow.strip()[1:-1]
