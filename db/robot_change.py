"""Giving a study a corrected description of its robot."""

from filelock import FileLock
from sqlalchemy import delete, select, update

from db.counts import count_action
from db.figures import measure_unmeasured
from db.integrity import check_rollouts
from db.regrouping import regroup
from db.settings import set_setting
from db.tables import landmarks, motions, rollouts, scores
from db.workspace import Workspace
from rollouts.clips import stored_path, stored_reference
from rollouts.duplicates import find_landmarks
from rollouts.robots import Robot
from rollouts.robots.kept import keep_robot


def change_robot(workspace: Workspace, robot: Robot) -> None:
    """Replace the study's copy of its robot, and work out again what the database holds that rests on it.

    Pairs and labels stay. Videos and features are cached under the robot's digest, so they renew themselves.
    """
    workspace.use_robot(robot)
    with FileLock(workspace.root / "add.lock"):
        with workspace.read() as connection:  # A damaged rollout would keep figures of the old description.
            check_rollouts(connection, workspace.rollouts)
        with workspace.write() as connection:
            connection.execute(update(rollouts).values(joints=None))
            measure_unmeasured(connection, workspace.rollouts, robot)
            for motion, content_id in connection.execute(select(*motions.c["id", "reference"])).all():
                points = find_landmarks(stored_reference(stored_path(workspace.rollouts, content_id)), robot)
                connection.execute(
                    update(landmarks)
                    .filter_by(motion_id=motion)
                    .values(points=points.astype("<f4").tobytes())
                )
            regroup(connection, workspace.rollouts, robot)
            connection.execute(delete(scores))
            set_setting(connection, "robot", robot.name)
            count_action(connection)
            keep_robot(robot, workspace.robot_files)
