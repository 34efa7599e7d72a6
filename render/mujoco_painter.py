"""The same shot with the full meshes, drawn by `mujoco.Renderer` over the same floor and shadow."""

import mujoco
import numpy as np

from render.camera import AZIMUTH, ELEVATION, FIELD_OF_VIEW, FORWARD
from render.look import Look
from render.opengl import choose_backend
from render.painter import GHOST_INK, KEY_LIGHT, ROBOT_INK, Painter
from render.raster import NEAR
from render.shot import Take
from render.simplify import geom_greys, visible_geoms
from rollouts.robots.mjcf import compile_robot, robot_spec
from rollouts.robots.rotations import Array

_KEY = (0, 0, 1, 1)
"""All but the grey robot is pure blue, so a pixel's blue less its red says how much of it is not robot."""


class MujocoPainter(Painter):
    """A `Painter` whose robot and ghost come from OpenGL."""

    def __init__(self, look: Look) -> None:
        super().__init__(look)
        choose_backend()
        self._model = _keyed_model(look)
        self._data = mujoco.MjData(self._model)
        self._renderer = mujoco.Renderer(self._model, look.height, look.width)
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self._camera = mujoco.MjvCamera()
        self._camera.azimuth, self._camera.elevation = np.degrees([AZIMUTH + np.pi, -ELEVATION])
        self._camera.distance = 1

    def close(self) -> None:
        """Release the OpenGL context."""
        self._renderer.close()

    def paint_ghost(self, take: Take, frame: int) -> None:
        """Add the reference."""
        self._paint_pose(take.ghost.qpos[frame], take.eye[frame], GHOST_INK)

    def paint_robot(self, take: Take, frame: int) -> None:
        """Add the robot."""
        self._paint_pose(take.robot.qpos[frame], take.eye[frame], ROBOT_INK)

    def _paint_pose(self, qpos: Array, eye: Array, colour: Array) -> None:
        eye = eye * self.look.robot.scale
        below = eye * [1, 1, 0]  # OpenGL's single precision is best near the origin.
        self._data.qpos[:] = qpos
        self._data.qpos[:3] -= below
        self._camera.lookat[:] = eye - below + FORWARD
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        self._renderer.update_scene(self._data, self._camera)
        image = self._renderer.render().astype(np.float32)
        cover = np.clip(1 - (image[..., 2] - image[..., 0]) / 255, 0, 1)
        self.pane.overlay(cover, np.minimum(image[..., 0] / np.maximum(cover, 1e-3), 255), colour)


def _keyed_model(look: Look) -> mujoco.MjModel:
    """The grey robot in the default painter's light, with a blue sky and a blue floor to sink into."""
    spec = robot_spec(look.robot)
    for element in [
        *spec.lights,
        *(t for t in spec.textures if t.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX),
    ]:
        spec.delete(element)
    sky = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_FLAT, "rgb1": _KEY[:3], "rgb2": _KEY[:3]}
    spec.add_texture(name="key", type=mujoco.mjtTexture.mjTEXTURE_SKYBOX, width=2, height=12, **sky)
    spec.add_material(name="key", rgba=_KEY, emission=1, specular=0)
    spec.worldbody.add_geom(name="key", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(20, 20, 20), material="key")
    light = {"dir": -KEY_LIGHT, "diffuse": [0.46] * 3, "specular": [0.2] * 3}
    spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, **light)
    model = compile_robot(spec)
    shown = visible_geoms(model, look.robot)
    model.geom_rgba[shown, :3], model.geom_rgba[shown, 3] = geom_greys(model, look.robot)[shown, None], 1
    model.geom_matid[shown] = -1
    model.geom_group[:] = model.site_group[:] = mujoco.mjNGROUP - 1
    model.geom_group[[*shown, model.geom("key").id]] = 0
    model.vis.headlight.ambient, model.vis.headlight.diffuse, model.vis.headlight.specular = (
        [level] * 3 for level in (0.36, 0.3, 0)
    )
    model.vis.global_.offwidth, model.vis.global_.offheight = look.width, look.height
    model.vis.global_.fovy = FIELD_OF_VIEW
    model.vis.map.znear, model.vis.map.zfar = np.array([NEAR, 100]) * look.robot.scale / model.stat.extent
    model.vis.rgba.haze = _KEY
    return model
