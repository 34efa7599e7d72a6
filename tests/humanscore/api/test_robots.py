import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import humanscore
from db.tables import landmarks, rollouts
from db.workspace import Workspace
from rollouts.robots import G1, load_robot
from rollouts.robots.mjcf import MENAGERIE, compile_robot, robot_spec
from tests.rollouts.robots.figures import stick_figure, waving
from tests.support import make_rollout, save_rollout


def test_robot_shows_draws_and_saves_a_description(tmp_path, cli):
    model, saved, picture = stick_figure(tmp_path), tmp_path / "edit/stick.yaml", tmp_path / "stick.png"
    said = cli("robot", model, "--out", saved, "--picture", picture).stdout
    assert "1.70 m tall" in said
    assert "left_fingers" in said
    assert load_robot(saved) == load_robot(model)
    first, moved, mirrored = np.split(np.asarray(Image.open(picture), dtype=int)[100:], 3, axis=1)
    assert (first[..., 2] - first[..., 0] > 150).any()  # The blue of the left side's marks.
    assert np.abs(moved - mirrored).mean() > 1
    assert "may hold your corrections" in cli("robot", model, "--out", saved, ok=False).stderr
    assert (
        json.loads(cli("robot", saved, "--json", "--picture", picture).stdout)["feet"]["left"]["body"]
        == "Lfoot"
    )
    assert "g1, h1, t1" in cli("robot", "h2", ok=False).stderr


def test_a_wrong_mirror_map_is_pointed_out(tmp_path):
    assert humanscore.describe_robot(stick_figure(tmp_path)).warnings == []
    (file := tmp_path / "wrong.yaml").write_text("mjcf: stick.xml\njoints: {Le: {sign: -1}, Re: {sign: -1}}")
    (warning,) = humanscore.describe_robot(file).warnings
    assert "left_wrist" in warning


def test_a_study_says_when_it_uses_its_own_copy_of_a_robot(tmp_path):
    robot = load_robot("t1")
    with humanscore.Study(tmp_path) as study:
        assert study.add(waving(robot, "one"), robot=robot).warnings == []
        added = study.add(waving(robot, "two"), robot=replace(robot, height=2.0))
        assert (added.added, study.workspace.robot) == (1, robot)
    assert "its own copy of t1" in added.warnings[0]


def test_a_study_takes_a_corrected_description_and_keeps_its_labels(tmp_path, cli):
    def figures(study):
        with study.workspace.read() as connection:
            return [connection.execute(table.select()).all() for table in (rollouts, landmarks)]

    model = stick_figure(tmp_path)
    (file := tmp_path / "fixed.yaml").write_text(
        "mjcf: stick.xml\nkeypoints: {left_knee: {body: Lfoot}}\njoints: {Le: {sign: -1}, Re: {sign: -1}}"
    )
    one, two = (waving(load_robot(model), tracker) for tracker in ("one", "two"))
    two.qpos[:, 7:] *= 0.9
    files = [save_rollout(rollout, tmp_path) for rollout in (one, two)]
    with humanscore.Study(tmp_path / "study") as study, humanscore.Study(tmp_path / "fresh") as fresh:
        study.add(files, robot=model)
        study.pair()
        study.judge()
        fresh.add(files, robot=file)
        assert all(old != new for old, new in zip(figures(study), figures(fresh), strict=True))
        assert "t1" in cli("robot", "t1", "--apply", "-w", study.workspace.root, ok=False).stderr
        cli("robot", file, "--apply", "-w", study.workspace.root)
        assert figures(study) == figures(fresh)
        assert study.workspace.robot == load_robot(file)
        assert study.status().labels == 1


def test_a_scene_names_its_robot_as_the_robots_own_file_does():
    alone, scene = (load_robot(MENAGERIE / "robotis_op3" / name) for name in ("op3.xml", "scene.xml"))
    assert alone.matches(scene)


def test_a_workspace_keeps_its_robot_with_the_meshes_when_moved_or_backed_up(tmp_path, cli):
    folder = shutil.copytree(MENAGERIE / "booster_t1", tmp_path / "maker")
    (folder / "mine.yaml").write_text("mjcf: scene.xml\nname: mine")
    robot = load_robot(folder / "mine.yaml")
    first, second = (save_rollout(waving(robot, tracker), tmp_path) for tracker in ("one", "two"))
    assert "robot mine" in cli("add", first, "-w", tmp_path / "study", ok=False).stderr
    cli("add", first, "--robot", folder / "mine.yaml", "-w", tmp_path / "study")
    expected = compile_robot(robot_spec(robot))
    shutil.rmtree(folder)
    moved = (tmp_path / "study").rename(tmp_path / "moved")
    cli("backup", tmp_path / "backup", "-w", moved)
    shutil.rmtree(moved / "robot")
    assert "robot, mine, is missing" in cli("status", "-w", moved, ok=False).stderr
    cli("restore", tmp_path / "backup", "-w", restored := tmp_path / "restored")
    kept = Workspace(restored).robot
    assert kept == robot
    model = compile_robot(robot_spec(kept))
    np.testing.assert_array_equal(model.mesh_vertnum, expected.mesh_vertnum)
    np.testing.assert_allclose(model.body_pos, expected.body_pos, atol=1e-6)
    assert "Added 1" in cli("add", second, "-w", restored).stdout
    for other in ([save_rollout(make_rollout(), tmp_path)], [second, "--robot", "g1"]):
        refusal = cli("add", *other, "-w", restored, ok=False).stderr
        assert "g1" in refusal
        assert "mine" in refusal


def test_a_file_of_a_built_in_robot_needs_no_option(tmp_path):
    path = save_rollout(waving(load_robot("t1")), tmp_path)
    (found,) = humanscore.measure(path).rollouts
    assert (found.robot, found.success, found.joints) == ("t1", True, 23)
    assert "robot t1, not for g1" in str(humanscore.measure(path, robot=G1).refused[0])


@pytest.mark.parametrize(
    ("name", "limit"), [("g1", 0.25), ("h1", 0.25 * 1.798 / 1.32), ("t1", 0.25 * 1.169 / 1.32)]
)
def test_the_height_that_fails_grows_with_the_robot(name, limit):
    for drop, success in ((limit - 0.01, True), (limit + 0.01, False)):
        rollout = waving(load_robot(name))
        rollout.qpos[30:, 2] -= drop
        assert humanscore.measure(rollout).rollouts[0].success == success
