from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from render.camera import lens
from render.floor import TILE, Floor
from render.opengl import choose_backend
from render.panes import make_painter
from render.picture import Picture
from render.shot import plan_shot
from rollouts.rollout import Rollout
from rollouts.utils.errors import HumanScoreError
from tests.render.pictures import BARE, LOOK, moved, painted, standing
from tests.support import make_rollout, unavailable


def coverage(painter, take, frame, layer="paint_robot"):
    """How much of each pixel a layer covers, from painting it over black and over white."""
    lumas = []
    for background in (0, 255):
        painter.pane.data[:] = background
        getattr(painter, layer)(take, frame)
        lumas.append(painter.pane.luma.astype(float))
    return 1 - (lumas[1] - lumas[0]) / 255


def pixel(point, eye):
    x, y, depth = lens(LOOK.width, LOOK.height) @ (point - eye)
    return int(y / depth), int(x / depth)


def test_the_silhouette_is_that_of_mujocos_full_meshes():
    try:
        choose_backend()
    except HumanScoreError as error:
        unavailable(str(error))
    falling = moved(make_rollout(3, frames=30, fall_at=25), np.linspace(0, [2, 1, -0.05], 30))
    (take,) = plan_shot([falling], LOOK).takes
    ours = make_painter(LOOK)
    with closing(make_painter(replace(LOOK, painter="mujoco"))) as theirs:
        for frame, layer, least in (
            (0, "paint_robot", 0.96),
            (29, "paint_robot", 0.96),
            (5, "paint_ghost", 0.9),
        ):
            a, b = (coverage(painter, take, frame, layer) for painter in (ours, theirs))
            a, b = a > a.max() / 2, b > b.max() / 2
            assert b.sum() > 3000
            assert (a & b).sum() / (a | b).sum() >= least


def test_exchanging_the_clips_exchanges_the_panes_exactly():
    a, b = make_rollout(frames=20, fall_at=15), moved(make_rollout(frames=20), np.linspace(0, [2, 0, 0], 20))
    b = replace(b, qpos=b.qpos[:15])
    np.testing.assert_array_equal(painted([a, b]), np.roll(painted([b, a]), LOOK.width, axis=-1))


def test_the_ghost_shows_but_never_hides_the_robot():
    clip = standing(2)
    clip.ref_qpos[1, :2] = 0.3, 0.25  # Between the robot and the camera.
    (take,) = plan_shot([clip], LOOK).takes
    with_ghost, without = make_painter(LOOK), make_painter(BARE)
    solid = coverage(without, take, 1) == 1
    for painter in (with_ghost, without):
        painter.pane.data[:] = 200
        painter.paint(take, 1)
    changed = with_ghost.pane.luma != without.pane.luma
    assert (solid & (coverage(without, take, 1, "paint_ghost") > 0.3)).sum() > 3000
    assert changed.sum() > 3000
    assert not changed[solid].any()


def test_tiles_are_fixed_in_the_world():
    floor, pane = Floor(LOOK, distance=3.3), Picture(LOOK.width, LOOK.height)
    (take,) = plan_shot([standing()], LOOK).takes
    for shift in np.random.default_rng(0).uniform(-40, 40, (20, 3)) * [1, 1, 0]:
        eye = take.eye[0] + shift
        floor.paint(eye, pane)
        tile = np.floor(shift / TILE)
        here, beside = (
            int(pane.luma[pixel((tile + at) * TILE, eye)]) for at in ([0.5, 0.5, 0], [1.5, 0.5, 0])
        )
        assert (here - beside) * (-1) ** tile.sum() > 12


def test_a_slow_glide_changes_robot_and_floor_smoothly():
    """Without antialiasing, edges jump a pixel at a time, which looks like jitter."""
    frames = 12
    shot = plan_shot([standing(frames)], BARE)
    take = replace(shot.takes[0], eye=shot.takes[0].eye + np.linspace(0, [0.004, -0.003, 0], frames))
    painter, floor = make_painter(BARE), Floor(BARE, shot.distance)
    lumas, centres = [], []
    for frame in range(frames):
        cover = coverage(painter, take, frame)
        centres.append(cover.sum(axis=0) @ np.arange(BARE.width) / cover.sum())
        floor.paint(take.eye[frame], painter.pane)
        painter.paint(take, frame)
        lumas.append(painter.pane.luma.astype(int))
    assert centres[-1] - centres[0] > 1
    assert np.abs(np.diff(centres, 2)).max() < 0.02
    assert np.abs(np.diff(lumas, axis=0)).max() < 0.45 * np.ptp(lumas)
    assert np.abs(np.diff(lumas, axis=0))[..., :150].max() <= 3  # The floor alone.


def test_floating_and_sinking_can_be_seen():
    heights = np.array([0, 0.1, -0.1])
    (take,) = plan_shot([moved(standing(3), heights[:, None] * [0, 0, 1])], BARE).takes
    painter = make_painter(BARE)
    on_floor, floating, sunk = (coverage(painter, take, frame) for frame in range(3))
    assert sunk.sum() < 0.92 * on_floor.sum()
    under_foot = pixel(take.robot.poses.feet[1, 0] * [1, 1, 0] + [0, 0.02, 0], take.eye[1])
    assert floating[under_foot] == 0
    assert coverage(painter, take, 1, "paint")[under_foot] > 0.5


@pytest.mark.parametrize("recorded", [0, 2])
def test_a_pane_says_when_its_rollout_has_ended(recorded):
    whole = standing(4)
    frames = painted([Rollout(whole.qpos[:recorded], whole.ref_qpos), whole])[:, 0]
    short, full = frames[..., : LOOK.width], frames[..., LOOK.width :]
    np.testing.assert_array_equal(short[:recorded], full[:recorded])
    for pane in short[recorded:]:
        rows = np.flatnonzero((pane < 100).any(axis=1))
        assert 220 < rows.min() < rows.max() < 260  # One line of text, and no robot.
        assert pane.mean() < full[0].mean() - 20


def test_markers_follow_the_feet_whatever_contacts_a_file_records():
    look = replace(BARE, contacts=True)
    hop = moved(standing(2), [[0, 0, 0], [0, 0, 0.2]])
    recorded = replace(hop, signals={"foot_contact": np.array([[0, 0], [1, 0]], dtype=np.float32)})
    green = [(painted([clip], look)[:, 2] < 110).any(axis=(1, 2)).tolist() for clip in (hop, recorded)]
    assert green == [[True, False], [True, False]]


@pytest.mark.parametrize("name", ["wbc", "a very long name " * 20, "two\nlines {x} %s"])
def test_a_name_stays_inside_the_top_of_its_own_pane(name):
    clips = [standing()] * 2
    changed = (painted(clips, names=[name, ""]) != painted(clips))[0, 0]
    assert changed[:40, 4 : LOOK.width - 4].sum() == changed.sum() > 50


def test_a_name_is_clear_of_the_robot_and_a_gutter_parts_the_floors():
    plain, named = (painted([standing()] * 2, names=names)[0, 0] for names in ([], ["wbc_slippery"] * 2))
    assert plain[named != plain].min() > 220  # Only the backdrop was written on.
    assert (plain[:, LOOK.width - 2 : LOOK.width + 2] == 235).all()


def test_a_ghost_that_is_drawn_nearer_gets_its_true_distance_and_a_line_towards_it():
    near, far = standing(40), standing(40)
    near.ref_qpos[:, 1], far.ref_qpos[:, 1] = np.linspace(0, 0.25, 40), np.linspace(0, 4, 40)
    luma, _, red = painted([near, far])[-1].reshape(3, LOOK.height, 2, LOOK.width).swapaxes(1, 2)
    assert [(pane[-40:, :100] < 100).any() for pane in luma] == [False, True]
    assert [(pane[:, -8] > 140).any() or (pane[-1] > 140).any() for pane in red] == [False, True]


def test_trails_lie_where_each_foot_has_been():
    look = replace(BARE, trails=True)
    clip = moved(standing(50), np.linspace(0, [0.5, 0, 0], 50))
    (take,) = plan_shot([clip], look).takes
    _, blue, red = painted([clip], look)[-1]
    left, right = (pixel(foot, take.eye[-1]) for foot in take.robot.poses.feet[3])
    assert blue[left] > 150 > red[left]
    assert red[right] > 150 > blue[right] - 10


def test_a_close_up_shows_the_feet_at_twice_the_size():
    whole, near = (plan_shot([standing()], replace(LOOK, close_up=flag)).takes[0] for flag in (False, True))
    feet = [[pixel(foot, take.eye[0]) for foot in take.robot.poses.feet[0]] for take in (whole, near)]
    assert np.ptp(feet[1], axis=0)[1] > 2 * np.ptp(feet[0], axis=0)[1]
    assert (np.array(feet[1]) < [LOOK.height, LOOK.width]).all()
