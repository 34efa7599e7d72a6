"""Running the paper's ablations on a study's model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from db.models import model_path
from db.verdicts import origin_of
from db.workspace import Workspace
from humanscore.results.ablation import Ablation
from humanscore.results.charts import check_plot_path, save_chart
from humanscore.study.models.reports import ablation_path, load_ablation, load_report, write_json
from humanscore.study.models.training import fit_model
from humanscore.study.models.training_data import TrainingData, prepared_features, training_data
from rm.evaluation.ablation import ablations
from rm.evaluation.align import Tally, hits
from rm.evaluation.validation import strict_test_pairs
from rm.features.cache import View
from rm.features.tokens import Recipe
from rm.model import read_model
from rm.settings import Settings
from rm.training.comparisons import clips_of
from rm.training.loop import Run
from rm.training.trainer import reward_gaps, views_needed
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError


def ablate(
    workspace: Workspace, name: str | None = None, *, retrain: bool = True, plot: Path | None = None
) -> Ablation:
    """Measure, store and draw a model's ablations on today's test pairs. By default it is the latest.

    `retrain` adds the training study, which fits models.
    """
    report = load_report(workspace, name)
    plot = plot or ablation_path(workspace, report.model).with_suffix(".svg")
    check_plot_path(plot)
    if report.stale:
        raise HumanScoreError(
            f"{report.model} is stale: it may have seen test motions. Run `humanscore train`."
        )
    model = read_model(model_path(workspace, report.model))
    data = training_data(workspace, report.labels, seen=model.trained_on)
    if not (test := strict_test_pairs(data.comparisons)):
        raise HumanScoreError("No test pair has a strict preference. Label pairs of more motions.")
    features = prepared_features(workspace, model.recipe, test, map(View, clips_of(test)))
    tally, whole = Tally(test), reward_gaps(model, features, test)

    def row(study: str, variant: str, gaps: Array, unchanged: Array = whole) -> dict[str, Any]:
        own = hits(test, gaps)
        lead = {} if np.array_equal(gaps, unchanged) else tally.lead(own, hits(test, unchanged))
        return {"study": study, "name": variant, **tally.rates(own), **lead}

    rows = [
        row("signals", "all signals", whole),
        *(row(*found) for found in ablations(model, features, test)),
    ]
    if retrain:
        gaps = {}
        for future in (False, True):
            signals = (
                *(s for s in model.recipe.signals if s != "future_reference"),
                *["future_reference"] * future,
            )
            recipe = replace(model.recipe, signals=signals)
            same = recipe == model.recipe and data.digest == report.labels_digest and not report.parent
            gaps[future] = (
                whole if same else _retrained(workspace, data, recipe, model.network.settings, report.seed)
            )
        rows.append(row("training", "present reference", gaps[False], gaps[False]))
        rows.append(row("training", "future reference", gaps[True], gaps[False]))
    origin = origin_of([*model.label_origin.split("+"), *data.label_origin.split("+")])
    result = {"model": report.model, "label_origin": origin, "pairs": len(test), "rows": rows}
    write_json(ablation_path(workspace, report.model), result)
    found = load_ablation(workspace, report.model)
    assert found
    save_chart(found.chart(), plot)
    return replace(found, plot=plot)


def _retrained(
    workspace: Workspace, data: TrainingData, recipe: Recipe, settings: Settings, seed: int
) -> Array:
    features = prepared_features(
        workspace, recipe, data.comparisons, views_needed(data.comparisons, settings)
    )
    model, _ = fit_model(workspace, data, features, settings, Run(seed))
    return reward_gaps(model, features, strict_test_pairs(data.comparisons))
