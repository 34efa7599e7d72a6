"""Robots: their descriptions, MuJoCo models, kinematics and rotations."""
