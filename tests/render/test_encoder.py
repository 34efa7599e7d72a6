import re
import subprocess

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from render.mp4 import is_whole
from render.video import write_video
from tests.render.pictures import BARE, LOOK, decoded, moved, painted, standing
from tests.support import make_rollout


@pytest.fixture(scope="module")
def wild(tmp_path_factory):
    """A 5 s pair that is as hard to compress as any: one clip twice, running and shaking."""
    clip = moved(make_rollout(frames=250, noise=0.1, tracker="secret"), np.linspace(0, [12, 5, 0], 250))
    path = tmp_path_factory.mktemp("video") / "pair.mp4"
    write_video([clip, clip], path, LOOK)
    return path


def test_the_file_is_what_browsers_play_and_seek(wild):
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", wild, "-c", "copy", "-f", "framecrc", "-"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert re.search(r"h264 \(High\).* yuv420p\(tv, bt709.*1280x480.* 50 fps", result.stderr)
    packets = [line.split(",") for line in result.stdout.splitlines() if not line.startswith("#")]
    times = sorted(int(packet[2]) for packet in packets)
    assert (len(times), times[0], len(set(np.diff(times)))) == (250, 0, 1)
    assert sum("F=" not in packet[-1] for packet in packets) == 5  # Key frames.
    content = wild.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    assert len(content) <= 700_000
    assert b"secret" not in content


def test_a_file_cut_anywhere_is_not_whole(wild, tmp_path):
    content, path = wild.read_bytes(), tmp_path / "cut.mp4"
    assert is_whole(wild)
    assert not is_whole(path)
    for size in (*range(60), *(content.index(b"mdat") + np.arange(-16, 16)), 100_000, len(content) - 1):
        path.write_bytes(content[:size])
        assert not is_whole(path)


def test_compression_keeps_a_small_jitter_adds_none_and_favours_neither_half(tmp_path):
    shaky = moved(standing(50), np.random.default_rng(0).normal(0, 0.002, (50, 1)) * [-0.8, 0.6, 0])
    clips = [shaky, standing(50), shaky]
    write_video(clips, tmp_path / "jitter.mp4", BARE)
    before, after = painted(clips, BARE)[:, 0], decoded(tmp_path / "jitter.mp4")[1]

    def head(lumas, pane):
        dark = (200.0 - np.split(lumas[:, :110], 3, axis=2)[pane]).clip(min=0).sum(axis=1)
        return dark @ np.arange(BARE.width) / dark.sum(axis=1)

    assert 0.3 < head(before, 0).std() < 1
    for pane in range(3):
        assert (head(after, pane) - head(before, pane)).std() < 0.08
    left, _, right = (np.abs(pane).mean() for pane in np.split(after - before, 3, axis=2))
    assert left == pytest.approx(right, rel=0.15)


def test_a_gif_plays_at_the_true_speed_and_colour(tmp_path):
    write_video([make_rollout(frames=10)] * 2, tmp_path / "pair.GIF", LOOK)
    with Image.open(tmp_path / "pair.GIF") as gif:
        assert (gif.n_frames, gif.size, gif.info["duration"], gif.info["loop"]) == (10, (1280, 480), 20, 0)
        np.testing.assert_allclose(gif.convert("RGB").getpixel((5, 5)), (241, 244, 249), atol=4)
