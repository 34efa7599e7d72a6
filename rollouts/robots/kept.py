"""A copy of a robot in a folder of its own, which can be moved."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from rollouts.robots.robot import Robot
from rollouts.utils.atomic import atomic_path

DESCRIPTION_FILE = "robot.yaml"


def keep_robot(robot: Robot, folder: Path) -> None:
    """Make the folder, whole or not at all. The model of a built-in robot is installed, and is not copied."""
    from rollouts.robots.description import description_text
    from rollouts.robots.model_files import copy_model

    with atomic_path(folder) as partial:
        partial.mkdir()
        if robot.model_digest:
            copy_model(robot, copied := partial / robot.model_digest / "robot.xml")
            robot = replace(robot, mjcf=copied)
        (partial / DESCRIPTION_FILE).write_text(description_text(robot, partial), encoding="utf-8")


def kept_robot(folder: Path) -> Robot | None:
    """The robot in the folder, if there is one. This loads no MuJoCo."""
    try:
        status = folder.stat()
    except FileNotFoundError:
        return None
    return _read(folder, (status.st_ino, status.st_mtime_ns))


@lru_cache(maxsize=8)
def _read(folder: Path, _version: tuple[int, int]) -> Robot:
    from rollouts.robots.description import read_trusted

    robot = read_trusted(folder / DESCRIPTION_FILE)
    return replace(robot, model_digest=robot.mjcf.parent.name) if robot.mjcf.is_absolute() else robot
