"""Refusing a value that is not among the valid ones, or is past a limit."""

from collections.abc import Collection
from numbers import Real

from rollouts.utils.errors import HumanScoreError


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not one of `choices`. None among them stands for the default."""
    if value not in choices:
        valid = ", ".join(str(choice) for choice in choices if choice is not None)
        raise HumanScoreError(f"{name} is {value!r}. Choose from: {valid}.")


def check_range(name: str, value: float | None, least: float, most: float = float("inf")) -> None:
    """Refuse a number outside a range that includes its ends. None passes."""
    if value is not None and not (isinstance(value, Real) and least <= value <= most):
        valid = f"at least {least:,}" if most == float("inf") else f"from {least:,} to {most:,}"
        raise HumanScoreError(f"{name} must be {valid}, not {value!r}.")


def check_size(subject: str, size: int, limit: int, unit: str) -> None:
    """Refuse input that holds more than `limit` of a `unit`, such as bytes or frames."""
    if size > limit:
        most = f"{limit >> 20:,} MiB" if unit == "bytes" else f"{limit:,} {unit}"
        raise HumanScoreError(f"{subject} is past the limit of {most}. Split it into parts.")
