"""Judge humanoid motion tracking as people do.

    model = humanscore.load_model("model.safetensors")
    model.score("rollout.npz").humanscore
    model.score_batch([{"qpos": qpos, "ref_qpos": ref_qpos, "fps": 50}, "another.npz"])

The names load on first use, so that importing this package costs nothing and needs no workspace.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rm.scoring import Score, Scorer, load_model
    from rollouts.files import ReadOptions
    from rollouts.utils.errors import HumanScoreError

__all__ = ["HumanScoreError", "ReadOptions", "Score", "Scorer", "load_model"]

_HOMES = {"HumanScoreError": "rollouts.utils.errors", "ReadOptions": "rollouts.files"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "rm.scoring")), name)


def __dir__() -> list[str]:
    return __all__
