import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import humanscore
import render
from render.meshes import robot_surface
from rollouts.robots import load_robot
from rollouts.robots.mjcf import MENAGERIE_G1
from tests.render.pictures import decoded
from tests.support import make_rollout, run, save_rollout

NO_OPENGL = """
import ctypes, re
load = ctypes.CDLL.__init__
def refuse(self, name, *arguments, **options):
    if re.search("GL|OSMesa|glfw", str(name)):
        raise OSError(f"{name}: cannot open shared object file")
    load(self, name, *arguments, **options)
ctypes.CDLL.__init__ = refuse
"""

FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))"


@pytest.fixture
def files(tmp_path):
    return [save_rollout(make_rollout(frames=20, tracker=name), tmp_path) for name in ("steady", "shaky")]


def computer(folder, startup, **variables):
    """An environment with no display, in which Python runs `startup` first."""
    (folder / "sitecustomize.py").write_text(startup)
    kept = {
        name: value for name, value in os.environ.items() if not name.endswith(("DISPLAY", "_GL", "PLATFORM"))
    }
    return (
        kept
        | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path]), "PYTHONDONTWRITEBYTECODE": "1"}
        | variables
    )


def test_options_choose_frames_size_and_names(cli, files, tmp_path):
    out = tmp_path / "new folder" / "-a:b%d.mp4"
    common = ("compare", *files, "--out", out, "--start", 5, "--end", 999, "--size", "321 X 241", "--best")
    cli(*common)
    about, plain = decoded(out)
    assert (about["size"], len(plain)) == ((644, 242), 15)
    cli(*common, "--names", "--contacts", "--no-ghost")
    assert decoded(out)[1][0, :16, :60].min() < 120 < plain[0, :16, :60].min()
    assert list(out.parent.iterdir()) == [out]


def test_two_files_of_one_folder_are_captioned_by_their_own_names(cli, files, tmp_path):
    copies = [shutil.copy(files[0], files[0].with_stem(name)) for name in ("i", "much_longer")]
    cli("compare", *copies, "--out", tmp_path / "pair.mp4", "--names", "--end", 1)
    left, right = (decoded(tmp_path / "pair.mp4")[1][0, :40, at : at + 200] < 150 for at in (0, 640))
    assert 0 < 5 * left.sum() < right.sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "pair.avi"], ".mp4 or .gif"),
        (["--size", "big"], "640x480"),
        (["--size", "99999x480"], "64 to 2,160"),
        (["--start", "20"], "have 20 frames"),
        (["--robot", "missing.xml"], "missing.xml"),
    ],
)
def test_bad_options_are_named(cli, files, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli("compare", *files, "--out", "pair.mp4", *arguments, ok=False).stderr
    assert not list(tmp_path.glob("*pair*"))


def test_a_full_disk_leaves_the_old_file(files, tmp_path):
    robot_surface()
    out = tmp_path / "out" / "pair.mp4"
    run("compare", *files, "--out", out, "--end", 1)
    old = out.read_bytes()
    result = run("compare", *files, "--out", out, ok=False, env=computer(tmp_path, FULL_DISK))
    assert "disk has room" in result.stderr
    assert [path.read_bytes() for path in out.parent.iterdir()] == [old]


@pytest.mark.soak_only
def test_it_needs_no_opengl_and_no_writable_cache(files, tmp_path):
    blocked = tmp_path / "render" / "__pycache__"
    shutil.copytree(Path(render.__file__).parent, blocked.parent, ignore=shutil.ignore_patterns(blocked.name))
    blocked.touch()
    environment = computer(tmp_path, NO_OPENGL, XDG_CACHE_HOME=str(blocked))
    run("compare", *files, "--out", tmp_path / "pair.mp4", env=environment)
    assert decoded(tmp_path / "pair.mp4")[1].min() < 60


def test_the_mujoco_painter_names_the_fix_when_there_is_no_opengl(files, tmp_path):
    arguments = ("compare", *files, "--out", tmp_path / "pair.mp4", "--painter", "mujoco")
    assert "apt install libosmesa6" in run(*arguments, ok=False, env=computer(tmp_path, NO_OPENGL)).stderr


def test_another_robot_is_drawn_and_a_damaged_cache_is_rebuilt(cli, files, tmp_path, monkeypatch):
    monkeypatch.setattr("render.meshes.user_cache_path", lambda _: tmp_path / "cache")
    lines = MENAGERIE_G1.with_name("g1_mjx.xml").read_text().splitlines()
    shins = [line for line in lines if not ("<mesh " in line or 'mesh="' in line) or "knee_link" in line]
    robot = tmp_path / "shins.xml"
    robot.write_text("\n".join(shins).replace('"assets"', f'"{MENAGERIE_G1.with_name("assets")}"'))
    faces = robot_surface.__wrapped__(load_robot(robot)).fine.faces
    (stored,) = (tmp_path / "cache").glob("*.safetensors")
    stored.write_bytes(stored.read_bytes()[:1000])
    cli("compare", *files, "--out", tmp_path / "pair.mp4", "--robot", robot, "--end", 1)
    assert (robot_surface(load_robot(robot)).fine.faces == faces).all()
    assert stored.stat().st_size > 1000
    assert 1000 < (decoded(tmp_path / "pair.mp4")[1] < 150).sum() < 25_000


def test_four_rollouts_make_a_square_video_and_a_filmstrip_of_four_rows(cli, files, tmp_path):
    fallen = save_rollout(make_rollout(frames=20, tracker="fallen", fall_at=10), tmp_path)
    four = [files[0], files[0], files[1], fallen]
    cli("compare", *four, "--out", tmp_path / "four.mp4", "--size", "160x120", "--best")
    about, frames = decoded(tmp_path / "four.mp4")
    assert (about["size"], len(frames)) == ((320, 240), 20)
    result = humanscore.compare(four, tmp_path / "strip.png", size=(160, 120), moments=3)
    assert "data:image/png" in result._repr_html_()
    strip = np.asarray(Image.open(result.path).convert("L")).reshape(4, 120, 3, 160).swapaxes(1, 2)
    np.testing.assert_array_equal(strip[0, :, 12:], strip[1, :, 12:])
    last = (frames[-1, 120:, 160:] - 16.0) * 255 / 219
    assert np.abs(strip[3, 2] - last).mean() < 2 < np.abs(strip[2, 2] - last).mean()
    assert "1 to 4" in cli("compare", *four, fallen, "--out", tmp_path / "five.mp4", ok=False).stderr
