"""Finding the robot that a user or a file names."""

from os import PathLike
from pathlib import Path

from rollouts.robots.robot import G1, Robot
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import public

RobotLike = Robot | str | PathLike[str] | None
BUILT_IN = ("g1",)


@public
def load_robot(robot: RobotLike = None) -> Robot:
    """A built-in robot by its name, or the robot of an MJCF or a description file. None gives the G1."""
    if isinstance(robot, Robot):
        return robot
    if robot is None or robot == "g1":
        return G1
    from rollouts.robots.inference import infer_robot

    return infer_robot(Path(robot).absolute())


def recorded_robot(name: str | None, asked: Robot | None) -> Robot:
    """The robot of a file that records this `name`, or none, when the user has `asked` for one, or not."""
    if asked and name and name != asked.name:
        raise HumanScoreError(f"it was made for the robot {name}, not for {asked.name}.")
    if not asked and name and name not in BUILT_IN:
        raise HumanScoreError(f"it was made for the robot {name}. Name that robot's file with --robot FILE.")
    return asked or load_robot(name or None)
