"""What labels buy, on scripted judges. No figure here says anything about people.

    python benchmarks/model_labels.py [PART...] [--seeds N] [--judges NAME...]

`few` and `many` are the align rate from 400 and 1,600 labels, beside the logistic baseline. `careless` has
two of six annotators click at random. `uncertain` doubles 100 labels twice with that strategy of `pair`. The
counts include validation and test labels. `crowd` is `careless` with 1,600 labels.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from model_study import scratch_study
from model_trials import ALL_JUDGES, judged, logistic_rate, model_rate, offered, trained

from db.models import add_model, model_path
from db.pairs import pairs_in_use
from humanscore.study.pairs import add_balanced_pairs
from humanscore.study.uncertain_pairs import add_uncertain_pairs
from rm.model import save_model

Rates = Iterator[tuple[str, float]]
FEW, MANY = 400, 1600


def few(judge: str, seed: int, count: int = FEW) -> Rates:
    pairs = judged(offered(seed)[:count], judge, seed)
    model = trained(pairs, seed)
    yield "fast", model_rate(model, judge)
    model.network.guard = None
    yield "no guard", model_rate(model, judge)
    yield "logistic", logistic_rate(pairs, judge)


def many(judge: str, seed: int) -> Rates:
    return few(judge, seed, MANY)


def careless(judge: str, seed: int) -> Rates:
    """The guard does not depend on labels, so it is left out to save time."""
    variants = {"all careful": (0, True), "weighed": (2, True), "not weighed": (2, False)}
    for name, (clickers, weigh) in variants.items():
        pairs = judged(offered(seed)[:FEW], judge, seed, people=6, careless=clickers)
        yield name, model_rate(trained(pairs, seed, weigh_annotators=weigh, spoiled_pairs=0), judge)


def crowd(judge: str, seed: int) -> Rates:
    """`careless` with many labels, and with few where the careless ones are known and left out."""
    pairs = judged(offered(seed)[:FEW], judge, seed, people=6)
    kept = [pair for pair in pairs if int(pair.voters[0]) >= 2]
    yield f"left out {FEW}", model_rate(trained(kept, seed, spoiled_pairs=0), judge)
    for name, clickers in (("careful", 0), ("weighed", 2)):
        pairs = judged(offered(seed)[:MANY], judge, seed, people=6, careless=clickers)
        yield f"{name} {MANY}", model_rate(trained(pairs, seed, spoiled_pairs=0), judge)


def uncertain(judge: str, seed: int) -> Rates:
    known = {frozenset((pair.a.key, pair.b.key)): pair for pair in offered(seed)}
    with scratch_study() as workspace:
        add_balanced_pairs(workspace, 100, seed)
        for count in (100, 200, FEW):
            with workspace.read() as connection:
                pool = [
                    known[frozenset(c.key for c in workspace.clips(row))] for row in pairs_in_use(connection)
                ]
            model = trained(judged(pool, judge, seed), seed)
            yield f"uncertain {count}", model_rate(model, judge)
            if count < FEW:
                save_model(model, model_path(workspace, str(count)))
                with workspace.write() as connection:
                    add_model(connection, str(count), "fast", "scripted", stale=False)
                add_uncertain_pairs(workspace, count, seed)


def main() -> None:
    parts = {part.__name__: part for part in (few, many, careless, crowd, uncertain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--judges", nargs="+", choices=list(ALL_JUDGES), default=list(ALL_JUDGES))
    arguments = parser.parse_args()
    for name in arguments.parts:
        means = []
        for judge in arguments.judges:
            trials = [dict(parts[name](judge, seed)) for seed in range(arguments.seeds)]
            if not means:
                print(f"{name:<16}" + "".join(f"{column:>15}" for column in trials[0]))
            means.append(np.mean([list(trial.values()) for trial in trials], axis=0))
            print(f"{judge:<16}" + "".join(f"{rate:15.4f}" for rate in means[-1]), flush=True)
        print(f"{'Mean':<16}" + "".join(f"{rate:15.4f}" for rate in np.mean(means, axis=0)))


if __name__ == "__main__":
    main()
