"""The names of trackers, families and motions."""

import os
import re
import tempfile
import unicodedata
from functools import cache
from pathlib import Path

from rollouts.g1 import FAMILIES

OTHER_FAMILY = "Other"
"""The family of a motion that nothing assigns to one."""

_SPELLINGS = {name.casefold(): name for name in (*FAMILIES, OTHER_FAMILY)} | {
    "highdynamic": "HighlyDynamic",
    "highdynamics": "HighlyDynamic",
    "highlydynamics": "HighlyDynamic",
    "interactions": "Interaction",
}
_PLAIN_FOLDER = re.compile(
    r"(download|desktop|document|data|dataset|rollout|motion|clip|result|run|log|out|output|eval|tmp|temp"
    r"|home|user|mnt|scratch|traj_csv|npz|csv|pkl)s?",
    re.IGNORECASE,
)


def clean_name(name: str) -> str:
    """A name that is printable, and equal on systems that compose accents differently."""
    printable = "".join(c if unicodedata.category(c) not in ("Cc", "Cs") else "\ufffd" for c in name.strip())
    return unicodedata.normalize("NFC", printable)


def family_key(name: str) -> str:
    """What two spellings of one family have in common. Use it to match a user's own families."""
    letters = "".join(c for c in clean_name(name).casefold() if not c.isspace() and c not in "_-.")
    return _SPELLINGS.get(letters, letters).casefold()


def family_name(name: str) -> str:
    """A standard family in its usual spelling, from any case or spacing. A user's own stays as written."""
    return _SPELLINGS.get(family_key(name), clean_name(name))


def folder_names(path: Path) -> tuple[str, str]:
    """The tracker and family of `<tracker>/<family>/<file>`; each empty where its folder cannot be one."""
    return _folder_names(os.path.abspath(path.parent))  # noqa: PTH100 (a link keeps its own names)


@cache
def _folder_names(folder: str) -> tuple[str, str]:
    inner = Path(folder)
    family, tracker = family_name(_name_of(inner)), _name_of(inner.parent)
    if family not in FAMILIES and family_name(tracker) in FAMILIES:
        return "", family_name(tracker)  # The inner folder may be a tracker or a part of the family.
    return tracker if family else "", family


def _name_of(folder: Path) -> str:
    everyday = Path(os.path.expanduser("~")), Path(tempfile.gettempdir())  # noqa: PTH111 (never raises)
    if _PLAIN_FOLDER.fullmatch(folder.name) or any(place.is_relative_to(folder) for place in everyday):
        return ""
    return clean_name(folder.name)
