"""Files of named arrays, read within the limits: NPZ, NPY, pickles, joblib's and torch's."""

import io
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from rollouts.readers.input_files import MAX_BYTES, MAX_FRAMES, check_file
from rollouts.readers.pickles import load_pickle
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size

ARRAY_SUFFIXES = (".npz", ".pkl", ".pickle", ".npy", ".pt")
BARE = "poses"
"""The name given to an array that a file holds alone."""
_MAX_HEADER = 10_000


def load_fields(path: Path) -> Mapping[str, Any]:
    """The file's content by name. In an NPZ file, an array that is never asked for is never unpacked."""
    size, suffix = check_file(path), path.suffix.lower()
    if suffix not in ARRAY_SUFFIXES[1:]:
        with _damage("not an NPZ file, or one cut short"):
            return Npz(_archive(path))
    with path.open("rb") as file, _damage(f"a damaged {suffix} file, or one of another kind"):
        if suffix == ".npy":
            content = _read_array(file, size)
        else:
            content = _load_torch(file) if suffix == ".pt" else load_pickle(_unpacked(file.read()))
    if isinstance(content, np.ndarray) and content.dtype.hasobject and content.size == 1:
        content = content.item()  # numpy.save wraps a dict so.
    return content if isinstance(content, dict) else {BARE: content}


def shape_of(fields: Mapping[str, Any], name: str) -> tuple[int, ...]:
    """The shape of an array or tensor, without unpacking it. Anything else has none."""
    if isinstance(fields, Npz):
        return fields.shape(name) if name in fields else ()
    return tuple(getattr(fields.get(name), "shape", ()))


class Npz(Mapping[str, Any]):
    """Only the array that was asked for last is held."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        self._held: dict[str, Any] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __getitem__(self, name: str) -> Any:
        if name not in self._held:
            member = self._members[name]
            self._held = {}
            with _damage(f"the array {name!r} is damaged"), self._archive.open(member) as file:
                self._held = {name: _read_array(file, member.file_size)}
        return self._held[name]

    def shape(self, name: str) -> tuple[int, ...]:
        with _damage(f"the array {name!r} is damaged"), self._archive.open(self._members[name]) as file:
            return _read_header(file)[0]


@contextmanager
def _damage(cause: str) -> Iterator[None]:
    try:
        yield
    except (HumanScoreError, PermissionError):
        raise
    except Exception as error:  # zipfile, zlib, pickles and NumPy's header parser each raise several kinds.
        raise HumanScoreError(
            f"{cause} ({str(error)[:80]}). Copy it again, or save it with numpy.savez."
        ) from error


def _archive(file: Path | IO[bytes]) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(file)
    members = archive.infolist()
    check_size("unpacked, it", sum(member.file_size for member in members), MAX_BYTES, "bytes")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise ValueError("its compression is not NumPy's")  # zipfile cannot bound the others.
    return archive


def _unpacked(content: bytes) -> bytes:
    """A pickle, which joblib may have compressed with zlib or gzip."""
    if content.startswith((b"x", b"\x1f\x8b")):
        content = zlib.decompressobj(wbits=47).decompress(content, MAX_BYTES + 1)
        check_size("unpacked, it", len(content), MAX_BYTES, "bytes")
    return content


def _load_torch(file: IO[bytes]) -> Any:
    archive = _archive(file)
    members = {name.partition("/")[2]: name for name in archive.namelist()}
    if "constants.pkl" in members:
        raise HumanScoreError("this is a TorchScript program, such as a policy. It holds no motion.")
    if "byteorder" in members and archive.read(members["byteorder"]) != b"little":
        raise ValueError("its tensors are big-endian")
    storage = cache(lambda key: archive.read(members[key]))
    return load_pickle(archive.read(members["data.pkl"]), lambda key: storage("data/" + key))


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any], int]:
    """An array's shape, whether it is in Fortran's order, its type, and the bytes that said so."""
    head = file.read(10)
    head += file.read(2 * (head[6] > 1))
    return _parse_header(head + file.read(min(int.from_bytes(head[8:], "little"), _MAX_HEADER)))


@lru_cache(maxsize=4096)  # Parsing takes longer than reading a short array.
def _parse_header(head: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any], int]:
    file = io.BytesIO(head)
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    return *read(file), len(head)


def _read_array(file: IO[bytes], size: int) -> Any:
    shape, fortran, dtype, before = _read_header(file)
    check_size("it", shape[0] if shape else 1, MAX_FRAMES, "frames")
    if dtype.hasobject:
        return load_pickle(file.read(size))
    if math.prod(shape) * dtype.itemsize != size - before:
        raise ValueError(f"its size does not fit its shape, {shape}")
    return np.frombuffer(file.read(size), dtype).reshape(shape, order="F" if fortran else "C")
