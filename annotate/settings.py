"""What a researcher sets for the annotators: how often they are checked, and their guide."""

from typing import NamedTuple

from markdown_it import MarkdownIt
from sqlalchemy import Connection

from db.settings import get_setting, set_setting
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_range

MAX_RATE = 0.5
MAX_PAY = 10_000_000
MAX_GUIDE = 20_000
DEFAULT_GUIDE = """\
Two robots try to follow the same motion, which the see-through figure shows. Pick the better one.

Go down this list, and stop at the first clear difference:

1. **Stays up.** It gets to the end without falling.
2. **Does the motion.** It moves as the figure does. Standing still, or doing something else, loses.
3. **Is steady.** It shakes and twitches less.
4. **Plants its feet.** They slide less on the floor.
5. **Steps soundly.** It does not stumble, limp or shuffle.
6. **Looks human.**

With no clear winner, choose **Both good** if either would do, and **Both bad** if neither would.
"""
_MARKDOWN = MarkdownIt("js-default").disable("image")


class Rates(NamedTuple):
    """The share of tasks that are gold pairs, and the share that repeat a pair with sides swapped."""

    gold: float = 0.05
    repeat: float = 0.03


def get_rates(connection: Connection) -> Rates:
    """The study's rates."""
    return Rates(*get_setting(connection, "rates", ()))


def set_rates(connection: Connection, gold: float, repeat: float) -> None:
    """Change the rates for tasks handed out from now on."""
    check_range("The gold rate", gold, 0, MAX_RATE)
    check_range("The repeat rate", repeat, 0, MAX_RATE)
    set_setting(connection, "rates", [gold, repeat])


def get_hourly_pay(connection: Connection) -> float:
    """What an hour of labelling costs, in the researcher's own currency."""
    return get_setting(connection, "hourly_pay", 12.0)


def set_hourly_pay(connection: Connection, pay: float) -> None:
    """Change it. It is used for estimates alone."""
    check_range("The hourly pay", pay, 0, MAX_PAY)
    set_setting(connection, "hourly_pay", float(pay))


def get_guide(connection: Connection) -> str:
    """The annotators' guide, in Markdown."""
    return get_setting(connection, "guide") or DEFAULT_GUIDE


def set_guide(connection: Connection, text: str) -> None:
    """Replace the guide. Empty text brings the default back."""
    if len(text) > MAX_GUIDE:
        raise HumanScoreError(f"The guide has {len(text):,} characters. Shorten it to {MAX_GUIDE:,}.")
    set_setting(connection, "guide", text.strip())


def to_html(markdown: str) -> str:
    """A researcher's text for a page, with any HTML in it escaped."""
    return _MARKDOWN.render(markdown)
