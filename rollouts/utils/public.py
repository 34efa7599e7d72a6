"""The edge of the Python API. Messages are written for the command line, and are respelt here for Python."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

from rollouts.utils.errors import HumanScoreError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_respelling = ContextVar("respelling", default=True)

_FUNCTIONS = {"metrics": "measure", "simulate": "simulate", "compare": "compare", "robot": "describe_robot"}
_FUNCTIONS |= {"score": "score", "demo": "demo", "init": "Study.create", "restore": "Study.restore"}
_METHODS = {"import": "import_labels", "export": "export_labels"}
_KEYWORDS = {"set": "settings", "from": "parent"}
_SWITCHES = ("any_robot", "force", "gold", "relative_paths", "videos")
_PROSE = "and|are|goes|if|is|model|must|names|needs|or|out|says|takes|to|with"
"""Words that follow an option in a sentence, and are not its value."""
_VALUE = rf"(?!(?:{_PROSE})\b)\w+(?:[=.-]\w+)*"
_OPTION = re.compile(rf"(?<![^\s`(])--([a-z][a-z-]*)(?![\w/-]|\.\w)(?: ({_VALUE}))?( (?=--))?")
_COMMAND = re.compile(r"`humanscore ([a-z-]+) ?([^`]*)`")


def in_python(message: str) -> str:
    """The message with `--fps 30` as `fps=30`, and `humanscore train` as `study.train()`."""
    return _OPTION.sub(_keyword, _COMMAND.sub(_call, message))


def spelt(message: str) -> str:
    """The message as its reader should see it: as written on the command line, and else `in_python`."""
    return in_python(message) if _respelling.get() else message


def public(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Respell a public function's error, and the `warnings`, `notes` and `refused` of its result."""

    @wraps(function)
    def respelt(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        if not _respelling.get():
            return function(*arguments, **keywords)
        try:
            with messages_as_written():
                result = function(*arguments, **keywords)
        except HumanScoreError as error:
            error.args = (in_python(str(error)),)
            raise
        for each in result if isinstance(result, list) else [result]:
            for name in ("warnings", "notes", "refused"):
                if messages := getattr(each, name, None):
                    respelt = type(messages)(type(message)(in_python(str(message))) for message in messages)
                    object.__setattr__(each, name, respelt)
        return result

    return respelt


@contextmanager
def messages_as_written() -> Iterator[None]:
    """Keep the command line's spelling during the block."""
    token = _respelling.set(False)
    try:
        yield
    finally:
        _respelling.reset(token)


def _call(command: re.Match[str]) -> str:
    name, method = command[1], _METHODS.get(command[1], command[1].replace("-", "_"))
    function = f"humanscore.{_FUNCTIONS[name]}" if name in _FUNCTIONS else f"study.{method}"
    arguments = re.sub(r"`(\w+)`", r"\1=...", _OPTION.sub(_keyword, command[2]))
    if len(signals := re.findall(r"--without (\w+)", command[2])) > 1:  # A keyword cannot be repeated.
        arguments = f"without={json.dumps(signals)}"
    return f"`{function}({arguments})`"


def _keyword(option: re.Match[str]) -> str:
    name, value = _KEYWORDS.get(option[1], option[1].replace("-", "_")), option[2]
    comma = ", " if option[3] else ""
    if name in _SWITCHES or name.startswith("no_"):
        next_word = f" {value}" if value else ""
        return f"{name.removeprefix('no_')}={name in _SWITCHES}{next_word}{comma}"
    if not value:
        return f"`{name}`{comma}"
    key, _, value = value.rpartition("=")
    if not re.fullmatch(r"[\d.]+|True|False|[A-Z]+", value):
        value = f'"{value}"'
    return f'{name}={{"{key}": {value}}}{comma}' if key else f"{name}={value}{comma}"
