"""Showing what is known of a robot, so that a user can check and correct it."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from humanscore.results.result import Result, TextTable
from render.portrait import portrait_png
from rollouts.g1 import OPPOSITE_KEYPOINT, SIDES
from rollouts.robots import KEYPOINT_PARTS, Robot, RobotLike, load_robot
from rollouts.robots.description import description_entries, description_text
from rollouts.robots.kinematics import body_poses
from rollouts.robots.robot import JOINT_GROUPS, Point
from rollouts.robots.rotations import mirror_qpos
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import public
from rollouts.utils.wording import some

_MIRROR_TOLERANCE = 0.01
"""As a share of the height."""


@dataclass(frozen=True)
class RobotDescription(Result):
    """A `robot`, and the files that were written of it. A notebook shows its picture too."""

    robot: Robot
    saved: Path | None
    picture: Path | None
    warnings: list[str]

    def sections(self) -> Iterator[str | TextTable]:
        robot = self.robot
        yield (
            f"{robot.name}: {robot.height:.2f} m tall, {robot.mass:.1f} kg, {len(robot.joints)} joints. "
            f"Lengths are scaled by {robot.scale:.2f} from the G1's."
        )
        parts = (*KEYPOINT_PARTS, *(f"{side}_sole" for side in SIDES))
        places = zip(
            parts, robot.keypoints + robot.feet, robot.keypoint_offsets + robot.sole_centres, strict=True
        )
        yield TextTable(
            "", ["Part", "Body", "At (m)"], [[part, body, _point(at)] for part, body, at in places], 3
        )
        rows = [
            [
                robot.joints[joint],
                group,
                "-" * (robot.mirror_sign[joint] < 0) + robot.joints[robot.opposite_joint[joint]],
            ]
            for group in JOINT_GROUPS
            for joint in robot.group(group)
        ]
        yield TextTable("", ["Joint", "Group", "In a mirror"], rows, 3)
        if self.picture:
            yield f"Check the parts and the mirrored pose in {self.picture}"
        if self.saved:
            yield f"Wrote {self.saved}. Correct it if need be, and give it as the robot."

    def to_json(self) -> dict[str, Any]:
        """The entries of a description file."""
        return description_entries(self.robot) | {"picture": self.picture and str(self.picture)}

    def records(self) -> list[dict[str, Any]]:
        """One row for each joint."""
        return [{"joint": name, **entry} for name, entry in self.to_json()["joints"].items()]

    def _repr_html_(self) -> str:
        content = b64encode(portrait_png(self.robot)).decode()
        return f'<img style="max-width: 100%" src="data:image/png;base64,{content}">{super()._repr_html_()}'


@public
def describe_robot(
    robot: RobotLike, *, out: str | PathLike[str] | None = None, picture: str | PathLike[str] | None = None
) -> RobotDescription:
    """A robot's parts, joint groups and mirror map. `out` saves them as YAML, and `picture` draws a PNG."""
    saved, drawn = (Path(path) if path else None for path in (out, picture))
    if saved and saved.suffix.lower() not in (".yaml", ".yml"):
        raise HumanScoreError(f"{saved}: name a file that ends in .yaml.")
    if saved and saved.exists():
        raise HumanScoreError(f"{saved}: this exists, and may hold your corrections. Choose another name.")
    if drawn and drawn.suffix.lower() != ".png":
        raise HumanScoreError(f"{drawn}: name a file that ends in .png.")
    robot = load_robot(robot)
    if drawn:
        with atomic_path(drawn) as partial:
            partial.write_bytes(portrait_png(robot))
    if saved:
        with atomic_path(saved) as partial:
            partial.write_text(description_text(robot, saved.parent), encoding="utf-8")
    return RobotDescription(robot, saved, drawn, _doubts(robot))


def _doubts(robot: Robot) -> list[str]:
    """What a description gets wrong by its own evidence."""
    fix = "To correct that, save the description with --out FILE."
    doubts = []
    if loose := [robot.joints[joint] for joint in robot.group("other")]:
        doubts.append(f"These joints belong to no part of the body: {some(loose)}. {fix}")
    qpos = np.random.default_rng(0).normal(0, 0.3, (20, robot.qpos_width))
    own, mirrored = (body_poses(poses, robot=robot).position for poses in (qpos, mirror_qpos(qpos, robot)))
    apart = np.abs(mirrored - own[:, OPPOSITE_KEYPOINT] * [1, -1, 1]).max(axis=(0, 2))
    if apart.max() > _MIRROR_TOLERANCE * robot.height:
        part = KEYPOINT_PARTS[int((apart > _MIRROR_TOLERANCE * robot.height).argmax())]
        doubts.append(f"A mirrored pose puts {part} where no mirror would. Check the joints above it. {fix}")
    return doubts


def _point(at: Point) -> str:
    return ", ".join(f"{value:.3f}" for value in at) if any(at) else ""
