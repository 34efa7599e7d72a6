"""Telling a whole MP4 file from a missing or truncated one, without decoding it."""

import os
import struct
from pathlib import Path

_BOX = struct.Struct(">I4s")
_LAYOUT = (b"ftyp", b"moov", b"free", b"mdat")


def is_whole(path: Path) -> bool:
    """Whether the file has the boxes that the encoder writes, index first, and ends where they say."""
    try:
        with path.open("rb", buffering=0) as file:
            end = 0
            for expected in _LAYOUT:
                file.seek(end)
                size, name = _BOX.unpack(file.read(_BOX.size))
                if name != expected:
                    return False
                end += size
            return end == os.fstat(file.fileno()).st_size
    except (FileNotFoundError, struct.error):
        return False
