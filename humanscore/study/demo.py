"""A small study made from the bundled rollouts, with scripted labels."""

import subprocess
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from filelock import FileLock

from db.models import latest_model
from db.workspace import Workspace
from humanscore.jobs.runs import command
from humanscore.study.study import Study
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.parallel import THIS_PROCESS
from rollouts.utils.public import public

BUNDLED_ROLLOUTS = Path(__file__).parents[1] / "demo_rollouts"
_MARK, _READY = "DEMO", "demo-ready"
_PAIRS, _FIRST_VIDEOS = 400, 3


@public
def demo(
    workspace: str | PathLike[str] = "humanscore-demo", tell: Callable[[str], None] = lambda _: None
) -> Study:
    """The demo study, made unless that was done before. `tell` hears each stage.

    Any folder that the demo did not start is refused.
    """
    root = Path(workspace)
    if root.exists() and any(root.iterdir()) and not (root / _MARK).exists():
        raise HumanScoreError(f"{root}: this is no demo, so it was left alone. Name a new folder.")
    root.mkdir(parents=True, exist_ok=True)
    (root / _MARK).touch()
    study = Study(root)
    with FileLock(root / "demo.lock"):
        if not (root / _READY).exists():
            _fill(study.workspace, tell)
            (root / _READY).touch()
    return study


def _fill(workspace: Workspace, tell: Callable[[str], None]) -> None:
    from humanscore.study.additions import add_rollouts
    from humanscore.study.leaderboard.board import BoardOptions, build_leaderboard
    from humanscore.study.pairs import add_balanced_pairs
    from humanscore.study.scripted_labels import add_scripted_labels
    from rm.evaluation.judges import JUDGES
    from rollouts.files import find_rollouts

    tell("Adding the bundled rollouts and pairing them...")
    for refusal in add_rollouts(workspace, find_rollouts([BUNDLED_ROLLOUTS])).refused:
        raise refusal
    add_balanced_pairs(workspace, _PAIRS)
    tell("Rendering the first pairs, and training HumanScore on scripted labels...")
    first_videos = command("render", "--limit", _FIRST_VIDEOS, "--jobs", 1, "--workspace", workspace.root)
    with subprocess.Popen(
        first_videos, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as renderer:
        from humanscore.study.training import train_model

        for judge in JUDGES:
            add_scripted_labels(workspace, judge)
        if not latest_model(workspace):
            train_model(workspace, labels="scripted")
        build_leaderboard(workspace, BoardOptions(latest_model(workspace)), THIS_PROCESS)
        _, complaint = renderer.communicate()
    if renderer.returncode:
        raise HumanScoreError(f"The first videos could not be rendered. {complaint.strip()}")
