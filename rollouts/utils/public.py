"""The edge of the Python API. Messages are written for the command line, and are respelt here for Python."""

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
_CHOICES = (
    "xyzw|wxyz|human|scripted|all|hf|humantracker|uncertain|paper|released|mujoco|numba|exported|g1|h1|t1"
)
_VALUE = rf"\d+(?:[.x]\d+)?|[A-Z]{{2,}}|\w+=\w+|[a-z]+_\w+|{_CHOICES}"
_OPTION = re.compile(rf"(?<![^\s`(])--([a-z][a-z-]*)(?: ({_VALUE})\b)?(?![\w/]|\.\w)")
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
    arguments = ", ".join(re.split(r" (?=--)", command[2]))
    return f"`{f'humanscore.{_FUNCTIONS[name]}' if name in _FUNCTIONS else f'study.{method}'}({arguments})`"


def _keyword(option: re.Match[str]) -> str:
    name, value = _KEYWORDS.get(option[1], option[1].replace("-", "_")), option[2]
    if name.startswith("no_"):
        return f"{name[3:]}=False"
    if not value:  # As a sentence's subject it is a plain name.
        return name if option.string.startswith((" must", " is ", " needs"), option.end()) else f"{name}="
    if "=" in value:
        return '{}={{"{}": {}}}'.format(name, *value.split("="))
    return f'{name}="{value}"' if value[0].islower() else f"{name}={value}"
