"""How far a model can be trusted. Its file carries this, and reading it needs no torch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from rollouts.utils.wording import counted, origin_note

METADATA_KEY = "humanscore"
_ONE_IN_A_HUNDRED, _LOOKS_GOOD = 2.326, 0.75
NO_MODEL = (
    "Train one on your labels with `humanscore train`. Or download the authors' checkpoint, trained on human "
    "labels, which is storage/checkpoints/reward_model/best.pt in "
    "github.com/GalaxyGeneralRobotics/HumanTracker, and give it with --model FILE."
)


@dataclass(frozen=True)
class Trust:
    """What validation found. `pairs` is None for a model whose file does not say.

    Guessing reaches the align rate `guessing` once in a hundred tests. `pooled` is the rate over all pairs.
    `lost_to` has the align rate of each baseline that did better. `labels` has a digest of each label that
    the model learnt from, by which a study can tell that one no longer counts.
    """

    pairs: int | None = None
    align_rate: float | None = None
    guessing: float = 0.5
    lost_to: dict[str, float] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list, repr=False)
    pooled: float | None = None

    @classmethod
    def of(cls, report: Mapping[str, Any], labels: list[str]) -> "Trust":
        """From the figures of a report."""
        ahead = {
            name: rates["align_rate"]
            for name, rates in report["baselines"].items()
            if (rates["lead"] or 0) < -1e-9
        }
        lost_to = dict(sorted(ahead.items(), key=lambda item: -item[1]))
        sizes = [cell["pairs"] for cell in report["families"].values() if cell["pairs"]]
        guessing = 0.5 + _ONE_IN_A_HUNDRED * 0.5 * sum(1 / size for size in sizes) ** 0.5 / max(len(sizes), 1)
        return cls(report["pairs"], report["align_rate"], guessing, lost_to, labels, report["pooled"])

    @property
    def at_chance(self) -> bool:
        """Whether guessing could have given both its align rate and the pooled one."""
        if self.pairs and (self.pooled or 0) > 0.5 + _ONE_IN_A_HUNDRED * 0.5 / self.pairs**0.5:
            return False
        return self.align_rate is not None and self.align_rate <= self.guessing

    @property
    def too_few_pairs(self) -> bool:
        """Whether it is ahead of guessing, on a test that even a good model could not have passed."""
        return self.at_chance and (self.align_rate or 0) > 0.5 and self.guessing >= _LOOKS_GOOD

    def notes(self, label_origin: str) -> list[str]:
        """What must be said wherever this model's scores appear."""
        notes = []
        if self.pairs == 0:
            notes.append("This model is not validated: no test pair had a strict preference.")
        if self.pairs and self.too_few_pairs:
            notes.append(
                f"With only {counted(self.pairs, 'test pair')}, this model may be no better than chance, "
                f"though its align rate is {self.align_rate:.2f}."
            )
        elif self.pairs and self.at_chance:
            notes.append(
                f"This model is no better than chance, as far as its test shows: its align rate is "
                f"{self.align_rate:.2f} on {counted(self.pairs, 'pair')}. Do not rank or train with it."
            )
        if self.lost_to:
            rivals = ", ".join(f"{name} ({rate:.3f})" for name, rate in self.lost_to.items())
            notes.append(
                f"This model ({self.align_rate:.3f}) lost to a baseline on its test pairs: {rivals}."
            )
        return [*notes, *filter(None, [origin_note(label_origin)])]


def read_trust(path: Path) -> tuple[Trust, str]:
    """The `Trust` and the label origin in a model's file. The authors' checkpoints have neither."""
    description = read_description(path)
    try:
        return Trust(**description.get("trust", {})), description["label_origin"]
    except (LookupError, TypeError):
        return Trust(), "unknown"


def read_description(path: Path) -> dict[str, Any]:
    """The header of one of our model files. It is empty for any other file."""
    try:
        with safe_open(path, framework="numpy") as file:
            return dict(json.loads(file.metadata()[METADATA_KEY]))
    except (SafetensorError, OSError, LookupError, TypeError, ValueError):
        return {}  # Loading the model says what is wrong.
