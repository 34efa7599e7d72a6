"""Judge humanoid motion tracking as people do.

    study = humanscore.Study("workspace")
    study.add("rollouts")
    study.leaderboard().to_pandas()

    model = humanscore.load_model("model.safetensors")
    model.score("rollout.npz").humanscore

The names load on first use, so that importing this package costs nothing and needs no workspace.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from humanscore.api.comparisons import compare as compare
    from humanscore.api.measurements import measure as measure
    from humanscore.api.models import calibrate as calibrate
    from humanscore.api.models import export_model as export_model
    from humanscore.api.robots import describe_robot as describe_robot
    from humanscore.api.scores import score as score
    from humanscore.api.simulations import simulate as simulate
    from humanscore.study.demo import demo as demo
    from humanscore.study.study import Study as Study
    from rm.scoring import Score as Score
    from rm.scoring import Scorer as Scorer
    from rm.scoring import load_model as load_model
    from rm.stream import RewardStream as RewardStream
    from rollouts.files import ReadOptions as ReadOptions
    from rollouts.files import read_rollout as read_rollout
    from rollouts.motions import read_motion as read_motion
    from rollouts.robots import Robot as Robot
    from rollouts.robots import load_robot as load_robot
    from rollouts.utils.errors import HumanScoreError as HumanScoreError
    from rollouts.utils.progress import show_progress as show_progress

_HOMES = {
    "HumanScoreError": "rollouts.utils.errors",
    "ReadOptions": "rollouts.files",
    "Robot": "rollouts.robots",
    "RewardStream": "rm.stream",
    "Score": "rm.scoring",
    "Scorer": "rm.scoring",
    "Study": "humanscore.study.study",
    "calibrate": "humanscore.api.models",
    "compare": "humanscore.api.comparisons",
    "demo": "humanscore.study.demo",
    "describe_robot": "humanscore.api.robots",
    "export_model": "humanscore.api.models",
    "load_model": "rm.scoring",
    "load_robot": "rollouts.robots",
    "measure": "humanscore.api.measurements",
    "read_motion": "rollouts.motions",
    "read_rollout": "rollouts.files",
    "score": "humanscore.api.scores",
    "show_progress": "rollouts.utils.progress",
    "simulate": "humanscore.api.simulations",
}
__all__ = list(_HOMES)

_NEEDED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["rollouts", "simulate", "measure"], ("rollouts",)),
    **dict.fromkeys(["rm", "score", "calibrate", "export_model"], ("rollouts", "rm")),
    **dict.fromkeys(["compare", "describe_robot"], ("rollouts", "render")),
}
"""Which of our packages a name, or any name from a package, imports. The others import them all."""
_PACKAGES = ("annotate", "db", "render", "rm", "rollouts")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    for package in _NEEDED.get(name) or _NEEDED.get(_HOMES[name].partition(".")[0], _PACKAGES):
        _require_ours(package, name)
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


def _require_ours(package: str, wanted: str) -> None:
    """Python holds one module of a name, so a user's `db.py` and our `db` cannot both be imported."""
    spec = find_spec(package)
    if spec and spec.origin and Path(spec.origin).resolve().parents[1] != Path(__file__).resolve().parents[1]:
        raise ImportError(
            f"{spec.origin} hides humanscore's own package {package!r}, which humanscore.{wanted} needs. "
            "Rename that file, or run this from another folder."
        )
