"""The Bradley-Terry, tie and anchor losses, over soft targets."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import softplus

from rm.settings import Settings

OUTCOMES = ("a", "b", "both_good", "both_bad", "similar")


def soft_target(
    verdicts: Sequence[str], settings: Settings, weights: Sequence[float] = ()
) -> list[float] | None:
    """The share of a pair's usable verdicts for each of `OUTCOMES`, or None when none is usable.

    `cannot_compare` never is. The released recipe also drops Both bad. With a weight for each verdict, the
    shares add up to less than 1 where the weights do, and the pair then counts for less.
    """
    counts = dict.fromkeys(OUTCOMES, 0.0)
    for verdict, weight in zip(verdicts, weights or [1.0] * len(verdicts), strict=True):
        if verdict in counts and (verdict, settings.ties) != ("both_bad", "even_odds"):
            counts[verdict] += weight
    total = sum(counts.values())
    return [count / max(total, 1) for count in counts.values()] if total else None


def pair_loss(a: Tensor, b: Tensor, targets: Tensor, settings: Settings) -> Tensor:
    """Pairs x members, from both candidates' rewards (pairs x members) and `soft_target`s (pairs x 5)."""
    a_wins, b_wins, good, bad, similar = targets[:, :, None].unbind(dim=1)
    gap, level = a - b, (a + b) / 2
    strict = a_wins * softplus(settings.margin - gap) + b_wins * softplus(settings.margin + gap)
    tie = gap.abs() if settings.ties == "gap" else (softplus(gap) + softplus(-gap)) / 2
    anchor = good * softplus(-level) + bad * softplus(level)
    return strict + settings.tie_weight * (good + bad + similar) * tie + settings.anchor_weight * anchor
