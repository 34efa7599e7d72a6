"""Why a model judged pairs as it did. Pages get this through `run_cached`, since scoring imports torch."""

from typing import Any

from db.models import model_path
from db.pairs import pairs_by_id
from db.workspace import Workspace


def explain_pairs(workspace: Workspace, model: str, pair_ids: list[int]) -> list[dict[str, Any]]:
    """For each pair: `scores`, `coverage`, `timelines`, `diagnostics` and `faults`, each of a and then b."""
    from rm.evaluation.faults import fault_costs
    from rm.scoring import load_model
    from rollouts.metrics import DIAGNOSTICS, diagnostics

    scorer = load_model(model_path(workspace, model))
    with workspace.read() as connection:
        pairs = pairs_by_id(connection, pair_ids)
    explained = []
    for pair in pairs:
        windows = [clip.load(level=True) for clip in workspace.clips(pair)]
        scores = scorer.score_batch(workspace.clips(pair), timelines=True)
        measured = [diagnostics(window) if window.recorded else {} for window in windows]
        explained.append(
            {
                "scores": [score.humanscore for score in scores],
                "coverage": [score.coverage for score in scores],
                "timelines": [score.timeline for score in scores],
                "diagnostics": {name: [each.get(name) for each in measured] for name in DIAGNOSTICS},
                "faults": fault_costs(scorer.model, windows),
            }
        )
    return explained
