"""A small study made from the bundled rollouts, with scripted labels."""

import subprocess
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from filelock import FileLock

from humanscore.jobs.runs import command
from humanscore.study.study import Study
from rollouts.utils.errors import HumanScoreError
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
            _fill(study, tell)
            (root / _READY).touch()
    return study


def _fill(study: Study, tell: Callable[[str], None]) -> None:
    from rm.evaluation.judges import JUDGES

    tell("Adding the bundled rollouts and pairing them...")
    for refusal in study.add(BUNDLED_ROLLOUTS).refused:
        raise refusal
    study.pair(_PAIRS)
    tell("Rendering the first pairs, and training HumanScore on scripted labels...")
    first_videos = command("render", "--limit", _FIRST_VIDEOS, "--jobs", 1, "--workspace", study.root)
    with subprocess.Popen(
        first_videos, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as renderer:
        for judge in JUDGES:
            study.judge(judge)
        if not study.models().models:
            study.train(labels="scripted")
        study.leaderboard(jobs=1)
        _, complaint = renderer.communicate()
    if renderer.returncode:
        raise HumanScoreError(f"The first videos could not be rendered. {complaint.strip()}")
