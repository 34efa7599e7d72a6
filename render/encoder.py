"""Frames to a file that every browser plays."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import imageio_ffmpeg

from render.mp4 import is_whole
from rollouts.g1 import FPS
from rollouts.robots.rotations import Array
from rollouts.utils.atomic import atomic_path
from rollouts.utils.errors import HumanScoreError

# Otherwise imageio starts ffmpeg with a hook after `fork`, which can hang a process that has threads.
os.environ.setdefault("IMAGEIO_FFMPEG_NO_PREVENT_SIGINT", "1")

_COLOURS = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv"
_MP4 = f"-g {FPS} -sc_threshold 0 -movflags +faststart {_COLOURS}"
"""A key frame every second keeps seeks quick."""
_COMPACT = "-preset veryfast -threads 1 -crf 23 -qcomp 0.8 -aq-strength 0.4 -psy 0 -trellis 1"
_COMPACT += " -weightp 0 -b_strategy 0"
"""x264's defaults would move bits from the robot's edges to the flat floor."""
_BITS_PER_PIXEL = 0.0325
"""The cap on the bit rate. With a buffer of 0.6 s, a 5 s pair of the default size stays under 700 KB."""
_BEST = "-preset medium -crf 12"
_GIF = f"-vf split[a][b];[a]trim=end_frame={FPS},palettegen[p];[b][p]paletteuse=dither=none -loop 0"
"""The palette comes from the first second, since ffmpeg holds every frame until it has one."""
_GIF_END = b"\0;"


def encode(
    frames: Iterator[Array], width: int, height: int, path: Path, *, best: bool = False, robot: str = ""
) -> None:
    """Write `Picture.data` frames at 50 fps. ffmpeg encodes one while the next is painted.

    The file appears whole or not at all. `best` lifts the cap on an MP4's size. Its comment names `robot`.
    """
    gif = path.suffix.lower() == ".gif"
    frames = chain([next(frames)], frames)  # A painter that cannot start fails before anything is written.
    with atomic_path(path.absolute()) as partial:
        partial.touch()  # Names the cause if the folder cannot be written, which ffmpeg would not.
        writer = imageio_ffmpeg.write_frames(
            str(partial),
            (width, height),
            pix_fmt_in="yuv420p",
            pix_fmt_out="pal8" if gif else "yuv420p",
            fps=FPS,
            quality=None,
            codec="gif" if gif else "libx264",
            macro_block_size=1,
            ffmpeg_log_level="quiet",
            input_params=_COLOURS.split(),
            output_params=[
                *(_GIF if gif else _h264(width * height, best)).split(),
                "-metadata",
                f"comment=Robot: {robot}",
            ],
        )
        with closing(writer):
            writer.send(None)
            for frame in frames:
                try:
                    writer.send(frame)
                except OSError as error:
                    raise _stopped(path) from error
        if not (partial.read_bytes().endswith(_GIF_END) if gif else is_whole(partial)):
            raise _stopped(path)


def _h264(pixels: int, best: bool) -> str:
    rate = max(pixels * FPS * _BITS_PER_PIXEL, 500_000)
    return f"{_MP4} {_BEST}" if best else f"{_MP4} {_COMPACT} -maxrate {rate:.0f} -bufsize {0.6 * rate:.0f}"


def _stopped(path: Path) -> HumanScoreError:
    return HumanScoreError(f"{path}: ffmpeg stopped early. Check that the disk has room, then try again.")
