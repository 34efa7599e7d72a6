"""Finding the robot that a user or a file names."""

from functools import cache
from os import PathLike
from pathlib import Path

from rollouts.robots.robot import G1, Robot
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import public

RobotLike = Robot | str | PathLike[str] | None
BUILT_IN = {"g1": G1.mjcf, "h1": Path("unitree_h1/scene.xml"), "t1": Path("booster_t1/scene.xml")}
"""The built-in robots, and their models in MuJoCo Menagerie."""


@public
def load_robot(robot: RobotLike = None) -> Robot:
    """A built-in robot by its name, or the robot of an MJCF or a description file. None gives the G1."""
    if isinstance(robot, Robot):
        return robot
    if robot is None or (isinstance(robot, str) and robot.lower() in BUILT_IN):
        return _built_in((robot or G1.name).lower())
    path = Path(robot).expanduser()
    if not path.is_file():
        raise HumanScoreError(
            f"{robot}: no such robot. Name one of {', '.join(BUILT_IN)}, an MJCF file or a description file."
        )
    from rollouts.robots.description import read_description
    from rollouts.robots.inference import infer_robot

    return read_description(path) if path.suffix.lower() in (".yaml", ".yml") else infer_robot(path.resolve())


@cache
def _built_in(name: str) -> Robot:
    if name == G1.name:
        return G1
    from rollouts.robots.description import read_trusted

    return read_trusted(Path(__file__).with_name("descriptions") / f"{name}.yaml")


def recorded_robot(name: str | None, asked: Robot | None) -> Robot:
    """The robot of a file that records this `name`, or none, when the user has `asked` for one, or not."""
    if asked and name and name != asked.name:
        raise HumanScoreError(f"it was made for the robot {name}, not for {asked.name}.")
    if not asked and name and name not in BUILT_IN:
        raise HumanScoreError(f"it was made for the robot {name}. Name that robot's file with --robot FILE.")
    return asked or load_robot(name or None)
