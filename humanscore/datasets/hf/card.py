"""The dataset card of an `hf` export."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import yaml

from annotate.alpha import nominal_alpha
from db.judgments import Judgment
from db.verdicts import VERDICTS, origin_of
from humanscore.datasets.hf.reader import LABELS_FILE
from humanscore.datasets.selection import Selection, folder_split
from humanscore.results.markdown import markdown_text
from rollouts.utils.wording import counted, labels_by_origin

_BODY = """# Preferences between humanoid tracking rollouts

Each row is two trackers' attempts at one window of a reference motion, on {robot} at 50 Hz.
Exported by humanscore, which implements the method of HumanTracker (Liu et al., arXiv 2608.13555).

## Labels

Label origin: **{origin}**. {counts}.{scripted}

{agreement}

{people}

## Counts

| Family | Train pairs | Test pairs | Of them ties |
|---|---|---|---|
{families}

All clips of a source motion, mirrored and renamed copies included, are in one split. Rows of `train` whose
`split` is `validation` are the part that humanscore holds out for early stopping.
{left_out}
## Columns

| Column | Content |
|---|---|
| `chosen`, `rejected` | Frames x {width}: root position in metres, wxyz quaternion, and the angles of the \
joints listed below. A rollout that ended early has fewer frames than `reference` |
| `reference` | The motion that both were to follow |
| `tie` | True when neither won. The order of `chosen` and `rejected` then means nothing |
| `consensus` | `preference`, or the tie: `both_good`, `both_bad`, `similar`, or `draw` (split votes) |
| `votes`, `votes_*` | One vote an annotator. Repeats that check an annotator are not counted |
| `ruled` | A researcher's ruling, not the votes, gave the consensus |
| `origin` | `human`, `scripted` or `human+scripted` |
{videos}
Joints: {joints}.

The `labels` configuration has one row a label. `rollouts.jsonl` lists the whole rollouts in `rollouts/`, with
every signal that they recorded. `humanscore import` on this folder restores the labels and the split.

```python
from datasets import load_dataset

pairs = load_dataset("path/to/this/folder")
strict = pairs.filter(lambda tie: not tie, input_columns="tie")
```

The motions and trackers keep their own licences. State them here before you publish.
"""
_SCRIPTED = " Scripted labels come from a program, and say nothing about what people prefer."
_VIDEOS = "| `video`, `chosen_pane` | The pair's video in this folder, and the half that shows `chosen` |\n"


def dataset_card(selection: Selection, judged: Sequence[Judgment]) -> str:
    """README.md, whose header tells `datasets` where the splits are."""
    origins, robot = selection.origins, selection.robot
    left_out = "".join(
        f"\n- Left out, {reason}: {count:,}." for reason, count in (+selection.left_out).items()
    )
    body = _BODY.format(
        robot="a Unitree G1" if robot.is_g1 else f"the robot {markdown_text(robot.name)}",
        width=robot.qpos_width,
        joints=markdown_text(", ".join(robot.joints)),
        origin=origin_of(origins),
        counts=labels_by_origin(origins),
        scripted=_SCRIPTED if "scripted" in origins else "",
        agreement=_agreement(judged),
        people="Annotators have pseudonyms, and their notes are left out."
        if selection.pseudonyms
        else "Annotators are named, and their notes are included.",
        families="\n".join(_family_rows(judged)),
        left_out=left_out and f"{left_out}\n",
        videos=_VIDEOS if selection.options.videos else "",
    )
    return f"---\n{yaml.safe_dump(_header(judged), sort_keys=False)}---\n\n{body}"


def _header(judged: Sequence[Judgment]) -> dict[str, object]:
    held = {folder_split(judgment) for judgment in judged}
    files = [{"split": split, "path": f"data/{split}-*.parquet"} for split in sorted(held, reverse=True)]
    return {
        "task_categories": ["robotics"],
        "tags": ["preferences", "humanoid", "motion-tracking"],
        "configs": [
            {"config_name": "default", "default": True, "data_files": files},
            {"config_name": "labels", "data_files": [{"split": "labels", "path": LABELS_FILE}]},
        ],
    }


def _family_rows(judged: Sequence[Judgment]) -> list[str]:
    counts: dict[str, Counter[str]] = {}
    for judgment in judged:
        tally = counts.setdefault(judgment.pair.family, Counter())
        tally[folder_split(judgment)] += 1
        tally["tie"] += judgment.consensus not in ("a", "b")
    rows = [(markdown_text(family), counts[family]) for family in sorted(counts)]
    rows.append(("All", sum(counts.values(), Counter())))
    return [f"| {name} | {tally['train']:,} | {tally['test']:,} | {tally['tie']:,} |" for name, tally in rows]


def _agreement(judged: Sequence[Judgment]) -> str:
    shared = [judgment for judgment in judged if len(judgment.votes) > 1]
    if not shared:
        return "Agreement between annotators is not measured: no pair has two votes."
    counts = np.array([[judgment.votes.count(verdict) for verdict in VERDICTS] for judgment in shared])
    alpha = nominal_alpha(counts, np.array([judgment.pair.source_group for judgment in shared]))
    figure = "undefined, since every vote is the same," if alpha.value is None else f"{alpha.value:.3f}"
    if alpha.interval:
        figure += " (95 % interval {:.3f} to {:.3f})".format(*alpha.interval)
    return (
        f"Agreement between annotators: Krippendorff's alpha (nominal) is {figure} over the "
        f"{counted(len(shared), 'pair')} with two or more votes."
    )
