"""Robots, their motions and rollouts, their metrics, and the simulator that makes them."""
