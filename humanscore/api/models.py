"""New files from a model file: one with another scale, or a reward that stands alone."""

import sys
from dataclasses import dataclass, replace
from keyword import iskeyword
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings

import numpy as np

from humanscore.api.scores import file_notes, score
from humanscore.results.result import Result
from rollouts.files import RolloutSources
from rollouts.robots import RobotLike, load_robot
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import public
from rollouts.utils.wording import counted, one_or_more, some

if TYPE_CHECKING:
    from rm.model import Model

FilePath = str | PathLike[str]
_TAKEN_NAMES = {*sys.stdlib_module_names, "torch", "safetensors", "numpy"}


@dataclass
class Calibrated(Result):
    """The new model's `path`, and the name of the set that its scale is `fitted_on`."""

    path: Path
    fitted_on: str
    notes: list[str]

    def sections(self) -> list[str]:
        """What was saved, and how far to trust it."""
        return [f"Fitted the scale on {self.fitted_on}. Saved {self.path}", *self.notes]


@dataclass
class ExportedModel(Result):
    """An exported reward. Its poses have the `joints` of that `robot`, in that order."""

    path: Path
    robot: str
    joints: list[str]
    notes: list[str]

    def sections(self) -> list[str]:
        """What was written, how to use it, and how far to trust it."""
        use = f"Load it with `import {self.path.name}` and `{self.path.name}.load()`."
        if self.path.is_file():
            use = f"Its inputs are batch x frames x {7 + len(self.joints)}, at 50 Hz."
        return [f"Wrote {self.path}, a reward for the robot {self.robot}. {use}", *self.notes]


@public
def calibrate(
    rollouts: RolloutSources, model: FilePath, out: FilePath, *, name: str | None = None, **reading: Any
) -> Calibrated:
    """Write a copy of a model on whose 0-100 scale these rollouts have a median of 50.

    `name` is what to call them. The other keywords are `fps`, `quat`, `robot` and `jobs`, as in `score`.
    """
    from rm.model import save_model

    _require_free(Path(out))
    refitted = recalibrated(rollouts, Path(model), name, reading)
    save_model(refitted, Path(out))
    return Calibrated(Path(out), refitted.calibration.fitted_on, file_notes(Path(out)))


def recalibrated(rollouts: RolloutSources, path: Path, name: str | None, reading: dict[str, Any]) -> "Model":
    """The model with the scale of these rollouts. A refused one stops it, as the rest differ in scale."""
    from rm.model import read_model

    given, model = one_or_more(rollouts), read_model(path)
    found = score(given, path, **reading)
    if found.refused:
        raise found.refused[0]
    paths = ["/".join(Path(each).resolve().parts[-2:]) for each in given if isinstance(each, str | PathLike)]
    name = f"{name or some(paths) or 'arrays'} ({counted(len(found.scores), 'rollout')})"
    rewards = np.array([each.reward for each in found.scores])
    return replace(model, calibration=model.calibration.refitted(rewards, name))


@public
def export_model(model: FilePath, out: FilePath, *, robot: RobotLike = None) -> ExportedModel:
    """Write a model as a reward: an ONNX file if `out` ends in `.onnx`, or else a folder to import.

    The folder needs only torch and safetensors. `robot` asks for another robot than the model's own.
    """
    return write_reward(Path(model), Path(out), robot, file_notes(Path(model)))


def write_reward(model: Path, out: Path, robot: RobotLike, notes: list[str]) -> ExportedModel:
    """`export_model`, with the notes that the export is to carry."""
    _require_free(out)
    is_onnx = out.suffix.lower() == ".onnx"
    if not is_onnx and (not out.name.isidentifier() or iskeyword(out.name) or out.name in _TAKEN_NAMES):
        raise HumanScoreError(
            f"{out}: Python could not import a folder of this name. Choose one such as humanscore_reward, or "
            "a file that ends in .onnx."
        )
    from rm.export import write_folder, write_onnx
    from rm.scoring import load_model

    scorer = load_model(model, any_robot=True)
    if robot is not None:
        notes = [*notes, *scorer.robot_notes(robot := load_robot(robot))]
    with catch_warnings(action="ignore"):
        reward = scorer.module(robot)
    with atomic_path(out) as partial:
        (write_onnx if is_onnx else write_folder)(reward, partial, notes)
    return ExportedModel(out, reward.robot, list(reward.joints), notes)


def _require_free(out: Path) -> None:
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise HumanScoreError(f"{out}: already there. Choose another name.")
