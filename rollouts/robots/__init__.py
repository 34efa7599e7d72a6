"""Robots: their descriptions, MuJoCo models, kinematics and rotations. Importing this loads no MuJoCo."""

from rollouts.robots.loading import RobotLike, load_robot, recorded_robot
from rollouts.robots.robot import G1, KEYPOINT_PARTS, Robot

__all__ = ["G1", "KEYPOINT_PARTS", "Robot", "RobotLike", "load_robot", "recorded_robot"]
