"""Motions as tables: which column is what."""

import re
from pathlib import Path

import numpy as np

from rollouts.checks.conventions import Recording, finite
from rollouts.readers.fields import MAX_FPS, MIN_FPS, frame_rate
from rollouts.readers.joints import joint_named
from rollouts.readers.numbers import read_numbers
from rollouts.readers.options import ReadOptions
from rollouts.robots import Robot, load_robot
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

_COUNTER = re.compile(r"|unnamed.*|#|index|idx|id|step|frames?([ _]?(id|idx|index|no|number))?")
_CLOCK = re.compile(r"(t|time|timestamp|seconds?)([ _]*\W?(s|sec|seconds)\W?)?")
_QUAT = re.compile(r"(?:.*[\W_])?(?:q|quat|quaternion|rot|rotation|ori|orientation)[\W_]*([wxyz])")
_AXIS = re.compile(
    r"(?:(?:root|base|pelvis|joint|pos|position|trans|translate|[pt])[\W_]*)*([xyz])(?:\W+m\W)?"
)
_ROOT = re.compile(r"root|base|pelvis|(q|quat|quaternion|rot|rotation|ori|orientation)?[\W_]*[wxyz]$")
_BODY_PART = re.compile("hip|knee|ankle|shoulder|elbow", re.IGNORECASE)
_EULER = ("rootrotatex", "rootrotatey", "rootrotatez")


def read_table(path: Path, options: ReadOptions) -> Recording:
    """A table of position, quaternion and joints. A header may name them, in any order, and the time."""
    robot = load_robot(options.robot)
    header, factors, values = read_numbers(path)
    letters = [re.sub(r"[\W_]", "", heading.lower()) for heading in header]
    if is_bones_seed := set(_EULER) <= set(letters):
        header, values = _from_bones_seed(header, letters, factors, values)
    else:
        values *= np.where(factors, factors, 1)
    labels = [heading.lower() for heading in header] or ["?"] * values.shape[1]
    times = next((values[:, i] for i, label in enumerate(labels) if _CLOCK.fullmatch(label)), None)
    kept = [i for i, label in enumerate(labels) if not (_CLOCK.fullmatch(label) or _COUNTER.fullmatch(label))]
    usual = (robot.qpos_width, robot.qpos_width + 7, *[30] * robot.is_g1)
    if len(kept) == len(labels) and len(kept) - 1 in usual and _is_even(values[:, 0]):
        kept = kept[not _AXIS.fullmatch(labels[0]) :]  # An unnamed count or clock.
    root, quat = _root_columns(labels, kept, robot)
    joints = [column for column in kept if column not in root]
    names = tuple(header[column] for column in joints) if header else ()
    if not any(joint_named(name, robot) or _BODY_PART.search(name) for name in names):
        names = ()
    fps = frame_rate(None if times is None else _rate_of(times), options.fps, 120 if is_bones_seed else 30)
    with np.errstate(over="ignore"):
        return Recording(values.astype(np.float32)[:, root + joints], fps, quat, robot, names)


def _from_bones_seed(
    header: list[str], letters: list[str], factors: Array, values: Array
) -> tuple[list[str], Array]:
    """That layout has centimetres, degrees, and the root's rotation as Rz Ry Rx."""
    from scipy.spatial.transform import Rotation

    for column, name in enumerate(letters):
        is_angle = name in _EULER or name.endswith("dof")
        values[:, column] *= factors[column] or (
            0.01 if "translate" in name else np.pi / 180 if is_angle else 1
        )
    euler = values[:, list(map(letters.index, _EULER))]
    quat, good = np.full((len(values), 4), np.nan), finite(euler)
    quat[good] = Rotation.from_euler("xyz", euler[good]).as_quat(scalar_first=True)
    rest = [column for column, name in enumerate(letters) if name not in _EULER]
    return [*(header[column] for column in rest), "qw", "qx", "qy", "qz"], np.hstack([values[:, rest], quat])


def _root_columns(labels: list[str], kept: list[int], robot: Robot) -> tuple[list[int], str | None]:
    """The columns of the position and quaternion, and the latter's order if the header names it."""
    own = [column for column in kept if "obj" not in labels[column]]
    likely = sorted(own, key=lambda column: not _ROOT.match(labels[column]))

    def named(pattern: re.Pattern[str], axes: str) -> list[int]:
        found = {match[1]: column for column in likely[::-1] if (match := pattern.fullmatch(labels[column]))}
        return [found[axis] for axis in axes] if set(axes) <= set(found) else []

    quat, position = named(_QUAT, "wxyz"), named(_AXIS, "xyz")
    rest = [i for i in own if i not in quat + position and not joint_named(labels[i], robot)]
    if len(rest) + len(quat) + len(position) < 7:
        raise HumanScoreError(
            "its columns lack the root's position (x, y, z) or quaternion (qx, qy, qz, qw)."
        )
    position, rest = (position, rest) if position else (rest[:3], rest[3:])
    return position + (quat or rest[:4]), "wxyz" if quat else None


def _is_even(values: Array) -> bool:
    """Whether the values rise in steps that are equal, but for rounding."""
    if len(values) < 2 or not (np.abs(values) < 1e15).all():
        return False
    steps = np.diff(values)
    return bool(steps.mean() > 0 and np.abs(steps - steps.mean()).max() < 0.45 * steps.mean())


def _rate_of(times: Array) -> float:
    if not _is_even(times):
        raise HumanScoreError(
            "its time column does not rise in even steps. Resample it, or remove the column and give --fps."
        )
    fps = float((len(times) - 1) / (times[-1] - times[0]))
    if not MIN_FPS <= fps <= MAX_FPS:
        raise HumanScoreError("its time column is not in seconds. Convert it, or remove it and give --fps.")
    return round(fps) if abs(fps - round(fps)) < 2e-4 * fps else fps
