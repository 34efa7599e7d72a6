"""Running a user's Python file, which imports the modules beside it as a script would.

Python holds one module of a name, and users' folders hold a `db.py` or a `render.py`. So while the user's
code runs, its neighbours take those names in `sys.modules`, and afterwards the names are given back.
"""

import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import rollouts
from rollouts.utils.errors import HumanScoreError

_MODULE = "humanscore_tracker"
_OURS = ("annotate", "db", "render", "rm", "rollouts")
_loaded: dict[Path, "UserFile"] = {}


def load_file(path: Path) -> "UserFile":
    """The file, run once in each process, and again when it or a neighbour that it uses has changed."""
    if path not in _loaded or _loaded[path].is_outdated():
        _loaded[path] = UserFile(path)
    return _loaded[path]


class UserFile:
    """A file that has been run as `module`. Call what it defines only inside `running()`.

    `files` are it and the neighbours that running it imported.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._code = path, path.read_bytes()
        self.module = ModuleType(_MODULE)
        self.module.__file__ = str(path)
        self._modules = {_MODULE: self.module}
        self._changed: dict[Path, int] = {}
        self._names: set[str] = set()
        with self.running():
            exec(compile(self._code, path, "exec"), vars(self.module))
        self.files = [path, *self._changed]

    def is_outdated(self) -> bool:
        stale = (not file.exists() or file.stat().st_mtime_ns != at for file, at in self._changed.items())
        return self.path.read_bytes() != self._code or any(stale)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Let the neighbours be imported, and turn an exception into a message that names its line."""
        folder = self.path.parent
        neighbours = _module_names(folder, folder.stat().st_mtime_ns)
        self._names = {_MODULE, *(name for name in neighbours if not _imported_from(folder, name))}
        hidden = self._take_modules()
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        sys.path.append(str(folder))  # For folders that have no __init__.py.
        try:
            yield
        except HumanScoreError:
            raise
        except (Exception, SystemExit) as error:
            raise HumanScoreError(
                f"{self._place_of(error)}: {type(error).__name__}: {error}. "
                "docs/trackers.md shows what a tracker must do."
            ) from error
        finally:
            with suppress(ValueError):
                sys.path.remove(str(folder))
            sys.meta_path.remove(self)
            self._modules = self._take_modules()
            sys.modules.update(hidden)

    def find_spec(self, name: str, path: Any = None, _target: Any = None, /) -> ModuleSpec | None:
        """Python asks this for each new import during `running()`."""
        if not self._is_neighbour(name):
            return None
        spec = PathFinder.find_spec(name, path or [str(self.path.parent)])
        if spec and spec.origin:
            self._changed[Path(spec.origin)] = Path(spec.origin).stat().st_mtime_ns
        if spec and name in _OURS:
            folders = [str(self.path.with_name(name))] * (spec.submodule_search_locations is not None)
            if name == "rollouts":
                spec.loader, folders = _BackedByOurs(spec.loader), [*folders, *rollouts.__path__]
            spec.submodule_search_locations = folders or None
        return spec

    def _is_neighbour(self, name: str) -> bool:
        top, *below = name.split(".")
        if top == "rollouts" and below and top in self._names:  # Trackers import `rollouts.simulation`.
            return PathFinder.find_spec(below[0], [str(self.path.with_name(top))]) is not None
        return top in self._names

    def _take_modules(self) -> dict[str, ModuleType]:
        starts = tuple(self._names)
        names = [name for name in list(sys.modules) if name.startswith(starts) and self._is_neighbour(name)]
        return {name: sys.modules.pop(name) for name in names}

    def _place_of(self, error: BaseException) -> str:
        files = {str(file) for file in (self.path, *self._changed)}
        own = [entry for entry in traceback.extract_tb(error.__traceback__) if entry.filename in files]
        return f"{own[-1].filename}, line {own[-1].lineno}" if own else str(self.path)


class _BackedByOurs(Loader):
    """Loads the user's `rollouts` so that what it lacks, such as `rollouts.simulation`, is found in ours."""

    def __init__(self, loader: Loader | None) -> None:
        self.loader = loader

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: getattr(rollouts, name)
        if self.loader:
            self.loader.exec_module(module)


@lru_cache(maxsize=8)
def _module_names(folder: Path, _changed: int) -> set[str]:
    names = {module.name for module in pkgutil.iter_modules([str(folder)])}
    names |= {name for name in _OURS if any((folder / name).glob("*.py"))}
    return names - sys.stdlib_module_names - {"humanscore", "__main__"}


def _imported_from(folder: Path, name: str) -> bool:
    """Whether the module of this name is that neighbour already, as in a notebook in the same folder."""
    file = getattr(sys.modules.get(name), "__file__", None)
    if not file:
        return False
    home = Path(file).parent.parent if Path(file).stem == "__init__" else Path(file).parent
    return home.resolve() == folder.resolve()
