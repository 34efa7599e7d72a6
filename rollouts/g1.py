"""Facts about the Unitree G1 and the common evaluator. Importing this loads no model."""

FPS = 50
FULL_FPS, SLOWEST_FPS = 49.5, 29
"""A rollout recorded at less than the first hides jitter. At less than the second it hides too much."""
WINDOW = 250
SPARE_FRAMES = 2
"""Loggers differ by this many frames on where a motion starts and ends."""
FAMILIES = ("Daily", "HighlyDynamic", "Interaction", "Ground")

SIDES = ("left", "right")
_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll", "wrist_pitch", "wrist_yaw")


def _both_sides(*parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for side in SIDES for part in parts)


def _opposites(names: tuple[str, ...]) -> list[int]:
    swap = {"left": "right", "right": "left"}
    return [names.index("_".join(swap.get(word, word) for word in name.split("_"))) for name in names]


JOINTS = (*_both_sides(*_LEG), "waist_yaw", "waist_roll", "waist_pitch", *_both_sides(*_ARM))
"""In MuJoCo's order. In the model each name ends in `_joint`."""

KEYPOINTS = (
    "pelvis",
    *_both_sides("hip_roll_link", "knee_link", "ankle_roll_link"),
    "torso_link",
    *_both_sides("shoulder_roll_link", "elbow_link", "wrist_yaw_link"),
)
FOOT_SITES = ("left_foot", "right_foot")
CONTACT_HEIGHT = 0.05
"""A foot site below this height, in metres, counts as on the floor."""

OPPOSITE_JOINT = _opposites(JOINTS)
OPPOSITE_KEYPOINT = _opposites(KEYPOINTS)
MIRROR_SIGN = [-1.0 if name.endswith(("roll", "yaw")) else 1.0 for name in JOINTS]
"""A mirrored pose has the joint angles `angles[OPPOSITE_JOINT] * MIRROR_SIGN`."""
