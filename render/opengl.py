"""Finding an OpenGL that works for MuJoCo, with or without a display."""

import importlib
import os
import subprocess
import sys
from functools import cache

from rollouts.utils.errors import HumanScoreError

_PROBE = "import mujoco; mujoco.Renderer(mujoco.MjModel.from_xml_string('<mujoco/>'), 8, 8).close()"


@cache
def choose_backend() -> str:
    """Make MuJoCo use the first backend that works: the user's MUJOCO_GL, then EGL, OSMesa or a window.

    Each is tried in a process of its own, since a broken driver may crash, and PyOpenGL can be set up once.
    """
    usual = ["egl", "osmesa", "glfw"] if sys.platform == "linux" else ["enable"]
    candidates = [name for name in dict.fromkeys([os.environ.get("MUJOCO_GL", ""), *usual]) if name]
    environment = {name: value for name, value in os.environ.items() if name != "PYOPENGL_PLATFORM"}
    for backend in candidates:
        command = [sys.executable, "-P", "-c", _PROBE]
        if not subprocess.run(
            command, env=environment | {"MUJOCO_GL": backend}, capture_output=True
        ).returncode:
            os.environ.pop("PYOPENGL_PLATFORM", None)
            os.environ["MUJOCO_GL"] = backend
            importlib.reload(importlib.import_module("mujoco.rendering.classic.gl_context"))
            return backend
    raise HumanScoreError(
        f"--painter mujoco needs OpenGL, and none of {', '.join(candidates)} works. Install a GPU driver "
        "with EGL, or OSMesa (Debian and Ubuntu: apt install libosmesa6). --painter numba needs neither."
    )
