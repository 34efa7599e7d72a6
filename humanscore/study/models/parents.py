"""The model that `train --from` goes on from."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from db.models import model_path
from db.verdicts import origin_of
from db.workspace import Workspace
from humanscore.study.models.reports import load_report
from rm.features.tokens import FORMAT, Recipe
from rm.model import Model, read_model
from rm.settings import SHAPE, Settings, preset_settings
from rollouts.utils.errors import HumanScoreError


@dataclass(frozen=True)
class Parent:
    """One of our models or the authors' checkpoint. `digest` is of its file."""

    model: Model
    name: str
    digest: str

    @property
    def learnt(self) -> set[str]:
        """The motions whose labels moved its weights."""
        return set(self.model.trained_on) - set(self.model.held_out)

    @property
    def recipe(self) -> Recipe:
        """What its child reads: the same, and for `fast` the columns of newer formats too."""
        recipe = self.model.recipe
        return replace(recipe, version=FORMAT) if recipe.inputs == "fast" else recipe

    def settings(self, overrides: Mapping[str, Any] | None) -> Settings:
        """Its network's shape, trained as its preset is today. No override may change the shape."""
        shape = {name: getattr(self.model.network.settings, name) for name in SHAPE}
        settings = preset_settings(self.recipe.inputs, {**shape, **(overrides or {})})
        if changed := [name for name, value in shape.items() if getattr(settings, name) != value]:
            raise HumanScoreError(
                f"A model that goes on from {self.name} keeps its {changed[0]}, {shape[changed[0]]}. "
                "Leave that setting out, or train without --from."
            )
        return settings

    def passed_on(self, child: Model) -> Model:
        """The child, with all that its parent rests on."""
        learnt = self.learnt | (set(child.trained_on) - set(child.held_out))
        trained_on = {*child.trained_on, *self.model.trained_on}
        return replace(
            child,
            label_origin=origin_of([*child.label_origin.split("+"), *self.model.label_origin.split("+")]),
            trained_on=tuple(sorted(trained_on)),
            held_out=tuple(sorted(trained_on - learnt)),
            trust=replace(child.trust, labels=sorted({*child.trust.labels, *self.model.trust.labels})),
        )


def read_parent(workspace: Workspace, path: Path) -> Parent:
    """The model in this file, if it can learn from the study's robot."""
    model, robot = read_model(path), workspace.robot
    if model.recipe.inputs != "fast" and tuple(model.skeleton.joints) != robot.joints:
        raise HumanScoreError(
            f"{path}: this model reads the joints of the robot {model.skeleton.robot}, and the study is for "
            f"{robot.name}. Only a fast model can go on with another robot."
        )
    if not model.held_out and path.resolve() == model_path(workspace, path.stem).resolve():
        with suppress(HumanScoreError):  # The first format left its validation motions to the report.
            model = replace(model, held_out=tuple(load_report(workspace, path.stem).split["validation"]))
    with path.open("rb") as file:
        return Parent(model, path.stem, hashlib.file_digest(file, "sha256").hexdigest())
