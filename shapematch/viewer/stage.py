"""The 3D part of the window: puts a Scene into Open3D, and turns the mouse into camera moves and clicks."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import open3d
from open3d.visualization import gui, rendering

from shapematch.geometry.measures import face_normals
from shapematch.render import Textured
from shapematch.viewer.camera import FIELD_OF_VIEW, Camera
from shapematch.viewer.furniture import BACKGROUND, furniture, label_corner
from shapematch.viewer.scene import Scene, Surface
from shapematch.viewer.session import Session

_SUN = (0.35, -0.25, -0.9)
_CLICK_SLACK = 4  # pixels that a click may wander before it is a drag


class Stage:
    def __init__(self, window: Any, session: Session, on_change: Callable[[], None]):
        self.session, self.scaling, self.on_change = session, window.scaling, on_change
        self.widget = gui.SceneWidget()
        self.widget.scene = self.world = rendering.Open3DScene(window.renderer)
        self.widget.enable_scene_caching(True)
        self.widget.set_on_mouse(self._on_mouse)
        # Tone mapping would make the shapes' colours disagree with the legend's.
        self.world.view.set_post_processing(False)
        self.world.view.set_ambient_occlusion(False)
        # Open3D takes the sRGB curve off the background and, with no tone mapping, never puts it back.
        self.world.set_background([*(1.055 * np.divide(BACKGROUND, 255) ** (1 / 2.4) - 0.055), 1])
        self.world.set_lighting(self.world.NO_SHADOWS, _SUN)
        self.world.scene.set_sun_light(_SUN, (1, 1, 1), 70_000)
        self.world.scene.enable_sun_light(True)
        self.world.view.set_shadowing(False)
        self.world.scene.set_indirect_light_intensity(15_000)
        self._surfaces: list[Surface | None] = [None, None]
        self._labels: list[Any] = []
        self._shown: tuple[Scene, Camera] | None = None
        self._press = self._last = (0, 0)
        self._dragged = self._held = False

    def refresh(self) -> bool:
        """Bring the widget up to date with the session. Returns whether anything changed."""
        scene, camera = self.session.scene, self.session.camera
        if scene is None or self._shown == (scene, camera):
            return False
        self._shown = scene, camera
        for side, surface in enumerate(scene.surfaces):
            if surface is not self._surfaces[side]:
                self._surfaces[side] = surface
                self._replace(f"shape {side}", *_geometry(surface, self.scaling))
            self.world.set_geometry_transform(f"shape {side}", camera.placement(side))
        self._show_marks(scene, camera)
        eye, (width, height) = camera.eye, camera.size
        self.world.camera.look_at((*camera.center, 0), eye, (0, 1, 0))
        near, far = 0.1 * eye[2], eye[2] + 4 * max(camera.room)
        self.world.camera.set_projection(FIELD_OF_VIEW, width / height, near, far, rendering.Camera.FovType.Vertical)
        self.widget.force_redraw()
        return True

    def _replace(self, name: str, geometry: Any, material: Any) -> None:
        self.world.remove_geometry(name)
        if geometry is not None:
            self.world.add_geometry(name, geometry, material, add_downsampled_copy_for_fast_rendering=False)

    def _show_marks(self, scene: Scene, camera: Camera) -> None:
        points, faces, colors = furniture(scene, camera, self.scaling)
        self._replace("marks", _mesh(points, faces, colors) if len(faces) else None, _material("defaultUnlit"))
        while self._labels:
            self.widget.remove_3d_label(self._labels.pop())
        for mark in scene.marks:
            if mark.label:
                beside = label_corner(mark, camera, self.scaling)
                self._labels.append(self.widget.add_3d_label(beside, mark.label))
                self._labels[-1].color = gui.Color(1, 1, 1)

    def resize(self, frame: Any) -> None:
        self.widget.frame = frame
        self.session.camera = replace(self.session.camera, size=(max(frame.width, 16), max(frame.height, 16)))

    def _on_mouse(self, event: Any) -> Any:
        session, kinds = self.session, gui.MouseEvent.Type
        x, y = event.x - self.widget.frame.x, event.y - self.widget.frame.y
        if event.type == kinds.WHEEL:
            session.camera = session.camera.zoomed((1.03 if event.wheel_is_trackpad else 1.2) ** -event.wheel_dy, x, y)
        elif event.type == kinds.BUTTON_DOWN:
            self._press = self._last = x, y
            self._held, self._dragged = True, not event.is_button_down(gui.MouseButton.LEFT)
        elif event.type == kinds.DRAG and self._held:
            self._dragged |= max(abs(x - self._press[0]), abs(y - self._press[1])) > _CLICK_SLACK * self.scaling
            if self._dragged:
                right, down, self._last = x - self._last[0], y - self._last[1], (x, y)
                turns = event.is_button_down(gui.MouseButton.LEFT) and not event.is_modifier_down(gui.KeyModifier.SHIFT)
                session.camera = (session.camera.turned if turns else session.camera.panned)(right, down)
        elif event.type == kinds.BUTTON_UP and self._held:
            self._held = False
            if not self._dragged:
                session.click(x, y)
        self.on_change()
        return gui.Widget.EventCallbackResult.CONSUMED


def _material(shader: str) -> Any:
    material = rendering.MaterialRecord()
    material.shader, material.base_roughness, material.base_reflectance = shader, 0.45, 0.5
    return material


def _geometry(surface: Surface, scaling: float) -> tuple[Any, Any]:
    points, faces, colors = surface.points, surface.faces, surface.colors
    if not len(faces):
        if isinstance(colors, Textured):
            column, row = (colors.uv * (1, -1) % 1 * (len(colors.image) - 1)).astype(int).T
            colors = colors.image[row, column] / 255
        cloud, material = open3d.t.geometry.PointCloud(_tensor(points)), _material("defaultUnlit")
        cloud.point["colors"] = _tensor(colors * (0.5 + 0.5 * np.abs(surface.normals @ _SUN))[:, None])
        material.point_size = float(scaling * np.clip(450 / np.sqrt(len(points)), 2, 7))
        return cloud, material
    # Open3D lights the back of a face by turning its normals round, so these must agree with each face's own winding.
    against = np.einsum("fcd,fd->fc", surface.normals[faces], face_normals(surface.points, faces)) < 0
    copies, corners = np.unique(2 * faces + against, return_inverse=True)
    vertex, flipped = np.divmod(copies, 2)
    material, plain = _material("defaultLit"), np.ones((len(vertex), 3))
    mesh = _mesh(points[vertex], corners.reshape(-1, 3), plain if isinstance(colors, Textured) else colors[vertex])
    normals = surface.normals[vertex] * (1 - 2 * flipped)[:, None]
    mesh.vertex.normals = _tensor(np.where(normals.any(axis=1, keepdims=True), normals, (0, 0, 1)))
    if isinstance(colors, Textured):
        mesh.vertex.texture_uvs = _tensor(colors.uv[vertex])
        material.albedo_img, material.sRGB_color = open3d.geometry.Image(colors.image.data), False
    return mesh, material


def _mesh(points: np.ndarray, faces: np.ndarray, colors: np.ndarray) -> Any:
    mesh: Any = open3d.t.geometry.TriangleMesh(_tensor(points), _tensor(faces, np.int64))
    mesh.vertex.colors = _tensor(colors)
    return mesh


def _tensor(values: np.ndarray, dtype: type = np.float32) -> Any:
    return open3d.core.Tensor.from_numpy(np.array(values, dtype, order="C"))
