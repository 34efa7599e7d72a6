"""The Bradley-Terry, tie and anchor losses, over soft targets."""

from collections import Counter
from collections.abc import Iterable

from torch import Tensor
from torch.nn.functional import softplus

from rm.settings import Settings

OUTCOMES = ("a", "b", "both_good", "both_bad", "similar")


def soft_target(verdicts: Iterable[str], settings: Settings) -> list[float] | None:
    """The share of a pair's usable verdicts for each of `OUTCOMES`, or None when none is usable.

    `cannot_compare` never is. The released recipe also drops Both bad.
    """
    counts = Counter(verdicts)
    if settings.ties == "even_odds":
        counts["both_bad"] = 0
    total = sum(counts[outcome] for outcome in OUTCOMES)
    return [counts[outcome] / total for outcome in OUTCOMES] if total else None


def pair_loss(a: Tensor, b: Tensor, targets: Tensor, settings: Settings) -> Tensor:
    """Pairs x members, from both candidates' rewards (pairs x members) and `soft_target`s (pairs x 5)."""
    a_wins, b_wins, good, bad, similar = targets[:, :, None].unbind(dim=1)
    gap, level = a - b, (a + b) / 2
    strict = a_wins * softplus(settings.margin - gap) + b_wins * softplus(settings.margin + gap)
    tie = gap.abs() if settings.ties == "gap" else (softplus(gap) + softplus(-gap)) / 2
    anchor = good * softplus(-level) + bad * softplus(level)
    return strict + settings.tie_weight * (good + bad + similar) * tie + settings.anchor_weight * anchor
