"""NPZ files, unpacked an array at a time and within the limits."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from rollouts.readers.input_files import MAX_BYTES, MAX_FRAMES, check_file
from rollouts.readers.pickles import load_pickle
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size


@contextmanager
def open_npz(path: Path) -> Iterator[Mapping[str, Any]]:
    """The file's arrays by name. One that is never asked for is never unpacked."""
    check_file(path)
    with path.open("rb") as file:
        with _damage("not an NPZ file, or one cut short"):
            archive = zipfile.ZipFile(file)
        yield _Arrays(archive)


@contextmanager
def _damage(cause: str) -> Iterator[None]:
    try:
        yield
    except HumanScoreError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's header parser each raise several kinds.
        raise HumanScoreError(
            f"{cause} ({str(error)[:80]}). Copy it again, or save it with numpy.savez."
        ) from error


class _Arrays(Mapping[str, Any]):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        self.loaded: dict[str, Any] = {}
        check_size(
            "unpacked, it", sum(member.file_size for member in self.members.values()), MAX_BYTES, "bytes"
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __contains__(self, name: object) -> bool:
        return name in self.members

    def __getitem__(self, name: str) -> Any:
        if name not in self.loaded:
            member = self.members[name]
            with _damage(f"the array {name!r} is damaged"):
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ValueError("its compression is not NumPy's")  # zipfile cannot bound the others.
                with self.archive.open(member) as file:
                    self.loaded[name] = _read_array(file, member.file_size)
        return self.loaded[name]


def _read_array(file: IO[bytes], size: int) -> Any:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(file)
    check_size("it", shape[0] if shape else 1, MAX_FRAMES, "frames")
    if dtype.hasobject:
        return load_pickle(file.read(size))
    if math.prod(shape) * dtype.itemsize != size - file.tell():
        raise ValueError(f"its size does not fit its shape, {shape}")
    return np.frombuffer(file.read(size), dtype).reshape(shape, order="F" if fortran else "C")
