"""HumanScore added to a Gymnasium environment's reward. It needs nothing of humanscore's installed.

humanscore export-model humanscore_reward     # then put that folder beside this file

env = HumanScoreReward(env, lambda env: (env.data.qpos, env.reference[env.frame]))
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import humanscore_reward
import numpy as np
import torch


class HumanScoreReward(gymnasium.Wrapper):
    """Adds `weight` times the score of the last second, from 0 to 1, and reports it as `info["humanscore"]`.

    `poses` gets the unwrapped environment and returns the robot's `qpos` and the reference's. Other keywords,
    such as `joint_names` and `fps`, are those of `RewardStream`.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        poses: Callable[[Any], tuple[np.ndarray, np.ndarray]],
        weight: float = 1.0,
        **options: Any,
    ) -> None:
        super().__init__(env)
        self.poses, self.weight = poses, weight
        self.stream = humanscore_reward.RewardStream(humanscore_reward.load(), 1, **options)

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(**arguments)
        self.stream.reset()
        self._record()
        return result

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._record()
        score = self.stream.reward().item()
        return (
            observation,
            float(reward) + self.weight * score,
            terminated,
            truncated,
            info | {"humanscore": score},
        )

    def _record(self) -> None:
        self.stream.step(*(torch.tensor(pose)[None] for pose in self.poses(self.env.unwrapped)))
