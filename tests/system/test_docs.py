"""The manual. `sh` and `python` blocks are run; other commands, which need other machines, are parsed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from db.workspace import Workspace
from humanscore.cli import app
from humanscore.study.demo import BUNDLED_ROLLOUTS
from rollouts.files import find_rollouts, read_rollout, write_rollout
from tests.labelling import prefer
from tests.serving import Client, Server
from tests.support import command

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TRACKERS = ["twist2", "wbc", "wbc_noisy"]
pytestmark = pytest.mark.xdist_group("docs")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def words_of(line):
    return shlex.split(re.sub(r"^\w*\$ ", "", line), comments=True)


def commands(page, language):
    return [words_of(line) for block in blocks(page, language) for line in block.splitlines()]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """`my_rollouts`, a second of three bundled motions a family, and a place to keep a trained study."""
    folder = tmp_path_factory.mktemp("docs")
    for tracker in TRACKERS:
        for family in (BUNDLED_ROLLOUTS / tracker).iterdir():
            for path in find_rollouts([family])[-3:]:
                write_rollout(
                    read_rollout(path).window(50, 100),
                    folder / "my_rollouts" / path.relative_to(BUNDLED_ROLLOUTS),
                )
    return folder


def stand_in_for_annotators():
    prefer(
        Workspace(Path("humanscore-workspace")), [*TRACKERS, "wbc_late"], annotator="stand-in", origin="human"
    )


def lay_out(page, shared, request, cli):
    """Put what the page takes for granted into the working folder."""
    Path("humanscore").mkdir()
    Path("humanscore/demo_rollouts").symlink_to(BUNDLED_ROLLOUTS)
    Path("my_rollouts").symlink_to(shared / "my_rollouts")
    if page.name not in ("README.md", "study.md", "tutorial.md", "python.md"):
        restore_trained_study(shared, cli)
    if page.name in ("trackers.md", "tutorial.md"):
        policies = request.getfixturevalue("real_data") / "policies"
        Path("wbc").symlink_to(policies / "wbc")
        Path("twist2_1017_25k.onnx").symlink_to(policies / "twist2/twist2_1017_25k.onnx")
        Path("checkpoints").mkdir()
        for checkpoint in policies.glob("twist2*/*.onnx"):
            Path("checkpoints", checkpoint.name).symlink_to(checkpoint)
        Path("my_tracker.py").write_text(blocks(ROOT / "docs/trackers.md", "python")[0])
        for family in ("Daily", "Interaction", "HighlyDynamic")[: 3 if page.name == "tutorial.md" else 1]:
            shutil.copytree(f"my_rollouts/wbc/{family}", f"motions/{family}")
        Path("my_rollouts").unlink()


def restore_trained_study(shared, cli):
    if (shared / "study").exists():
        cli("restore", shared / "study")
        return
    for step in (["add", "my_rollouts"], ["pair"]):
        cli(*step)
    stand_in_for_annotators()
    cli("train", "--set", "epochs=1")
    cli("backup", shared / "study")


@pytest.mark.soak
@pytest.mark.usefixtures("brief_training")
@each_page
def test_commands_and_python_blocks_run_in_order(page, shared, tmp_path, monkeypatch, request, cli):
    monkeypatch.chdir(tmp_path)
    script = re.findall(
        r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )
    if script:
        lay_out(page, shared, request, cli)
    names = {"__name__": "manual"}
    for language, block in script:
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
            continue
        for program, *arguments in map(words_of, block.splitlines()):
            assert program == "humanscore"
            if arguments[0] == "serve":
                with Server(None, command(*arguments)) as server:
                    assert Client(server.owner_link).sync()
                stand_in_for_annotators()
            else:
                cli(
                    *(
                        request.getfixturevalue("postgres_url") if "sql://" in word else word
                        for word in arguments
                    )
                )


@each_page
def test_other_commands_parse_and_links_lead_somewhere(page):
    for words in commands(page, "(?:console|text)"):
        if words[:1] == ["humanscore"]:
            typer.main.get_command(app).commands[words[1]].make_context(words[1], words[2:])
        elif words[:1] == ["make"]:
            assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
        elif words[:2] == ["python", "-m"]:
            module = ROOT / words[2].replace(".", "/")
            assert module.with_suffix(".py").exists() or (module / "__main__.py").exists()
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
