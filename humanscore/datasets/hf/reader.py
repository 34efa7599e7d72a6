"""Reading one of our `hf` folders."""

from pathlib import Path

from pydantic import BaseModel

from humanscore.datasets.incoming import Incoming
from humanscore.datasets.pair_lookup import Named
from humanscore.datasets.rows import BadRow, Problems, numbered_lines, validated
from humanscore.datasets.tables.reader import read_table
from rollouts.readers.names import clean_name
from rollouts.readers.options import ReadOptions
from rollouts.robots import Robot, load_robot
from rollouts.robots.kept import DESCRIPTION_FILE
from rollouts.robots.loading import BUILT_IN

LABELS_FILE = "labels.parquet"
ROLLOUTS_FILE = "rollouts.jsonl"
ROBOT_FOLDER = "robot"
"""Holds the model of a robot that is not built in."""
NAMES = ("motion", "tracker", "family", "source")


class _Listed(BaseModel, str_min_length=1):
    """A line of `ROLLOUTS_FILE`."""

    file: str
    content_id: str
    motion: str
    tracker: str
    family: str
    source: str


def read_hf(folder: Path, stored: list[Named], robot: Robot | None) -> Incoming:
    """The folder's labels, and the rollouts that are not `stored` yet. `robot` is the study's, if any."""
    incoming = read_table(folder / LABELS_FILE)
    incoming.problems.check()
    label_problems, incoming.problems = incoming.problems, Problems(folder / ROLLOUTS_FILE)
    described = folder / ROBOT_FOLDER / DESCRIPTION_FILE
    own = load_robot(
        described
        if described.exists()
        else next((row.robot for row in incoming.rows if row.robot in BUILT_IN), None)
    )
    if robot:
        robot.require(own, "this study", str(folder))
    incoming.options = ReadOptions(quat="wxyz", robot=robot or own)
    known = {named.identity for named in stored}
    promised = {}
    for number, line in numbered_lines(folder / ROLLOUTS_FILE):
        try:
            listed = validated(_Listed, line) if line.strip() else None
        except BadRow as error:
            incoming.problems.add(number, error)
            continue
        if listed and (listed.motion, listed.tracker, listed.content_id) not in known:
            path = folder.absolute() / "rollouts" / Path(listed.file).name
            incoming.names[path] = {name: clean_name(getattr(listed, name)) for name in NAMES}
            promised[path] = (number, listed.content_id)
    incoming.files = incoming.survey(promised)
    for path, (number, content_id) in promised.items():
        if incoming.files[path].rollout.content_id != content_id:
            incoming.problems.add(number, f"{path} has changed since the export. Copy the dataset again.")
    incoming.problems.check()
    incoming.problems = label_problems
    return incoming
