"""A picture to check a robot's description by: its parts by name, and a pose beside its mirror image."""

from contextlib import closing
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from render.camera import lens
from render.captions import Caption
from render.look import Look
from render.panes import Panes
from render.shot import Take, plan_shot
from rollouts.g1 import SIDES
from rollouts.robots import KEYPOINT_PARTS, Robot
from rollouts.robots.contact import footing
from rollouts.robots.kinematics import body_poses
from rollouts.robots.mjcf import bare_model
from rollouts.robots.rotations import Array, mirror_qpos
from rollouts.robots.tree import kinematic_tree
from rollouts.rollout import Rollout

_WIDTH, _HEIGHT = 760, 640
_CAPTIONS = ("Parts", "Left limbs moved", "Mirrored")
_PARTS = (*KEYPOINT_PARTS, *(f"{side}_sole" for side in SIDES))
_COLOURS = {"left": (0, 94, 184), "right": (190, 60, 0), "root": (20, 110, 60), "torso": (20, 110, 60)}
_MARGIN, _LINE, _DOT = 12, 26, 5


def portrait_png(robot: Robot) -> bytes:
    """The picture, as the content of a PNG file."""
    look = Look(width=_WIDTH, height=_HEIGHT, ghost=False, robot=robot)
    shot = plan_shot([Rollout(pose[None], pose[None], robot=robot) for pose in _poses(robot)], look)
    sheet = Image.new("RGB", (_WIDTH * len(_CAPTIONS), _HEIGHT))
    with closing(Panes(shot, look)) as panes:
        for index, caption in enumerate(_CAPTIONS):
            pane = panes.paint(index, 0)
            Caption(caption, _WIDTH, _HEIGHT).paint(pane)
            sheet.paste(Image.fromarray(pane.rgb()), (index * _WIDTH, 0))
    _name_parts(ImageDraw.Draw(sheet), _pixels(shot.takes[0], robot))
    sheet.save(content := BytesIO(), "PNG")
    return content.getvalue()


def _poses(robot: Robot) -> Array:
    """The model's default pose, that with each left joint moved towards its further limit, and its mirror."""
    model = bare_model(robot)
    rest = np.r_[0, 0, 0, 1, 0, 0, 0, model.qpos0[7:]]
    rest[2] = -footing(rest[None], robot).height.min()
    room = np.where(model.jnt_limited[1:, None], model.jnt_range[1:] - rest[7:, None], [-1, 1])
    further = np.where(room[:, 1] >= -room[:, 0], room[:, 1], room[:, 0])
    left = [group.startswith("left") for group in robot.joint_groups] & ~kinematic_tree(robot).slides
    moved = np.r_[rest[:7], rest[7:] + np.clip(further / 2, -0.6, 0.6) * left]
    moved[2] -= footing(moved[None], robot).height.min()
    return np.array([rest, moved, mirror_qpos(moved, robot)])


def _pixels(take: Take, robot: Robot) -> Array:
    poses = body_poses(take.robot.qpos, robot=robot)
    points = np.vstack([poses.position[0], poses.feet[0]]) / robot.scale
    seen = (points - take.eye[0]) @ lens(_WIDTH, _HEIGHT).T
    return seen[:, :2] / seen[:, 2:]


def _name_parts(draw: ImageDraw.ImageDraw, pixels: Array) -> None:
    """Names stand in the margins, each on its limb's side and as near its height as the others allow."""
    font = ImageFont.load_default(18)
    left_is_first = pixels[_PARTS.index("left_shoulder"), 0] < pixels[_PARTS.index("right_shoulder"), 0]
    lowest = {True: 0.0, False: 0.0}
    for (x, y), part in sorted(zip(pixels.tolist(), _PARTS, strict=True), key=lambda item: item[0][1]):
        first = part.startswith(("left", "root")) == left_is_first
        text, colour = part.replace("_", " "), _COLOURS[part.split("_")[0]]
        row = lowest[first] = max(y, lowest[first] + _LINE)
        edge, end = _MARGIN, _MARGIN + font.getlength(text) + 4
        edge, end = (edge, end) if first else (_WIDTH - edge, _WIDTH - end)
        draw.line([(end, row), (x, y)], colour)
        draw.circle((x, y), _DOT, colour, "white")
        draw.text(
            (edge, row), text, colour, font, "lm" if first else "rm", stroke_width=2, stroke_fill="white"
        )
