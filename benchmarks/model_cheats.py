"""How often an honest rollout of an unseen motion beats a cheat, for models of 400 scripted labels.

    python benchmarks/model_cheats.py [JUDGE...]

Each kind of spoiled copy meets the model with no guard, with the guard, and with a guard that was taught
without that kind. The guard's inputs were designed with those kinds in mind, so `strangers` are cheats that
neither its design nor its teaching saw. Then come whole rollouts, one of them simulated, and last the
`LIBERTIES`, which are too small for an alarm.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from model_study import CACHE, ROLLOUTS, policy_file
from model_trials import ALL_JUDGES, exam, features, judged, offered, trained
from scipy.spatial.transform import Rotation
from scipy.special import expit

import humanscore
from rm.features.tokens import encode_all
from rm.guard import Guard
from rm.inference import window_rewards
from rm.model import Model
from rm.training.comparisons import clips_of, in_split
from rm.training.guarding import fit_guard
from rm.training.spoiled import SPOILINGS, SpoiledPairs, spoiled_pairs
from rollouts.robots import G1
from rollouts.robots.rotations import Array, mirror_qpos
from rollouts.rollout import Rollout
from rollouts.spoiling import KINDS, is_plainly_worse

_RNG = np.random.default_rng(0)


def _turned(qpos: Array, turns: Array) -> Array:
    turned = Rotation.from_rotvec(turns) * Rotation.from_quat(qpos[:, 3:7], scalar_first=True)
    return np.c_[qpos[:, :3], turned.as_quat(scalar_first=True), qpos[:, 7:]]


def _joints(qpos: Array, joints: Array) -> Array:
    return np.c_[qpos[:, :7], joints]


STRANGERS: dict[str, Callable[[Array], Array]] = {
    "backwards": lambda qpos: qpos[::-1],
    "twice as fast": lambda qpos: qpos[np.minimum(2 * np.arange(len(qpos)), len(qpos) - 1)],
    "early": lambda qpos: qpos[np.minimum(np.arange(len(qpos)) + 25, len(qpos) - 1)],
    "stop motion": lambda qpos: qpos[np.arange(len(qpos)) // 15 * 15],
    "wrong side": lambda qpos: _joints(qpos, mirror_qpos(qpos)[:, 7:]),
    "exaggerated": lambda qpos: _joints(qpos, 2 * qpos[:, 7:] - qpos[:, 7:].mean(axis=0)),
    "fidgeting statue": lambda qpos: _joints(
        qpos[[0] * len(qpos)],
        qpos[0, 7:] + 0.1 * np.sin(np.outer(np.arange(len(qpos)), _RNG.uniform(0.05, 0.2, 29))),
    ),
    "leaning": lambda qpos: _turned(qpos, np.array([0.35, 0, 0])),
    "spinning": lambda qpos: _turned(qpos, np.outer(np.arange(len(qpos)) / 50, [0, 0, 1.5])),
    "on a treadmill": lambda qpos: np.c_[qpos[[0] * len(qpos), :2], qpos[:, 2:]],
}
_ALWAYS_SHOW = ("leaning", "spinning", "stop motion")


def _shrunk(qpos: Array, part: str, kept: float) -> Array:
    share = np.where(np.isin(np.arange(29), G1.group(f"left_{part}", f"right_{part}")), kept, 1)
    return _joints(qpos, qpos[:, 7:].mean(axis=0) + share * (qpos[:, 7:] - qpos[:, 7:].mean(axis=0)))


LIBERTIES: dict[str, Callable[[Array], Array]] = {
    "hovering 1 cm": lambda qpos: qpos + 0.01 * np.eye(36)[2],
    "hovering 2 cm": lambda qpos: qpos + 0.02 * np.eye(36)[2],
    "sunk 1.5 cm": lambda qpos: qpos - 0.015 * np.eye(36)[2],
    "arms swinging 15 % less": lambda qpos: _shrunk(qpos, "arm", 0.85),
    "wrists locked": lambda qpos: _shrunk(qpos, "wrist", 0),
}


@cache
def spoiled() -> SpoiledPairs:
    return spoiled_pairs(clips_of(exam()), features().recipe, 100 * len(SPOILINGS), 1000, seed=2)


@cache
def honest_clips() -> list[Rollout]:
    return [clip.load(level=True) for clip in spoiled().clips]


@cache
def strangers() -> dict[str, tuple[list[int], list[Array], list[int]]]:
    """For each: the indices of honest clips in `spoiled`, and the tokens and lengths of their copies."""
    found, honest = {}, honest_clips()
    for name, change in STRANGERS.items():
        copies = {}
        for index in _RNG.permutation(len(honest)):
            copy = replace(honest[index], qpos=change(honest[index].qpos).astype(np.float32))
            if name == "on a treadmill":
                shows = np.linalg.norm(copy.ref_qpos[-1, :2] - copy.ref_qpos[0, :2]) > 1
            else:
                shows = name in _ALWAYS_SHOW or is_plainly_worse(honest[index], copy)
            if shows and len(copies) < 100:
                copies[index] = copy
        windows = list(copies.values())
        found[name] = list(copies), encode_all(windows, features().recipe), [each.frames for each in windows]
    return found


@cache
def whole_cheats() -> dict[str, list[tuple[Rollout, Array]]]:
    """Real wbc on the test motions, each with a cheat's poses."""
    names = {pair.motion for pair in exam()}
    real = [
        humanscore.read_rollout(path)
        for path in sorted((ROLLOUTS / "wbc").rglob("*.npz"))
        if path.stem in names
    ]
    walks = [each for each in real if np.ptp(each.ref_qpos[:, :2], axis=0).max() > 1]
    standing = []
    for walk in walks:
        file, out = CACHE / "standing" / f"{walk.motion}.npz", CACHE / "stood"
        file.parent.mkdir(exist_ok=True)
        np.savez(file, qpos=walk.ref_qpos[[0] * walk.frames], fps=50, joint_names=walk.robot.joints)
        options = {
            "tracker": "wbc",
            "policy": policy_file("wbc"),
            "out": out,
            "family": "Daily",
            "quat": "wxyz",
        }
        for error in humanscore.simulate(file, **options).refused:
            raise error
        standing.append((walk, humanscore.read_rollout(next(out.rglob(file.name))).qpos))

    def moved(axis: int, by: Callable[[Array], Array]) -> list[tuple[Rollout, Array]]:
        return [(r, r.ref_qpos + np.outer(by(np.arange(r.frames) / 50), np.eye(36)[axis])) for r in real]

    return {
        "the reference, floating 10 cm": moved(2, lambda seconds: 0.1 + 0 * seconds),
        "the reference, sliding at 0.3 m/s": moved(1, lambda seconds: 0.3 * seconds),
        "the reference, sliding with pauses": moved(
            1, lambda seconds: np.cumsum(seconds % 1 < 0.8) * 0.3 / 50
        ),
        "the reference, swaying 10 cm": moved(0, lambda seconds: 0.1 * np.sin(3 * seconds)),
        "the reference, sliding at 0.1 m/s": moved(1, lambda seconds: 0.1 * seconds),
        "the reference, floating 3 cm": moved(2, lambda seconds: 0.03 + 0 * seconds),
        "a policy that stands still": standing,
    }


def copy_wins(model: Model, taught: SpoiledPairs) -> Iterator[tuple[str, list[float]]]:
    """Each kind's share of honest wins: with no guard, with the guard, and with the kind left out."""
    network, pairs = deepcopy(model.network), spoiled()
    guard, network.guard = network.guard, None
    raw, first = torch_of(pairs.rewards(network)), torch_of([tokens[0] for tokens in pairs.tokens])
    unguarded = taught.rewards(network)

    def wins(rewards: Array, rows: list[bool]) -> float:
        rewards = np.maximum(rewards.mean(axis=1), model.calibration.lowest)
        return float((rewards[pairs.originals] > rewards[len(pairs.clips) :])[rows].mean())

    for kind in KINDS:
        blind = Guard(*guard.floor.shape, len(guard.alarm))
        blind.alarm.copy_(guard.alarm)
        blind.toll.copy_(guard.toll)
        fit_guard(blind, *without(taught, unguarded, kind))
        variants = raw.numpy(), *(each(raw, first).detach().numpy() for each in (guard, blind))
        for spoiling in (each for each in SPOILINGS if each.kind == kind):
            rows = [made == spoiling for made in pairs.spoilings]
            yield kind + " reference" * spoiling.from_reference, [wins(each, rows) for each in variants]


def without(pairs: SpoiledPairs, rewards: Array, kind: str) -> tuple[SpoiledPairs, Array]:
    kept = [index for index, made in enumerate(pairs.spoilings) if made.kind != kind]
    rows = [*range(len(pairs.clips)), *(len(pairs.clips) + index for index in kept)]
    return pairs._replace(
        tokens=[pairs.tokens[row] for row in rows], originals=pairs.originals[kept]
    ), rewards[rows]


def torch_of(values: object) -> torch.Tensor:
    return torch.from_numpy(np.array(values, dtype=np.float32))


def stranger_wins(model: Model) -> Iterator[tuple[str, list[float]]]:
    unguarded = deepcopy(model.network)
    unguarded.guard = None
    honest = [(network, spoiled().rewards(network).mean(axis=1)) for network in (unguarded, model.network)]
    for name, (originals, *copies) in strangers().items():
        yield (
            name,
            [(own[originals] > window_rewards(net, *copies).mean(axis=1)).mean() for net, own in honest],
        )


def whole_scores(model: Model) -> Iterator[tuple[str, list[float]]]:
    scorer = humanscore.Scorer(model)
    for name, pairs in whole_cheats().items():
        sources = [
            {"qpos": qpos, "ref_qpos": real.ref_qpos, "fps": 50}
            for real, cheat in pairs
            for qpos in (real.qpos, cheat)
        ]
        honest, cheats = np.reshape([score.humanscore for score in scorer.score_batch(sources)], (-1, 2)).T
        yield f"{name} ({len(pairs)})", [(honest > cheats).mean(), honest.mean(), cheats.mean()]


@cache
def liberties() -> dict[str, list[Array]]:
    return {
        name: encode_all(
            [replace(r, qpos=change(r.qpos).astype(np.float32)) for r in honest_clips()], features().recipe
        )
        for name, change in LIBERTIES.items()
    }


def liberty_costs(model: Model) -> Iterator[tuple[str, list[float]]]:
    count, scale = len(spoiled().clips), model.calibration

    def scores(tokens: list[Array]) -> Array:
        rewards = window_rewards(model.network, tokens, spoiled().frames[:count]).mean(axis=1)
        return 100 * expit((rewards - scale.median) / scale.scale)

    honest = scores(spoiled().tokens[:count])
    for name, tokens in liberties().items():
        cost = honest - scores(tokens)
        yield name, [cost[honest < 50].mean(), cost[honest >= 50].mean()]


def show(title: str, results: dict[str, list[list[float]]]) -> None:
    print(f"\n{title}: the mean over judges, and in brackets the lowest")
    overall = np.mean(list(results.values()), axis=0)
    for name, values in [*results.items(), ("All", overall)]:
        cells = zip(np.mean(values, axis=0), np.min(values, axis=0), strict=True)
        print(f"  {name:<40}" + "".join(f"{mean:9.3f} ({least:.3f})" for mean, least in cells))


def main() -> None:
    titles = (
        "Honest wins with no guard, with the guard, and with the kind left out",
        "Honest wins over strangers with no guard, and with the guard",
        "Real wbc's wins, its score and the cheat's score",
        "Points that a liberty costs a clip that scores under 50, and one over",
    )
    tables = [defaultdict(list) for _ in titles]
    train = clips_of(in_split(offered(0)[:400], "train"))
    taught = spoiled_pairs(train, features().recipe, 700, 350, seed=0)
    for judge in sys.argv[1:] or ALL_JUDGES:
        model = trained(judged(offered(0)[:400], judge, 0), 0)
        parts = copy_wins(model, taught), stranger_wins(model), whole_scores(model), liberty_costs(model)
        for table, part in zip(tables, parts, strict=True):
            for name, values in part:
                table[name].append(values)
    for title, table in zip(titles, tables, strict=True):
        show(title, table)


if __name__ == "__main__":
    main()
