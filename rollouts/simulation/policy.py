"""Running a policy from an ONNX file."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from rollouts.g1 import JOINTS
from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

Policy = Callable[[Array], Array]


def load_policy(path: Path | str | None, inputs: int, outputs: int = len(JOINTS)) -> Policy:
    """A function from one observation vector to one action vector. Each process loads a file once."""
    if path is None:
        raise HumanScoreError("This tracker needs its ONNX file: add --policy FILE.")
    status = Path(path).stat()
    return _load(Path(path), inputs, outputs, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _load(path: Path, inputs: int, outputs: int, _version: object) -> Policy:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # Episodes are what runs in parallel.
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise HumanScoreError(
            f"{path}: not an ONNX policy that can be loaded. Download or export it again. ({error})"
        ) from error
    taken, given = session.get_inputs(), session.get_outputs()[0]
    widths = [width for item in taken for width in item.shape[-1:]]
    if widths != [inputs] or given.shape[-1:] != [outputs]:
        raise HumanScoreError(
            f"{path}: this policy has inputs of width {widths} and an output of shape {given.shape}, but the "
            f"tracker needs {inputs} inputs and {outputs} outputs. Check that --policy goes with --tracker."
        )
    source, result = taken[0].name, [given.name]
    return lambda observation: session.run(result, {source: observation.astype(np.float32)[None]})[0][0]
