"""The models and motions that the reward's benchmarks share. Labels are scripted."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from model_study import CACHE, ROLLOUTS, scratch_study
from model_trials import TUNED_ON, judged, offered, trained

import humanscore
from db.models import latest_model
from rm.features.tokens import FORMAT
from rm.model import save_model
from rollouts.files import find_rollouts, read_rollout
from rollouts.rollout import Rollout

LABELS = 2000


def default_model() -> Path:
    """The default recipe, on the `smoothness` judge's labels of the simulated study. It is trained once."""
    if not (path := CACHE / f"reward-{FORMAT}.safetensors").exists():
        with scratch_study() as workspace:
            study = humanscore.Study(workspace)
            study.pair(LABELS)
            study.judge("smoothness")
            study.train(labels="scripted")
            shutil.copyfile(latest_model(workspace), path)
    return path


def panel_model() -> Path:
    """The same recipe and as many labels, from five judges of different tastes in turn."""
    if not (path := CACHE / f"reward-{FORMAT}-panel.safetensors").exists():
        pairs, turns = offered(0)[:LABELS], len(TUNED_ON)
        labelled = [
            pair for turn, judge in enumerate(TUNED_ON) for pair in judged(pairs[turn::turns], judge, 0)
        ]
        seen = humanscore.load_model(default_model()).trained_on
        save_model(replace(trained(labelled, 0), trained_on=seen), path)
    return path


def split_rollouts(model: humanscore.Scorer, tracker: str) -> tuple[list[Rollout], list[Rollout]]:
    """The tracker's rollouts of the motions that the model learnt from, and of those that it never saw."""
    rollouts = [read_rollout(path) for path in find_rollouts([ROLLOUTS / tracker])]
    seen = [rollout for rollout in rollouts if rollout.motion in model.trained_on]
    return seen, [rollout for rollout in rollouts if rollout not in seen]


def range_of_motion(rollout: Rollout) -> dict[str, float]:
    """The joints' spans from the 5th to the 95th percentile, summed, as a share of the reference's.

    A joint that flails can hide one that is stiff, so the second figure counts none past the reference's.
    """
    own, asked = (
        np.ptp(np.percentile(q[:, 7:], [5, 95], axis=0), axis=0) for q in (rollout.qpos, rollout.ref_qpos)
    )
    return {
        "Range of motion (%)": 100 * own.sum() / asked.sum(),
        "Range without overshoot (%)": 100 * np.minimum(own, asked).sum() / asked.sum(),
    }
