"""The robot's visible surface, simplified once and kept in the user's cache."""

import hashlib
from contextlib import ExitStack, suppress
from dataclasses import dataclass, fields
from functools import cache, cached_property
from itertools import product
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load, save

from rollouts.robots import G1, Robot
from rollouts.robots.mjcf import bare_model, bodies_under
from rollouts.robots.rotations import Array
from rollouts.utils.atomic import atomic_path

_FINE_FACES = 20_000
_COARSE_FACES = 6_000


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles on the robot's bodies.

    `vertices` is 7 x N: position and normal in the body's frame, then the grey of the material.
    Body i owns vertices `starts[i]` to `starts[i + 1]`. `faces` is F x 3, anticlockwise from outside.
    """

    vertices: Array
    starts: Array
    faces: Array


@dataclass(frozen=True, eq=False)
class Surface:
    """The robot in two levels of detail: `fine` for itself, `coarse` for its ghost and its shadow.

    It has the G1's height. `bodies` are ids in the robot's model.
    """

    bodies: tuple[int, ...]
    fine: Mesh
    coarse: Mesh

    @cached_property
    def corners(self) -> tuple[Array, Array]:
        """The indices of the bodies that can be seen, and a box round each: bodies x 8 x 3."""
        seen = np.flatnonzero(np.diff(self.fine.starts))
        parts = np.split(self.fine.vertices[:3], self.fine.starts[1:-1], axis=1)
        ranges = (zip(parts[body].min(axis=1), parts[body].max(axis=1), strict=True) for body in seen)
        return seen, np.array([list(product(*axes)) for axes in ranges], dtype=np.float64)


@cache
def robot_surface(robot: Robot = G1) -> Surface:
    """The robot's surface. The first call on a computer takes seconds."""
    model = bare_model(robot)
    path = user_cache_path("humanscore") / f"surface-{_digest(robot)}.safetensors"
    with ExitStack() as held:
        with suppress(OSError):  # Without a cache it is only slower.
            held.enter_context(FileLock(path.with_suffix(".lock")))
        arrays = _stored(path) or _built(robot, path)
    fine, coarse = (
        Mesh(*(arrays[f"{level}.{field.name}"].copy() for field in fields(Mesh)))
        for level in ("fine", "coarse")
    )
    return Surface(tuple(bodies_under(model, model.body(robot.root).id)), fine, coarse)


def _stored(path: Path) -> dict[str, Array] | None:
    with suppress(OSError, SafetensorError):
        return load(path.read_bytes())
    return None


def _built(robot: Robot, path: Path) -> dict[str, Array]:
    from render.simplify import simplified_robot

    levels = simplified_robot(robot, {"fine": _FINE_FACES, "coarse": _COARSE_FACES})
    arrays = {f"{level}.{name}": part for level, mesh in levels.items() for name, part in mesh.items()}
    with suppress(OSError), atomic_path(path) as partial:
        partial.write_bytes(save(arrays))
    return arrays


def _digest(robot: Robot) -> str:
    """Changes with the model's files, and with the code that simplifies them."""
    digest = hashlib.sha256(f"{_FINE_FACES} {_COARSE_FACES}".encode())
    for module in ("simplify.py", "skin.py", "primitives.py"):
        digest.update(Path(__file__).with_name(module).read_bytes())
    digest.update(robot.key.encode())
    return digest.hexdigest()[:16]
