"""Growing the pool with the pairs that the latest model would learn most from."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice
from random import Random

import numpy as np
from sqlalchemy import Connection

from annotate.sampling import Proposal, propose_pairs
from annotate.uncertain import information, most_informative
from db.groups import source_groups
from db.models import latest_model
from db.pairs import NewPair, ensure_pairs
from db.workspace import Workspace
from humanscore.study.groups import ensure_splits
from rm.features.cache import Features, View
from rm.model import Model, read_model
from rm.training.trainer import clip_rewards
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

CANDIDATES_A_SLOT = 10
FEWEST_CANDIDATES = 2000
_PROPOSALS_A_CANDIDATE = 20


def add_uncertain_pairs(workspace: Workspace, count: int, seed: int = 0) -> int:
    """Add up to `count` pairs, and return how many there were to add.

    It starts from the pairs that balanced sampling would add, and swaps only those of the train split, each
    for one of its own family. So families stay balanced, and test and validation pairs stay an even sample.
    """
    model = _latest_ensemble(workspace)
    with workspace.read() as connection:
        proposals = propose_pairs(connection, Random(seed))
    template = list(islice(proposals, count))
    with workspace.write() as connection:
        ensure_splits(connection, {proposal.source_group for proposal in template})
    with workspace.read() as connection:
        swappable = _swappable(connection)
    wanted = max(CANDIDATES_A_SLOT * count, FEWEST_CANDIDATES)
    more = islice(filter(swappable, islice(proposals, _PROPOSALS_A_CANDIDATE * wanted)), wanted)
    slots = _by_family(filter(swappable, template))
    candidates = _by_family([*filter(swappable, template), *more])
    picks = {
        family: iter(_best(workspace, model, candidates[family], len(pairs)))
        for family, pairs in slots.items()
    }
    chosen = [next(picks[proposal.family]) if swappable(proposal) else proposal.pair for proposal in template]
    with workspace.write() as connection:
        ensure_pairs(connection, chosen)
    return len(chosen)


def _latest_ensemble(workspace: Workspace) -> Model:
    path = latest_model(workspace)
    if path is None:
        raise HumanScoreError(
            "--strategy uncertain needs a model. Label some balanced pairs and run `humanscore train` first."
        )
    model = read_model(path)
    if model.network.settings.members < 2:
        raise HumanScoreError(
            f"{path}: a single network has no uncertainty. Train an ensemble: `humanscore train`."
        )
    return model


def _swappable(connection: Connection) -> Callable[[Proposal], bool]:
    """Pairs of two fallen robots keep their small share: a model doubts them, but they teach little."""
    train = {key for key, group in source_groups(connection).items() if group.split == "train"}
    return lambda proposal: proposal.source_group in train and not proposal.both_fallen


def _by_family(proposals: Iterable[Proposal]) -> dict[str, list[NewPair]]:
    found = defaultdict(list)
    for proposal in proposals:
        found[proposal.family].append(proposal.pair)
    return found


def _best(workspace: Workspace, model: Model, pairs: list[NewPair], count: int) -> list[NewPair]:
    clips = [[workspace.clip(one.content_id, pair.start, pair.end) for one in pair[:2]] for pair in pairs]
    features = Features(workspace.features, model.recipe)
    refused = dict(features.prepare(View(clip) for both in clips for clip in both))
    # A clip that the model cannot read, or that stops early and is scored by rule, has nothing to teach it.
    known = [clip for clip in features.recorded if clip not in refused and features.is_whole(clip)]
    rewards: dict[object, Array] = dict(zip(known, clip_rewards(model, features, known), strict=True))
    level = np.zeros(model.network.settings.members)
    gaps = np.array([rewards[a] - rewards[b] if a in rewards and b in rewards else level for a, b in clips])
    return [
        pairs[index]
        for index in most_informative(information(gaps / model.calibration.temperature), clips, count)
    ]
