"""Looking at what the painters and the encoder made."""

from dataclasses import replace

import imageio_ffmpeg
import numpy as np

from render.look import Look
from render.shot import plan_shot
from render.video import paint_frames
from rollouts.rollout import Rollout
from tests.support import STANDING

LOOK = Look()
BARE = Look(ghost=False)


def standing(frames=1):
    poses = np.tile(STANDING, (frames, 1)).astype(np.float32)
    return Rollout(poses.copy(), poses)


def moved(rollout, by):
    """The robot shifted by x, y and z, the same on every frame or frames x 3."""
    qpos = rollout.qpos.copy()
    qpos[:, :3] += by
    return replace(rollout, qpos=qpos)


def planes(data, height=LOOK.height):
    """A frame's luma, and its two chromas enlarged to match."""
    data = np.array(data, dtype=np.int16)
    luma = data[: len(data) * 2 // 3].reshape(height, -1)
    return np.stack([luma, *data[luma.size :].reshape(2, height // 2, -1).repeat(2, 1).repeat(2, 2)])


def painted(clips, look=LOOK, names=()):
    """Frames x 3 planes x height x width, before encoding."""
    return np.array([planes(data, look.height) for data in paint_frames(plan_shot(clips, look), look, names)])


def decoded(path):
    """What ffmpeg says of a video, and its luma: frames x height x width."""
    reader = imageio_ffmpeg.read_frames(str(path), pix_fmt="yuv420p", bits_per_pixel=12)
    about = next(reader)
    width, height = about["size"]
    return about, np.array(
        [np.frombuffer(data, np.uint8, width * height).reshape(height, -1) for data in reader]
    )
