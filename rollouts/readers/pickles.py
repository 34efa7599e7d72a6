"""Pickles of NumPy data, read without calling anything that they name.

NumPy's own rebuilding functions trust their arguments, so inert stand-ins collect those arguments, and the
arrays are made here from plain bytes.
"""

import io
import math
import pickle
import pickletools
import re
from typing import Any

import numpy as np

from rollouts.readers.input_files import MAX_BYTES
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size

_MAX_STEPS = 12_000_000
_MAX_CONTAINERS = 10_000  # Tuples, sets and dicts; lists may be as many as the frames.
_MAX_SCALAR_BYTES = 4096
_PLAIN_DTYPE = re.compile(r"[biufSUO]\d{1,6}")


def load_pickle(content: bytes) -> Any:
    """The array, or the dict of arrays, numbers, text and lists, that `content` holds."""
    try:
        _check_steps(content)
        loaded = _Unpickler(io.BytesIO(content), encoding="latin1").load()
        if isinstance(loaded, dict):
            check_size(
                "unpacked, it",
                sum(len(v.data) for v in loaded.values() if isinstance(v, _Array)),
                MAX_BYTES,
                "bytes",
            )
            return {key: _built(value) for key, value in loaded.items()}
        return _built(loaded)
    except HumanScoreError:
        raise
    except Exception as error:  # The pickle module names no end to what damaged data can raise.
        raise HumanScoreError(
            f"a damaged or compressed pickle, or one from joblib or torch ({str(error)[:80]}). "
            "Copy it again, or save its arrays with numpy.savez."
        ) from error


def _check_steps(content: bytes) -> None:
    """Stop a pickle that would take unbounded memory or time.

    Unpickling reserves room for any memo index that is named, and walks tuples to hash them: tuples that
    share their parts double that walk with each level.
    """
    tuples: set[int] = set()
    made = stored = 0
    is_tuple = False
    for step, (code, argument, _) in enumerate(pickletools.genops(content)):
        name, index = code.name, argument if isinstance(argument, int) else stored
        made += name.startswith("TUPLE") or name.endswith(("SET", "DICT"))
        stores = name.endswith(("PUT", "MEMOIZE"))
        shares = name == "DUP" or (name.endswith("GET") and index in tuples)
        if step > _MAX_STEPS or made > _MAX_CONTAINERS or shares or (stores and index > step):
            raise HumanScoreError("this pickle is too intricate. Save its arrays with numpy.savez.")
        if stores and is_tuple:
            tuples.add(index)
        stored += stores
        is_tuple = name.startswith(("TUPLE", "POP")) or (is_tuple and (stores or name in ("FRAME", "PROTO")))


class _Dtype:
    def __init__(self, code: str, *_: Any) -> None:
        self.code = code
        self.byte_order: Any = "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.byte_order = state[1]

    def build(self) -> np.dtype[Any]:
        if not _PLAIN_DTYPE.fullmatch(self.code):
            raise HumanScoreError(f"holds an array of type {self.code[:20]!r}. Save plain numbers or text.")
        return np.dtype("O" if self.code[0] == "O" else self.code).newbyteorder(self.byte_order)


class _Array:
    def __init__(self, *_: Any) -> None:
        """The content follows as the state."""

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.shape, self.dtype, self.fortran, self.data = state[-4:]

    def build(self) -> Any:
        dtype = self.dtype.build()
        if dtype.hasobject:
            return np.fromiter(self.data, object, len(self.data)).reshape(self.shape)
        data = self.data.encode("latin1") if isinstance(self.data, str) else self.data
        values = np.frombuffer(data, dtype, math.prod(self.shape))
        return values.reshape(self.shape, order="F" if self.fortran else "C")


class _Buffer(_Array):
    def __init__(self, data: bytes, dtype: _Dtype, shape: Any, order: str, axes: Any = None) -> None:
        self.data, self.dtype, self.shape, self.fortran, self.axes = data, dtype, shape, order == "F", axes

    def build(self) -> Any:
        return super().build() if self.axes is None else super().build().transpose(self.axes)


def _scalar(dtype: _Dtype, data: bytes) -> Any:
    return _Buffer(data[:_MAX_SCALAR_BYTES], dtype, (), "C").build().item()


def _latin1(text: str = "", _: str = "latin1") -> str:
    """Protocol 2 spells bytes as text, which stays text until an array is built from it."""
    return text


def _built(value: Any) -> Any:
    return value.build() if isinstance(value, _Array) else value


_STAND_INS = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Array,
    ("numpy._core.multiarray", "_reconstruct"): _Array,
    ("numpy._core.multiarray", "scalar"): _scalar,
    ("numpy._core.numeric", "_frombuffer"): _Buffer,
    ("_codecs", "encode"): _latin1,
    ("__builtin__", "bytes"): _latin1,
    ("collections", "OrderedDict"): lambda: {},
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in: Any = _STAND_INS.get((module.replace("numpy.core", "numpy._core"), name))
        if stand_in is None:
            raise HumanScoreError(
                f"this pickle asks for {f'{module}.{name}'[:80]!r}, and only NumPy data is admitted, because "
                "anything else can run code. Save its arrays with numpy.savez."
            )
        # A new function each time, so that a pickle cannot set attributes on the stand-in itself.
        return lambda *arguments: stand_in(*arguments)
