"""Workspaces and models of released formats open whole."""

import json
import shutil
from pathlib import Path

import pytest

from db.schema import VERSIONS
from db.workspace import Workspace
from tests.released.freeze import contents, scores

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.zip"))


def test_the_current_format_has_been_frozen():
    assert ARCHIVES[-1].stem == f"format-{VERSIONS[-1]}"


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.stem)
def test_a_released_workspace_and_its_model_open_whole(archive, tmp_path, cli):
    shutil.unpack_archive(archive, tmp_path)
    expected, study = json.loads((tmp_path / "expected.json").read_text()), Workspace(tmp_path / "workspace")
    found = contents(study)
    for table, rows in expected["rows"].items():
        for now, then in zip(found[table], rows, strict=True):
            summed_again = {"mpjpe": pytest.approx(then["mpjpe"], rel=1e-9)} if "mpjpe" in then else {}
            assert {name: now[name] for name in then} == then | summed_again, table
    assert scores(study) == pytest.approx(expected["scores"], abs=0.05)
    assert "scripted" in cli("report", "-w", study.root).stdout
    said = cli("export", tmp_path / "labels.csv", "--labels", "all", "-w", study.root).stdout
    retired = {pair["id"] for pair in expected["rows"]["pairs"] if pair["retired"]}
    labels = [label for label in expected["rows"]["labels"] if label["pair_id"] not in retired]
    standing = sum(label["retracted_at"] is None for label in labels)
    assert f"{standing} scripted labels" in said
