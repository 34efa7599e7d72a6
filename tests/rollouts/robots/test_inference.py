import re
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from rollouts.g1 import OPPOSITE_KEYPOINT
from rollouts.robots import G1, inference, load_robot
from rollouts.robots.contact import footing
from rollouts.robots.description import description_text
from rollouts.robots.kinematics import CHUNK, body_poses
from rollouts.robots.mjcf import MENAGERIE, bare_model, compile_robot, robot_spec
from rollouts.robots.rotations import mirror_qpos
from rollouts.robots.shapes import sole_geoms
from rollouts.utils.errors import HumanScoreError
from tests.rollouts.robots.figures import stick_figure

WORDS = {
    "leg": "hip|knee",
    "ankle": "ank",
    "arm": "sho|elbow|_el$",
    "wrist": "wrist",
    "fingers": "hand",
    "waist": "waist|torso",
    "head": "head|neck",
}


def any_poses(robot, frames=20):
    return np.random.default_rng(0).normal(0, 0.5, (frames, robot.qpos_width))


def assert_mirrors(robot, within):
    qpos = any_poses(robot)
    reflected = body_poses(qpos, robot=robot).position[:, OPPOSITE_KEYPOINT] * [1, -1, 1]
    np.testing.assert_allclose(
        body_poses(mirror_qpos(qpos, robot), robot=robot).position, reflected, atol=within
    )


def assert_agrees_with_its_makers_names(robot):
    for joint, group in zip(robot.joints, robot.joint_groups, strict=True):
        assert re.search(WORDS[group.split("_")[-1]], joint.lower()), (joint, group)
        assert group.startswith("left") == bool(re.search("left|^l_", joint.lower())), (joint, group)
    assert all(re.search("foot|ank", foot.lower()) for foot in robot.feet)
    assert re.search("knee|shank", robot.keypoints[2].lower())
    assert_mirrors(robot, 1e-3)


@pytest.mark.parametrize("name", ["g1", "h1", "t1"])
def test_inference_alone_finds_the_built_in_descriptions(name, monkeypatch):
    known = load_robot(name)
    monkeypatch.setattr(inference, "BUILT_IN", {})
    found = load_robot(MENAGERIE / known.mjcf)
    assert found.height == pytest.approx(known.height, abs=0.01)
    np.testing.assert_allclose(found.sole_centres, known.sole_centres, atol=0.003)
    assert (
        replace(found, name=name, height=known.height, sole_centres=known.sole_centres, model_digest="")
        == known
    )
    assert_agrees_with_its_makers_names(known)


@pytest.mark.parametrize(
    ("file", "name", "height"),
    [
        ("apptronik_apollo/scene.xml", "apptronik_apollo", 1.8),
        ("robotis_op3/op3.xml", "robotis_op3", 0.51),
        ("unitree_g1/g1_with_hands.xml", "g1_29dof_with_hand_rev_1_0", 1.32),
    ],
)
def test_other_menagerie_robots_need_no_help(file, name, height):
    robot = load_robot(MENAGERIE / file)
    assert (robot.name, robot.height) == (name, pytest.approx(height, abs=0.01))
    assert_agrees_with_its_makers_names(robot)


def test_the_k1_needs_no_help(real_data):
    robot = load_robot(real_data / "robots/k1/K1_22dof.xml")
    assert (robot.name, robot.root, robot.torso, robot.group("waist")) == ("k1", "Trunk", "Trunk", [])
    assert robot.height == pytest.approx(0.95, abs=0.01)
    assert_agrees_with_its_makers_names(robot)


def test_another_model_of_the_g1_is_the_g1():
    robot = load_robot(MENAGERIE / "unitree_g1/scene.xml")
    assert (robot.is_g1, robot.scale, robot.key == G1.key) == (True, 1, False)


@pytest.mark.parametrize("whole", [True, False], ids=["with waist and hands", "without"])
def test_a_figure_of_capsules_is_read_from_its_shape(tmp_path, whole):
    robot = load_robot(stick_figure(tmp_path, waist=whole, hands=whole))
    parts = {
        "h": "leg",
        "k": "leg",
        "a": "ankle",
        "t": "ankle",
        "s": "arm",
        "e": "arm",
        "w": "wrist",
        "f": "fingers",
    }
    sides, centre = {"L": "left", "R": "right"}, {"b": "waist", "n": "head"}
    groups = [centre.get(joint) or f"{sides[joint[0]]}_{parts[joint[1]]}" for joint in robot.joints]
    assert list(robot.joint_groups) == groups
    assert (robot.name, robot.height, robot.feet) == ("stick_figure", 1.7, ("Lfoot", "Rfoot"))
    assert robot.torso == ("chest" if whole else "base")
    standing = body_poses(bare_model(robot).qpos0[None], robot=robot)
    np.testing.assert_allclose(standing.position[0, [1, 2, 3], 2], [0.85, 0.45, 0.05], atol=1e-6)
    np.testing.assert_allclose(standing.position[0, [8, 9, 10], 2], [1.4, 1.1, 0.85], atol=0.011)
    np.testing.assert_allclose(standing.feet[0], [[0.055, 0.1, 0], [0.055, -0.1, 0]], atol=1e-6)
    signs = dict(zip(robot.joints, robot.mirror_sign, strict=True))
    assert [signs[joint] for joint in ("Lh1", "Lh2", "Lh3", "Lk", "n")] == [1, 1, -1, -1, -1]
    assert not whole or (signs["Lf1"], signs["Lf2"]) == (1, -1)


@pytest.mark.parametrize("name", ["g1", "h1", "t1", "stick"])
def test_bodies_and_soles_are_where_mujoco_puts_them(name, tmp_path):
    robot = load_robot(stick_figure(tmp_path) if name == "stick" else name)
    spec = robot_spec(robot, visuals=False)
    spec.worldbody.add_geom(name="below", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=[0, 0, -5])
    model, qpos = compile_robot(spec), any_poses(robot, CHUNK + 5)
    data, floor = mujoco.MjData(model), model.geom("below").id
    poses, feet = body_poses(qpos, range(1, model.nbody), robot), footing(qpos, robot)
    for frame in (0, 1, CHUNK - 1, CHUNK, CHUNK + 4):
        data.qpos = qpos[frame]
        mujoco.mj_kinematics(model, data)
        np.testing.assert_allclose(poses.position[frame], data.xpos[1:], atol=1e-9)
        np.testing.assert_allclose(poses.rotation[frame].reshape(-1, 9), data.xmat[1:], atol=1e-9)
        for side, geoms in enumerate(sole_geoms(model, robot.feet)):
            gap = min(mujoco.mj_geomDistance(model, data, floor, geom, 100.0, None) for geom in geoms)
            assert feet.height[frame, side] == pytest.approx(gap - 5, abs=1e-6)


def test_a_description_gives_its_robot_back_and_a_short_one_corrects_it(tmp_path):
    inferred = load_robot(stick_figure(tmp_path))
    for robot in (inferred, load_robot("h1"), G1):
        (file := tmp_path / "robot.yaml").write_text(description_text(robot, tmp_path))
        assert load_robot(file) == robot
    file.write_text(
        "mjcf: stick.xml\nname: twig\nkeypoints: {left_knee: {body: Lthigh}}\njoints: {n: {sign: 1}}"
    )
    corrected = load_robot(file)
    assert (corrected.name, corrected.keypoints[2], corrected.keypoint_offsets[2]) == (
        "twig",
        "Lthigh",
        (0, 0, 0),
    )
    assert corrected.mirror_sign[corrected.joints.index("n")] == 1
    assert (corrected.joint_groups, corrected.feet) == (inferred.joint_groups, inferred.feet)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("hieght: 2", "hieght"),
        ("height: .nan", "height"),
        ("name: ../up", "name"),
        ("feet: {left: {body: paw}}", "no body called paw"),
        ("keypoints: {root: {body: chest}}", "the root must be base"),
        ("keypoints: {nose: {body: skull}}", "keypoints.nose"),
        ("joints: {Lk: {group: knee}}", "joints.Lk.group"),
        ("joints: {Lk: {opposite: Re}}", "each other's opposite"),
        ("joints: {Lk: {opposite: tail}}", "tail"),
        ("name: !!python/name:os.getcwd", "not a YAML file"),
    ],
)
def test_a_wrong_description_is_refused_by_its_entry(tmp_path, line, said):
    (file := tmp_path / "robot.yaml").write_text(f"mjcf: {stick_figure(tmp_path).name}\n{line}")
    with pytest.raises(HumanScoreError, match=said):
        load_robot(file)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("<freejoint/>", "", "freejoint"),
        ('name="n" axis="0 0 1"', 'type="ball"', "ball joint"),
        ('name="Lthigh" pos="0 .1 -.05"', 'name="Lthigh" pos="0 .1 .5"', "no pair of legs"),
        ('type="sphere" size=".1"', 'type="mesh" mesh="lost"', "does not compile"),
        ("</mujoco>", "", "not an MJCF"),
    ],
)
def test_a_model_that_is_no_humanoid_is_refused_with_the_cause(tmp_path, old, new, said):
    path = stick_figure(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(HumanScoreError, match=said):
        load_robot(path)
