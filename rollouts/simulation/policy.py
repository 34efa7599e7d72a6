"""Running a policy from an ONNX or TorchScript file."""

import math
import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from rollouts.robots.rotations import Array
from rollouts.utils.errors import HumanScoreError

Policy = Callable[[Array], Array]

TORCHSCRIPT = (".pt", ".pth", ".jit")
_FITTING = "Check that --policy goes with --tracker."


class OnnxNetwork:
    """An ONNX file. It takes one observation and perhaps a `time_step`, which picks an embedded frame."""

    def __init__(self, path: Path) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # Episodes are what runs in parallel.
        try:
            self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise HumanScoreError(
                f"{path}: not an ONNX policy that can be loaded. Download or export it again. ({error})"
            ) from error
        self.path, self._pruned = path, onnxruntime.RunOptions()
        self._pruned.only_execute_path_to_fetches = True  # Reading a frame need not run the policy.
        self.metadata: dict[str, str] = self.session.get_modelmeta().custom_metadata_map
        inputs = {item.name: item.shape for item in self.session.get_inputs()}
        self.outputs = [item.name for item in self.session.get_outputs()]
        self._clock = {"time_step": np.zeros((1, 1), np.float32)} if inputs.pop("time_step", None) else {}
        self.has_motion = bool(self._clock)
        if len(inputs) != 1:
            raise HumanScoreError(
                f"{path}: this policy has the inputs {', '.join(inputs)}, and only one observation can be "
                "given. Run it from a tracker class of your own: docs/trackers.md shows how."
            )
        ((self._input, shape),) = inputs.items()
        self.width: int | None = shape[-1] if shape and isinstance(shape[-1], int) else None

    def policy(self, output: str | None = None) -> Policy:
        """From an observation to the output of this name; by default `actions`, or else the first."""
        result = [output or ("actions" if "actions" in self.outputs else self.outputs[0])]
        if result[0] not in self.outputs:
            raise HumanScoreError(f"{self.path}: this policy has no output {output!r}. {_FITTING}")
        run, source, clock = self.session.run, self._input, self._clock
        return lambda observation: run(result, {source: observation.astype(np.float32)[None], **clock})[0][0]

    def embedded_frame(self, frame: int, outputs: list[str]) -> list[Array]:
        """These outputs at one frame of the embedded motion."""
        feed = {self._input: np.zeros((1, self.width or 1), np.float32)}
        return self.session.run(
            outputs, feed | {"time_step": np.full((1, 1), frame, np.float32)}, self._pruned
        )


class ScriptNetwork:
    """A TorchScript file, from one tensor to one tensor. Such a file is code."""

    width, has_motion = None, False

    def __init__(self, path: Path) -> None:
        import torch

        try:
            with warnings.catch_warnings(action="ignore"):  # torch calls the format deprecated.
                self.module = torch.jit.load(path, map_location="cpu").eval()
        except (RuntimeError, ValueError) as error:
            raise HumanScoreError(
                f"{path}: not a TorchScript policy. If it is a trainer's checkpoint, export it to ONNX or "
                "TorchScript first."
            ) from error
        for parameter in self.module.parameters():
            parameter.requires_grad_(False)
        self.metadata: dict[str, str] = {}

    def policy(self, _output: str | None = None) -> Policy:
        """From an observation to the action."""
        import torch

        torch.set_num_threads(1)
        forward, tensor = self.module.forward, torch.from_numpy
        return lambda observation: forward(tensor(observation.astype(np.float32)[None])).numpy(force=True)[0]


def load_network(path: Path) -> OnnxNetwork | ScriptNetwork:
    """The network in a file. Each process loads a file once."""
    files = filter(Path.exists, (path, path.with_name(f"{path.name}.data")))
    return _load(path, tuple((file.stat().st_mtime_ns, file.stat().st_size) for file in files))


@lru_cache(maxsize=4)
def _load(path: Path, version: tuple[Any, ...]) -> OnnxNetwork | ScriptNetwork:
    if not version:
        raise HumanScoreError(f"{path}: no such file. docs/policies.md lists the files of each tracker.")
    return ScriptNetwork(path) if path.suffix.lower() in TORCHSCRIPT else OnnxNetwork(path)


def load_policy(
    path: Path | str | None,
    inputs: int,
    outputs: int | None = None,
    *,
    output: str | None = None,
    advice: str = _FITTING,
) -> Policy:
    """A function from `inputs` observations to one action vector, for an ONNX or TorchScript file.

    A file that takes another width, or does not give `outputs` values, is refused with `advice`.
    """
    if path is None:
        raise HumanScoreError("This tracker needs its weights: add --policy FILE.")
    network = load_network(Path(path))
    if network.width not in (None, inputs):
        raise HumanScoreError(
            f"{path}: this policy takes {network.width} inputs, but the tracker needs {inputs} inputs. "
            f"{advice}"
        )
    policy = network.policy(output)
    try:
        shape = policy(np.zeros(inputs)).shape
    except Exception as error:  # Neither library has a narrower base.
        cause = str(error).strip().splitlines()[-1]
        raise HumanScoreError(
            f"{path}: this policy does not run on {inputs} inputs ({cause}). {advice}"
        ) from error
    if outputs is not None and shape != (outputs,):
        raise HumanScoreError(
            f"{path}: this policy gives {math.prod(shape)} outputs, but the tracker needs {outputs}. {advice}"
        )
    return policy
