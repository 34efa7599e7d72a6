"""The package as users get it: built from a git URL, installed, and run outside the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pyarrow.parquet
import pytest

from tests.serving import Server, label_in_browser, signed_in_page, wait_until
from tests.support import unavailable

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.xdist_group("installed")


def output(*arguments, **options):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `bin` of a new environment that has our wheel, and borrows only the dependencies from this one."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        unavailable("installing from a git URL needs git and a clone")
    folder = tmp_path_factory.mktemp("installed")
    for name in output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "source" / name)
    git = ["git", "-C", folder / "source", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Source"]):
        output(*git, *step)
    pip, url = [sys.executable, "-m", "pip"], f"git+{(folder / 'source').as_uri()}"
    output(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, url)
    venv.create(folder / "env", symlinks=True)
    output(*pip, "--python", folder / "env/bin/python", "install", "--no-deps", *folder.glob("*.whl"))
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    shutil.rmtree(folder / "source")
    where = output(folder / "env/bin/python", "-c", "import rollouts; print(rollouts.__file__)", cwd="/")
    assert where.startswith(str(packages))
    return folder / "env/bin"


@pytest.fixture
def elsewhere(tmp_path):
    """Options to run in a user's folder, with modules named like ours, no display and no OpenGL."""
    for name in ("db", "render", "app", "utils"):
        (tmp_path / f"{name}.py").write_text("raise RuntimeError('the wrong module')")
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    return {"cwd": tmp_path, "env": environment | {"MUJOCO_GL": "disable"}}


@pytest.mark.soak_only
def test_the_main_job_on_real_rollouts(installed, elsewhere, real_data, browser, tmp_path):
    def humanscore(*arguments):
        return output(installed / "humanscore", *arguments, **elsewhere)

    humanscore("add", real_data / "rollouts", real_data / "humantracker/rollouts")
    humanscore("pair")
    serve = [installed / "humanscore", "serve", "--port", "0", "--min-watch", "0.2"]
    with Server(None, serve, **elsewhere) as server, signed_in_page(browser, server.owner_link) as page:
        for key in "123":
            label_in_browser(page, key)
    humanscore("judge")
    humanscore("train", "--labels", "all")
    report = json.loads(humanscore("report", "--json"))
    assert (report["label_origin"], report["families"]["Ground"]["align_rate"]) == ("human+scripted", None)
    assert report["align_rate"] > 0.7
    rollout = real_data / "rollouts/wbc/Daily/output_walk.npz"
    (scored,) = json.loads(humanscore("score", rollout, "--json"))
    assert 0 < scored["humanscore"] < 100
    humanscore("export", "prefs.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "prefs.parquet")["choice"].to_pylist() == [
        "left",
        "right",
        "both_good",
    ]


def test_the_demo_is_alive_and_keeps_away_from_a_real_study(installed, elsewhere, study, browser, tmp_path):
    study.close()
    before = {path: path.read_bytes() for path in study.root.rglob("*") if path.is_file()}
    elsewhere["env"] |= {"HUMANSCORE_WORKSPACE": str(study.root)}
    demo = [installed / "humanscore", "demo", "--no-open", "--port", "0", "--min-watch", "0.2"]
    refused = subprocess.run(
        [*demo, "-w", study.root], capture_output=True, text=True, check=False, **elsewhere
    )
    assert (refused.returncode, "left alone" in refused.stderr) == (1, True)

    def ask(name):
        return json.loads(
            output(installed / "humanscore", name, "--json", "-w", tmp_path / "humanscore-demo")
        )

    output(*demo, "--no-serve", **elsewhere)
    first = ask("status")
    with Server(None, demo, **elsewhere) as server, signed_in_page(browser, server.owner_link) as page:
        label_in_browser(page)
        wait_until(page, state="ready")
    assert ask("status")["labels_by_origin"] == first["labels_by_origin"] | {"human": 1}
    assert (ask("status")["models"], ask("status")["pairs"]) == (1, first["pairs"])
    assert all(family["pairs"] for family in ask("report")["families"].values())
    assert all(row["overall"]["humanscore"] for row in ask("leaderboard")["trackers"])
    output(installed / "humanscore", "export", "prefs.parquet", "-w", "humanscore-demo", **elsewhere)
    assert pyarrow.parquet.read_table(tmp_path / "prefs.parquet")["choice"].to_pylist() == ["left"]
    assert {path: path.read_bytes() for path in study.root.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("arguments", [["--help"], ["status"]])
def test_quick_commands_load_nothing_heavy(study, arguments):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import humanscore.__main__"
    environment = os.environ | {"HUMANSCORE_WORKSPACE": str(study.root)}
    loaded = output(sys.executable, "-c", code, *arguments, env=environment).splitlines()[-1].split()
    assert "typer" in loaded
    assert not {"torch", "numba", "mujoco", "streamlit", "pandas", "scipy", "alembic"} & set(loaded)
