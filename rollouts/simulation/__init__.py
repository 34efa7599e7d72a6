"""The common evaluator: any tracker, on any reference motion, in one MuJoCo loop at 50 Hz."""

from rollouts.simulation.conditions import Conditions
from rollouts.simulation.episode import run_episode
from rollouts.simulation.policy import load_policy
from rollouts.simulation.reference import BodyMotion, Reference
from rollouts.simulation.tracker import Tracker

__all__ = ["BodyMotion", "Conditions", "Reference", "Tracker", "load_policy", "run_episode"]
