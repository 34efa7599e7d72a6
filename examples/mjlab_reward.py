"""HumanScore as a reward term of mjlab's tracking task. It needs nothing of humanscore's installed.

    humanscore export-model humanscore_reward     # then put that folder beside this file
    python mjlab_reward.py MOTION.npz             # a short run on the CPU, with no policy

To train with it, add the term to your task's `rewards`, as `main` does.
"""

import sys

import humanscore_reward
import torch
from mjlab.envs import ManagerBasedRlEnv
from mjlab.managers import RewardTermCfg
from mjlab.tasks.tracking.config.g1.env_cfgs import unitree_g1_flat_tracking_env_cfg


class HumanScore:
    """From 0 to 1, for each environment's last second. It is renewed `every` few steps, and held between."""

    def __init__(self, cfg: RewardTermCfg, env: ManagerBasedRlEnv) -> None:
        self.motion = env.command_manager.get_term(cfg.params["command_name"])
        self.stream = humanscore_reward.RewardStream(
            humanscore_reward.load(env.device),
            env.num_envs,
            joint_names=self.motion.robot.joint_names,
            origins=env.scene.env_origins,
            fps=round(1 / env.step_dt),
        )
        self.frames, self.held = self.motion.time_steps.clone(), torch.zeros(env.num_envs, device=env.device)

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> None:
        self.stream.reset(env_ids)
        self.held[slice(None) if env_ids is None else env_ids] = 0

    def __call__(self, env: ManagerBasedRlEnv, command_name: str, every: int = 1) -> torch.Tensor:
        motion, robot = self.motion, self.motion.robot.data
        qpos = torch.cat([robot.root_link_pos_w, robot.root_link_quat_w, robot.joint_pos], dim=1)
        # The command's first body is the root.
        ref_qpos = torch.cat([motion.body_pos_w[:, 0], motion.body_quat_w[:, 0], motion.joint_pos], dim=1)
        # When its motion ends, mjlab moves a robot to another frame without a reset.
        self.stream.step(qpos, ref_qpos, reset=motion.time_steps != self.frames + 1)
        self.frames.copy_(motion.time_steps)
        if env.common_step_counter % every == 0:
            self.held.copy_(self.stream.reward())
        return self.held


def main(motion_file: str, steps: int = 30) -> None:
    cfg = unitree_g1_flat_tracking_env_cfg()
    cfg.scene.num_envs, cfg.seed, cfg.commands["motion"].motion_file = 4, 0, motion_file
    cfg.rewards["humanscore"] = RewardTermCfg(func=HumanScore, weight=1.0, params={"command_name": "motion"})
    env = ManagerBasedRlEnv(cfg, device="cpu")
    env.reset()
    for _ in range(steps):
        env.step(torch.zeros(env.action_space.shape))
        print("HumanScore", *env.reward_manager.get_term_cfg("humanscore").func.held.tolist())


if __name__ == "__main__":
    main(sys.argv[1])
