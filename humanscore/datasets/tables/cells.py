"""One cell of a label table, as a person or a spreadsheet may have written it."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from typing import Any

from db.verdicts import CHOICES, KINDS, ORIGINS
from humanscore.datasets.rows import MAX_CELL, BadRow
from rm.training.split import SPLITS

FORMULA = r"^('*[ \t\r\n]*[=+\-@]|'*[\t\r])"
"""Text that a spreadsheet would run. CSV files hold it behind one more apostrophe."""
NUMBER_LIKE = r"^('*[0-9.]+([eE][+\-]?[0-9]+)?)$"
"""An id that a spreadsheet would round. It is guarded in the same way."""

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’\s]\d{3})+([.,]0{1,2})?")  # noqa: RUF001
_WHOLE = re.compile(r"\+?(\d{1,12})([.,]0*)?")
_EARLIEST, _LATEST = 1e8, 1e10  # Seconds since 1970. Outside them, a number is some other kind of time.
_SERIAL_ZERO = datetime(1899, 12, 30)
_FIRST_SERIAL, _LAST_SERIAL = 36_526, 73_051  # A spreadsheet's day numbers of the years 2000 and 2100.


class Thousandths(int):
    """The n of a frame written `n.000` or `n,000`, whose mark may be for decimals or for thousands."""


def spreadsheet_safe(cell: str) -> str:
    """Text for a CSV cell, which a spreadsheet will not run."""
    return f"'{cell}" if re.match(FORMULA, cell) else cell


def folded(text: str) -> str:
    """A word without its case, spacing or punctuation: `Both good` and `both_good` are one."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def loosely(name: str) -> str:
    """A name without its case, its Unicode form, invisible marks or doubled spaces."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", name)).casefold().split())


def _note(value: Any) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str):
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise BadRow("must be text or a number.")
        return None if value != value else str(value).removesuffix(".0")
    if len(value) > MAX_CELL:
        raise BadRow(f"is past the limit of {MAX_CELL:,} characters.")
    if _UNSTORABLE.search(value):
        raise BadRow("holds a character that is not text. Save the file as UTF-8.")
    return value or None


def text(value: Any) -> str | None:
    """Text without the spaces around it, or None for an empty cell."""
    return (_note(value) or "").strip() or None


def _id(value: Any) -> str | None:
    found = text(value)
    if found and "+" in found and _ROUNDED.fullmatch(found):
        raise BadRow("was rounded by a spreadsheet. Use the original file, or open this column as text.")
    return found


def _frame(value: Any) -> int | None:
    found = text(value)
    if found is None:
        return None
    if re.fullmatch(r"\d{1,3}[.,]000", found):
        return Thousandths(found[:-4])
    if grouped := _GROUPED.fullmatch(found):
        found = re.sub(r"\D", "", found.removesuffix(grouped[2] or ""))
    if whole := _WHOLE.fullmatch(found):
        return int(whole[1])
    raise BadRow("is not a frame number. Write a whole number from 0, at 50 frames a second.")


def _amount(value: Any) -> float | None:
    if isinstance(value, float) and 0 <= value < math.inf:
        return value
    found = text(value)
    if found is None or found.casefold() in ("na", "n/a", "nan", "null", "none", "-"):
        return None
    try:
        number = float(unicodedata.normalize("NFKC", found).removesuffix("%").replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise BadRow("is not a number from 0 up. Correct it or leave it empty.")
    return number / 100 if found.endswith("%") else number


def _time(value: Any) -> float | None:
    if not isinstance(value, datetime):
        found = text(value)
        if found is None:
            return None
        try:
            value = datetime.fromisoformat(found)
        except ValueError:
            value = _spelled_time(found)
    seconds = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    if not 0 <= seconds < _LATEST:
        raise BadRow("is not a time at which a label was given. Correct it or leave it empty.")
    return seconds


def _spelled_time(found: str) -> datetime:
    from dateutil.parser import parse

    try:
        if re.fullmatch(r"[\d.]+", found) and found.count(".") < 2:
            seconds = float(found) / (1000 if float(found) > 1e12 else 1)  # pandas counts milliseconds.
            if _EARLIEST < seconds < _LATEST:
                return datetime.fromtimestamp(seconds, UTC)
            if not _FIRST_SERIAL < float(found) < _LAST_SERIAL:
                raise ValueError(found)
            return _SERIAL_ZERO + timedelta(seconds=round(float(found) * 86400))
        if re.match(r"\d\d?\.\d\d?\.", found):  # Wherever dates have dots, the day comes first.
            return parse(found, dayfirst=True)
        moment = parse(found)
        in_doubt = not found[:4].isdigit() and moment != parse(found, dayfirst=True)
    except (ValueError, ArithmeticError) as error:
        raise BadRow("is not a date. Write it as 2026-01-31 14:05, or leave it empty.") from error
    if in_doubt:
        raise BadRow("could have its day or its month first. Write it as 2026-01-31 14:05.")
    return moment


def _one_of(valid: Iterable[str], others: dict[str, str], value: Any) -> str | None:
    found = text(value)
    word = ({folded(word): word for word in valid} | others).get(folded(found or ""))
    if found and not word:
        raise BadRow(f"is not one of {', '.join(valid)}.")
    return word


_CHOICE_SPELLINGS = {
    f"{start}{end}": side
    for side in CHOICES[:2]
    for start, end in ((side[0], ""), (side, "better"), (side, "isbetter"))
} | {"cantcompare": "cannot_compare"}

_FEW_VALUES: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("motion", "left", "right", "annotator", "family", "render_settings", "robot"), text),
    **dict.fromkeys(("start_frame", "end_frame"), _frame),
    **dict.fromkeys(("left_content_id", "right_content_id"), _id),
    "choice": partial(_one_of, CHOICES, _CHOICE_SPELLINGS),
    "origin": partial(_one_of, ORIGINS, {}),
    "kind": partial(_one_of, KINDS, {}),
    "split": partial(_one_of, SPLITS, {"training": "train", "val": "validation", "valid": "validation"}),
    "note": _note,
}
_MANY_VALUES = {"label_id": _id, "seconds": _amount, "watched": _amount, "created_at": _time}


def cell_reader(column: str, guarded: bool) -> Callable[[Any], Any]:
    """What reads this column. A `guarded` file may hold apostrophes put there for spreadsheets."""
    read = _FEW_VALUES.get(column) or _MANY_VALUES[column]
    if guarded:
        guards = re.compile(f"{FORMULA}|{NUMBER_LIKE}" if read is _id else FORMULA)
        read = partial(_unguarded, read, guards)
    return lru_cache(maxsize=2**18, typed=True)(read) if column in _FEW_VALUES else read


def _unguarded(read: Callable[[Any], Any], guards: re.Pattern[str], value: str) -> Any:
    return read(value[1:] if value.startswith("'") and guards.match(value[1:]) else value)
