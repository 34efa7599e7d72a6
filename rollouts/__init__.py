"""The G1, its motions and rollouts, their metrics, and the simulator that makes them."""
