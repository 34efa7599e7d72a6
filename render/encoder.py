"""Frames to a file that every browser plays."""

import os
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

import imageio_ffmpeg

from render.mp4 import is_whole
from rollouts.atomic import atomic_path
from rollouts.errors import HumanScoreError
from rollouts.g1 import FPS
from rollouts.geometry import Array

# Otherwise imageio starts ffmpeg with a hook after `fork`, which can hang a process that has threads.
os.environ.setdefault("IMAGEIO_FFMPEG_NO_PREVENT_SIGINT", "1")

_COLOURS = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv"
_H264 = f"-preset veryfast -crf 25 -g {FPS} -threads 1 -movflags +faststart {_COLOURS}"
_GIF = "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none -loop 0"
_FORMATS = {".mp4": ("libx264", "yuv420p", _H264), ".gif": ("gif", "pal8", _GIF)}


def check_format(path: Path) -> None:
    """Refuse a name that is not that of a video file which can be written."""
    if path.suffix.lower() not in _FORMATS or path.is_dir():
        raise HumanScoreError(f"{path}: name a file that ends in {' or '.join(_FORMATS)}.")


def encode(frames: Iterable[Array], width: int, height: int, path: Path) -> None:
    """Write `Picture.data` frames at 50 fps. ffmpeg encodes one while the next is painted.

    The file appears whole or not at all.
    """
    check_format(path)
    codec, pixels, settings = _FORMATS[path.suffix.lower()]
    with atomic_path(path.absolute()) as partial:
        partial.touch()  # Names the cause if the folder cannot be written, which ffmpeg would not.
        writer = imageio_ffmpeg.write_frames(
            str(partial),
            (width, height),
            pix_fmt_in="yuv420p",
            pix_fmt_out=pixels,
            fps=FPS,
            quality=None,
            codec=codec,
            macro_block_size=1,
            ffmpeg_log_level="quiet",
            input_params=_COLOURS.split(),
            output_params=settings.split(),
        )
        with closing(writer):
            writer.send(None)
            for frame in frames:
                with suppress(OSError, StopIteration):
                    writer.send(frame)
                    continue
                raise _stopped(path)
        if not (is_whole(partial) if codec == "libx264" else partial.read_bytes().endswith(b"\0;")):
            raise _stopped(path)


def _stopped(path: Path) -> HumanScoreError:
    return HumanScoreError(f"{path}: ffmpeg stopped early. Check that the disk has room, then try again.")
