"""Pickles of arrays, as NumPy, joblib and torch write them, read without calling anything that they name.

Their own rebuilding functions trust their arguments, and so does Python's unpickler. This module follows a
pickle's steps itself, and makes the arrays from plain bytes.
"""

import io
import math
import pickletools
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from operator import index
from typing import Any

import numpy as np

from rollouts.readers.input_files import MAX_BYTES
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.limits import check_size

_MAX_STEPS = 12_000_000
_MAX_SCALAR_BYTES = 4096
_PLAIN_DTYPE = re.compile(r"[biufSUO]\d{1,6}")
_LITERAL = re.compile(r".*(INT|LONG|FLOAT|STRING|UNICODE|BYTES|BYTEARRAY)\d?")
_LITERALS = {code.name for code in pickletools.opcodes if _LITERAL.fullmatch(code.name)}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TORCH_TYPES = {"Float": "f4", "Double": "f8", "Half": "f2", "Long": "i8", "Int": "i4", "Short": "i2"}
_TORCH_TYPES |= {"Char": "i1", "Byte": "u1", "Bool": "b1"}
_BFLOAT16 = object()


def load_pickle(content: bytes, storage: Callable[[str], bytes] | None = None) -> Any:
    """The arrays, numbers, text, lists and dicts in `content`. `storage` gives a tensor's bytes by key."""
    return _Loader(io.BytesIO(content), storage).load()


@dataclass
class _Unbuilt:
    """An object whose state comes later. `build` makes its `value` from that state."""

    build: Callable[[Any], Any]
    value: Any = None


class _Loader:
    def __init__(self, file: io.BytesIO, storage: Callable[[str], bytes] | None) -> None:
        self.file, self.storage = file, storage
        self.steps = self.unpacked = 0
        self.widened = cache(self.widen)
        self.stand_ins: dict[str, Any] = {
            "numpy.dtype": lambda code, *_: _Unbuilt(partial(_dtype, code)),
            "numpy.ndarray": None,
            "numpy._core.multiarray._reconstruct": lambda *_: _Unbuilt(lambda state: self.array(*state[-4:])),
            "numpy._core.multiarray.scalar": self.scalar,
            "numpy._core.numeric._frombuffer": self.buffer,
            "joblib.numpy_pickle.NumpyArrayWrapper": lambda: _Unbuilt(self.inline_array),
            "torch._utils._rebuild_tensor_v2": self.tensor,
            "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
            **{f"torch.{name}Storage": np.dtype(f"<{code}") for name, code in _TORCH_TYPES.items()},
            "torch.BFloat16Storage": _BFLOAT16,
            # Protocol 2 spells bytes as text, which stays text until an array is built from it.
            "_codecs.encode": lambda text, _: text,
            "__builtin__.bytes": lambda: "",
            "collections.OrderedDict": lambda: {},
        }

    def load(self) -> Any:
        stack: list[Any] = []
        below: list[list[Any]] = []  # The stacks under each open mark.
        memo: dict[Any, Any] = {}
        for code, argument, _ in pickletools.genops(self.file):
            self.steps += 1
            if self.steps > _MAX_STEPS:
                raise HumanScoreError("this pickle is too intricate. Save its arrays with numpy.savez.")
            name = code.name
            if name in _LITERALS:
                stack.append(argument)
            elif name == "MARK":
                below.append(stack)
                stack = []
            elif name.endswith(("PUT", "MEMOIZE")):
                memo[len(memo) if argument is None else argument & 0xFFFFFFFF] = stack[-1]
            elif name.endswith("GET"):
                known = memo[argument]
                stack.append(known.value if isinstance(known, _Unbuilt) else known)
            elif pickletools.markobject in code.stack_before:
                operands, stack = stack, below.pop()
                target = [stack.pop()] if code.stack_before[0] is not pickletools.markobject else []
                stack += self.step(name, argument, target + operands)
            else:
                stack += self.step(name, argument, [stack.pop() for _ in code.stack_before][::-1])
        return stack.pop()

    def step(self, name: str, argument: Any, operands: list[Any]) -> list[Any]:
        """What one step leaves on the stack in place of its operands."""
        match name:
            case "PROTO" | "FRAME" | "POP" | "POP_MARK":
                return []
            case "STOP":
                return operands
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                return [tuple(operands)]
            case "EMPTY_LIST" | "LIST" | "EMPTY_SET" | "FROZENSET":
                return [operands]
            case "APPEND" | "APPENDS" | "ADDITEMS":
                list.extend(operands[0], operands[1:])
                return operands[:1]
            case "EMPTY_DICT" | "DICT":
                return [_entries(operands)]
            case "SETITEM" | "SETITEMS":
                dict.update(operands[0], _entries(operands[1:]))
                return operands[:1]
            case "GLOBAL" | "STACK_GLOBAL":
                return [self.stand_in(".".join(operands or argument.split(" ")))]
            case "REDUCE" | "NEWOBJ":
                return [operands[0](*operands[1][:8])]
            case "BUILD" if isinstance(operands[0], _Unbuilt):
                operands[0].value = operands[0].build(operands[1])
                return [operands[0].value]
            case "BUILD":
                return operands[:1]
            case "BINPERSID" if self.storage:
                _, dtype, key, *_ = operands[0]
                data = self.storage(key)
                return [self.widened(data) if dtype is _BFLOAT16 else np.frombuffer(data, _checked(dtype))]
            case _ if name in _CONSTANTS:
                return [_CONSTANTS[name]]
        raise ValueError(f"it has the step {name}")

    def stand_in(self, name: str) -> Any:
        if (key := name.replace("numpy.core", "numpy._core")) not in self.stand_ins:
            raise HumanScoreError(
                f"this pickle asks for {name[:80]!r}, and only NumPy data is admitted, because "
                "anything else can run code. Save arrays with numpy.savez, or tensors with torch.save."
            )
        return self.stand_ins[key]

    def reserve(self, shape: Any, dtype: Any) -> int:
        """Count an array against the limit, and return its size in bytes."""
        size = math.prod(map(index, shape[:64])) * _checked(dtype).itemsize
        self.unpacked += math.prod(max(index(n), 1) for n in shape[:64]) * dtype.itemsize
        check_size("unpacked, it", self.unpacked, MAX_BYTES, "bytes")
        return size

    def array(self, shape: Any, dtype: Any, fortran: bool, data: Any) -> Any:
        size = self.reserve(shape, dtype)
        if dtype.hasobject:
            return np.fromiter(data, object, max(size, 0) // dtype.itemsize).reshape(shape)
        content = data[:size].encode("latin1") if isinstance(data, str) else data
        return np.ndarray(shape, dtype, memoryview(content), order="F" if fortran else "C")

    def buffer(self, data: Any, dtype: Any, shape: Any, order: str, axes: Any = None) -> Any:
        values = self.array(shape, dtype, order == "F", data)
        return values if axes is None else values.transpose(axes)

    def scalar(self, dtype: Any, data: Any) -> Any:
        return self.array((), dtype, False, data[:_MAX_SCALAR_BYTES]).item()

    def inline_array(self, state: dict[str, Any]) -> Any:
        """Joblib writes an array's bytes straight after its description, with some padding between."""
        shape, dtype = state["shape"], _checked(state["dtype"])
        if dtype.hasobject:
            return self.load()
        if state.get("numpy_array_alignment_bytes"):
            self.file.read(self.file.read(1)[0])
        size = math.prod(map(index, shape[:64])) * dtype.itemsize
        return self.array(shape, dtype, state["order"] == "F", self.file.read(size))

    def widen(self, bfloat16: bytes) -> Any:
        """NumPy lacks this type, which is the upper half of a float32."""
        self.reserve((len(bfloat16) // 2,), np.dtype("f4"))
        return (np.frombuffer(bfloat16, "<u2").astype("u4") << 16).view("f4")

    def tensor(self, storage: Any, offset: int, shape: Any, strides: Any, *_: Any) -> Any:
        self.reserve(shape, storage.dtype)
        if storage.dtype.hasobject or not storage.size:
            return np.zeros(0)
        item = storage.itemsize
        steps = [index(stride) * item for stride in strides[:64]]
        reach = index(offset) * item + sum(
            (index(n) - 1) * step for n, step in zip(shape, steps, strict=True)
        )
        if min([offset, *steps]) < 0 or reach >= storage.nbytes:
            raise ValueError("a tensor reaches outside its storage")
        return np.ndarray(shape, storage.dtype, storage, offset * item, steps)


def _dtype(code: str, state: tuple[Any, ...]) -> np.dtype[Any]:
    if not _PLAIN_DTYPE.fullmatch(code):
        raise HumanScoreError(f"holds an array of type {code[:20]!r}. Save plain numbers or text.")
    return np.dtype("O" if code[0] == "O" else code).newbyteorder(state[1])


def _checked(dtype: Any) -> np.dtype[Any]:
    if not isinstance(dtype, np.dtype):
        raise ValueError("an array has no type")
    return dtype


def _entries(items: list[Any]) -> dict[str, Any]:
    """Keys become text, because hashing what a file nests or chooses can take without end."""
    keys = (str(key) if isinstance(key, str | int | float) else "" for key in items[::2])
    return dict(zip(keys, items[1::2], strict=True))
