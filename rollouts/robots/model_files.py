"""The files that make up a robot's model: their name, a digest of them, and a copy that stands alone."""

import hashlib
import re
import shutil
from pathlib import Path
from typing import Any

import mujoco

from rollouts.robots.mjcf import compile_robot, robot_spec
from rollouts.robots.robot import Robot

_INCLUDE = re.compile(rb"""<(?:include|model)\s[^>]*?file\s*=\s*["']([^"']+)""")
_MODEL_NAME = re.compile(rb"""<mujoco\s+model\s*=\s*["']([^"']+)""")


def model_digest(path: Path, spec: mujoco.MjSpec) -> str:
    """Of the content of an MJCF, of the files that it includes, and of the assets of its `spec`."""
    digest = hashlib.sha256()
    for file in (*_documents(path), *(file for _, file in _assets(spec))):
        digest.update(file.read_bytes() if file.is_file() else b"")
    return digest.hexdigest()[:16]


def model_name(path: Path) -> str:
    """What the file that holds the robot's joints calls it, so that every scene around it gives one name."""
    document = max(_documents(path), key=lambda each: each.read_bytes().count(b"<joint"))
    named = _MODEL_NAME.search(document.read_bytes())
    return named[1].decode(errors="ignore") if named and named[1] != b"MuJoCo Model" else document.stem


def copy_model(robot: Robot, path: Path) -> None:
    """Write the robot's model as one MJCF, with its meshes and textures beside it."""
    spec = robot_spec(robot)
    path.parent.mkdir(parents=True, exist_ok=True)
    for number, (asset, file) in enumerate(_assets(spec)):
        asset.name = asset.name or file.stem
        asset.file = shutil.copyfile(file, path.with_name(f"{number}-{file.name}")).name
        asset.compiler.meshdir = asset.compiler.texturedir = ""
    spec.modelfiledir = f"{path.parent}/"
    compile_robot(spec)
    path.write_text(spec.to_xml(), encoding="utf-8")


def _documents(path: Path) -> list[Path]:
    documents = [path]
    for document in documents:
        for name in _INCLUDE.findall(document.read_bytes()):
            places = {(folder / name.decode()).resolve() for folder in (path.parent, document.parent)}
            documents += sorted(place for place in places if place.is_file() and place not in documents)
    return documents


def _assets(spec: mujoco.MjSpec) -> list[tuple[Any, Path]]:
    folders = [(asset, asset.compiler.meshdir) for asset in (*spec.meshes, *spec.hfields, *spec.skins)]
    folders += [(asset, asset.compiler.texturedir) for asset in spec.textures]
    return [(asset, Path(spec.modelfiledir, folder, asset.file)) for asset, folder in folders if asset.file]
