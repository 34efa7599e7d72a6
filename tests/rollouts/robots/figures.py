"""A humanoid of capsules, whose parts are known because they were put there."""

from pathlib import Path

import numpy as np

from rollouts.robots.contact import footing
from rollouts.robots.mjcf import bare_model
from rollouts.rollout import Rollout

LEG = """
<body name="{s}thigh" pos="0 {y}.1 -.05">
  <joint name="{s}h1" axis="0 1 0"/><joint name="{s}h2" axis="{y}1 0 0"/><joint name="{s}h3" axis="0 0 1"/>
  <geom fromto="0 0 0 0 0 -.4"/>
  <body name="{s}shin" pos="0 0 -.42">
    <joint name="{s}k" axis="0 {y}1 0" pos="0 0 .02" ref="{y}10"/><geom fromto="0 0 0 0 0 -.33"/>
    <body name="{s}foot" pos="0 0 -.38" euler="0 0 90">
      <joint name="{s}a1" axis="1 0 0"/><joint name="{s}a2" axis="0 1 0"/>
      <geom type="box" size=".04 .08 .02" pos="0 -.03 -.03"/>
      <body name="{s}toe" pos="0 -.12 -.03">
        <joint name="{s}t" axis="1 0 0"/><geom type="box" size=".04 .02 .02" pos="0 -.02 0"/>
      </body>
    </body>
  </body>
</body>"""
ARM = """
<body name="{s}upper" pos="0 {y}.2 .4">
  <joint name="{s}s1" axis="0 1 0"/><joint name="{s}s2" axis="1 0 0"/><geom fromto="0 0 0 0 0 -.28"/>
  <body name="{s}fore" pos="0 0 -.3">
    <joint name="{s}e" axis="0 1 0"/><geom fromto="0 0 0 0 0 -.24"/>{hand}
  </body>
</body>"""
HAND = """
<body name="{s}palm" pos="0 0 -.26"><joint name="{s}w" axis="1 0 0"/><geom fromto="0 0 0 0 0 -.04"/>
  <body pos=".02 0 -.08"><joint name="{s}f1" type="slide" axis="1 0 0"/>
    <geom type="sphere" size=".01"/></body>
  <body pos="0 {y}.02 -.08"><joint name="{s}f2" type="slide" axis="0 1 0"/>
    <geom type="sphere" size=".01"/></body>
</body>"""
FIGURE = """
<mujoco model="Stick figure">
  <default><geom type="capsule" size=".04"/></default>
  <worldbody>
    <body name="crate" pos="1 0 .1"><freejoint/><geom type="box" size=".1 .1 .1"/></body>
    <body name="base" pos="0 0 .9"><freejoint/><geom fromto="0 -.1 0 0 .1 0"/>
      <body name="chest" pos="0 0 .1">{waist}<geom fromto="0 0 0 0 0 .4" size=".09"/>{arms}
        <body name="skull" pos="0 0 .5"><joint name="n" axis="0 0 1"/>
          <geom type="sphere" size=".1" pos="0 0 .1"/></body>
      </body>{legs}
    </body>
  </worldbody>
</mujoco>"""


def stick_figure(folder: Path, *, waist=True, hands=True) -> Path:
    """1.7 m tall beside a crate. Its right limbs, R..., come first, and have some axes reversed."""

    def pair(limb):
        return "".join(limb.format(s=side, y=sign) for side, sign in (("R", "-"), ("L", "")))

    arms = pair(ARM.replace("{hand}", HAND * hands))
    text = FIGURE.format(waist='<joint name="b" axis="0 0 1"/>' * waist, arms=arms, legs=pair(LEG))
    (path := folder / "stick.xml").write_text(text)
    return path


def waving(robot, tracker="steady", frames=60):
    """A rollout of any robot that stands and moves all but its legs."""
    rng = np.random.default_rng(0)
    reference = np.tile(np.r_[0, 0, 0, 1, 0, 0, 0, bare_model(robot).qpos0[7:]], (frames, 1))
    reference[:, 2] = -footing(reference, robot).height.min()
    upper = [7 + joint for joint in robot.group("left_arm", "right_arm", "head")]
    reference[:, upper] += 0.1 * np.sin(np.arange(frames)[:, None] / 10 + rng.random(len(upper)))
    qpos = reference.copy()
    qpos[:, 7:] += rng.normal(0, 0.002, qpos[:, 7:].shape)
    names = {"tracker": tracker, "family": "Daily", "motion": "wave"}
    return Rollout(qpos.astype(np.float32), reference.astype(np.float32), **names, robot=robot)
