"""A reward for programs that cannot install this package: an ONNX file, or a folder that needs only torch."""

import json
import shutil
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor, nn

from rm.features.frames import FPS, WINDOW
from rm.reward import Reward
from rm.standalone import WEIGHTS
from rollouts.utils.errors import HumanScoreError

PORTABLE_FILES = (
    *("reward.py", "stream.py", "network.py", "fault_path.py", "guard.py", "threads.py"),
    *(
        f"features/{name}.py"
        for name in ("__init__", "alarms", "encoder", "fast", "finer", "frames", "kinematics", "tolls")
    ),
)
"""The files of this package that `standalone.py` imports. They need torch alone."""
_OPSET = 17


def write_folder(reward: Reward, folder: Path, notes: Sequence[str]) -> None:
    """Fill a new folder with the reward's own source files and its weights."""
    (folder / "features").mkdir(parents=True)
    for name in PORTABLE_FILES:
        shutil.copyfile(Path(__file__).parent / name, folder / name)
    shutil.copyfile(Path(__file__).with_name("standalone.py"), folder / "__init__.py")
    about = {
        "settings": asdict(reward.network.settings),
        "skeleton": reward.encoder.skeleton._asdict(),
        "signals": sorted(reward.encoder.signals),
        "version": reward.encoder.version,
        "scale": reward.scale._asdict(),
        "notes": list(notes),
    }
    tensors = {name: value.contiguous() for name, value in reward.network.state_dict().items()}
    (folder / WEIGHTS).write_bytes(save(tensors, {"reward": json.dumps(about)}))


def write_onnx(reward: Reward, path: Path, notes: Sequence[str]) -> None:
    """Trace the reward with free batch and frame counts. Its metadata names the robot and the joints."""
    import onnx

    widths = {"qpos": reward.encoder.width, "ref_qpos": reward.encoder.width}
    widths |= {"foot_force": 2} if reward.reads_forces else {}
    fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)  # ONNX has no fused Transformer layer.
    try:
        # The tracer warns of loops over tensors, which here run over the robot's parts and never over rows.
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                _Whole(reward).eval(),
                tuple(torch.ones(3, 2 * WINDOW + 7, width) for width in widths.values()),
                path,
                input_names=list(widths),
                output_names=["humanscore"],
                dynamic_axes={name: {0: "batch", 1: "frames"} for name in widths}
                | {"humanscore": {0: "batch"}},
                opset_version=_OPSET,
                dynamo=False,  # The newer exporter takes twenty times as long over this graph.
            )
    finally:
        torch.backends.mha.set_fastpath_enabled(fused)
    graph = onnx.load(path)
    about = {"robot": reward.robot, "joint_names": ",".join(reward.joints), "fps": str(FPS)}
    onnx.helper.set_model_props(graph, about | {"notes": " ".join(notes)})
    onnx.save(graph, path)
    _check(path, reward)


def _check(path: Path, reward: Reward) -> None:
    """Run the file on a robot that stands and sways. A tracer's mistake must not reach a trainer."""
    from onnxruntime import InferenceSession

    standing = torch.zeros(2, WINDOW + 33, reward.encoder.width)
    standing[..., 2], standing[..., 3] = 0.79 * reward.encoder.skeleton.scale, 1
    sway = 0.02 * torch.arange(WINDOW + 33)[:, None].div(9).sin() * (torch.arange(reward.encoder.width) > 6)
    inputs = {"qpos": standing + sway, "ref_qpos": standing + sway.roll(3, 0)}
    inputs |= {"foot_force": torch.full((2, WINDOW + 33, 2), 160.0)} if reward.reads_forces else {}
    (found,) = InferenceSession(path).run(None, {name: values.numpy() for name, values in inputs.items()})
    if not torch.allclose(torch.from_numpy(found), reward(**inputs), atol=0.1):
        raise HumanScoreError(f"torch {torch.__version__} traced this model wrongly. Export it as a folder.")


class _Whole(nn.Module):
    """The reward in one pass over rows of full length, as a graph has no loop over passes."""

    def __init__(self, reward: Reward) -> None:
        super().__init__()
        self.reward = reward

    def forward(self, *arrays: Tensor) -> Tensor:
        lengths = torch.full((arrays[0].shape[0],), arrays[0].shape[1])
        rewards, weights, broken = self.reward.windows(list(arrays), lengths, WINDOW)
        return self.reward.pooled(rewards, weights, broken, raw=False, caution=0)
