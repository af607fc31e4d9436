"""One half of the 3D view: puts a side of the Scene into Open3D, and hands its mouse events to the Mouse."""

from collections.abc import Callable
from typing import Any

import numpy as np
import open3d
from open3d.visualization import gui, rendering

from shapematch.geometry.measures import face_normals
from shapematch.render import Textured
from shapematch.render.colors import sample_colors
from shapematch.viewer.camera import FIELD_OF_VIEW, NEAR, Camera
from shapematch.viewer.layers import Layer
from shapematch.viewer.mouse import Mouse
from shapematch.viewer.overlay_mesh import build_overlay_mesh
from shapematch.viewer.overlays import Overlay
from shapematch.viewer.scene import BACKGROUND, Scene

_SUN = (0.35, -0.25, -0.9)
_FAR = 200.0
# Open3D takes the sRGB curve off textures and the background and, with no tone mapping, never puts it back.
_ENCODED = np.maximum(1.055 * np.linspace(0, 1, 256) ** (1 / 2.4) - 0.055, 0)
_LAYER_LIFT, _WIRE_LIFT = 0.004, 0.0015  # staged units towards the eye, against z-fighting


class Viewport:
    """Its eye stays at the origin and the shape moves, so that the light always comes from the same side."""

    def __init__(self, window: Any, side: int, mouse: Mouse, on_change: Callable[[], None]):
        self.side, self.mouse, self.scaling, self.on_change = side, mouse, window.scaling, on_change
        self.widget = gui.SceneWidget()
        self.widget.scene = self.world = rendering.Open3DScene(window.renderer)
        self.widget.enable_scene_caching(True)
        self.widget.set_on_mouse(self._on_mouse)
        self.widget.set_on_key(lambda _: gui.Widget.EventCallbackResult.CONSUMED)  # or they would move Open3D's camera
        # Tone mapping would make the shapes' colours disagree with the legend's.
        self.world.view.set_post_processing(False)
        self.world.view.set_ambient_occlusion(False)
        self.world.set_background([*_ENCODED[list(BACKGROUND)], 1])
        self.world.set_lighting(self.world.NO_SHADOWS, _SUN)
        self.world.scene.set_sun_light(_SUN, (1, 1, 1), 70_000)
        self.world.scene.enable_sun_light(True)
        self.world.view.set_shadowing(False)
        self.world.scene.set_indirect_light_intensity(15_000)
        self._uploaded: dict[str, Layer] = {}

    def draw(self, scene: Scene, camera: Camera, overlay: Overlay) -> None:
        layers, wanted = scene.layers[self.side], {}
        for order, layer in enumerate(layers):
            wanted[f"surface {order}"] = layer, order * _LAYER_LIFT
            if len(layer.faces) and (layer.wired or (scene.look.wireframe and layer is layers[-1])):
                wanted[f"wire {order}"] = layer, order * _LAYER_LIFT + _WIRE_LIFT
        for name in self._uploaded.keys() - wanted.keys():
            self.world.remove_geometry(name)
            del self._uploaded[name]
        for name, (layer, lift) in wanted.items():
            if self._uploaded.get(name) is not layer:
                self._uploaded[name] = layer
                self._replace(name, *(_build_wire if name.startswith("wire") else _build_surface)(layer, self.scaling))
            nearer = 1 - lift * camera.unit / camera.focal_length  # scaling about the eye moves no pixel
            self.world.set_geometry_transform(name, np.diag([nearer, nearer, nearer, 1]) @ camera.matrix)

        self._replace("overlay", _mesh(*build_overlay_mesh(overlay, camera, self.scaling)), _material("defaultUnlit"))
        self.world.camera.look_at((0, 0, -1), (0, 0, 0), (0, 1, 0))
        aspect = camera.size[0] / camera.size[1]
        self.world.camera.set_projection(FIELD_OF_VIEW, aspect, NEAR, _FAR, rendering.Camera.FovType.Vertical)
        self.widget.force_redraw()

    def _replace(self, name: str, geometry: Any, material: Any) -> None:
        self.world.remove_geometry(name)
        self.world.add_geometry(name, geometry, material, add_downsampled_copy_for_fast_rendering=False)

    def _on_mouse(self, event: Any) -> Any:
        kinds, place = gui.MouseEvent.Type, (self.side, event.x - self.widget.frame.x, event.y - self.widget.frame.y)
        if event.type == kinds.WHEEL:
            self.mouse.wheel(*place, (1.03 if event.wheel_is_trackpad else 1.2) ** event.wheel_dy)
        elif event.type == kinds.BUTTON_DOWN:
            pans = not event.is_button_down(gui.MouseButton.LEFT) or event.is_modifier_down(gui.KeyModifier.SHIFT)
            self.mouse.press(*place, pans)
        elif event.type in (kinds.MOVE, kinds.DRAG):
            self.mouse.move(*place)
        elif event.type == kinds.BUTTON_UP:
            self.mouse.release()
        self.on_change()
        return gui.Widget.EventCallbackResult.CONSUMED


def _material(shader: str) -> Any:
    material = rendering.MaterialRecord()
    material.shader, material.base_roughness, material.base_reflectance = shader, 0.45, 0.5
    return material


def _build_wire(layer: Layer, scaling: float) -> tuple[Any, Any]:
    """Darker than the surface but of its colours, which then still show where the mesh is dense."""
    lines: Any = open3d.t.geometry.LineSet(_tensor(layer.points), _tensor(layer.edges, np.int64))
    lines.line.colors = _tensor(0.42 * sample_colors(layer.colors, layer.faces, len(layer.points))[layer.edges[:, 0]])
    return lines, _material("defaultUnlit")


def _build_surface(layer: Layer, scaling: float) -> tuple[Any, Any]:
    points, faces, colors = layer.points, layer.faces, layer.colors
    tint = np.ones_like(points) if layer.tint is None else layer.tint
    if not len(faces):
        cloud, material = open3d.t.geometry.PointCloud(_tensor(points)), _material("defaultUnlit")
        light = 0.5 + 0.5 * np.abs(layer.normals @ _SUN)[:, None]
        cloud.point["colors"] = _tensor(sample_colors(colors, faces, len(points)) * tint * light)
        material.point_size = float(scaling * np.clip(450 / np.sqrt(len(points)), 2, 7))
        return cloud, material
    # Open3D lights the back of a face by turning its normals round, so these must agree with each face's own winding.
    against = np.einsum("fcd,fd->fc", layer.normals[faces], face_normals(points, faces)) < 0
    copies, corners = (2 * faces + against).ravel(), np.arange(faces.size)
    if not (isinstance(colors, Textured) and colors.uv.ndim == 3):  # corners can share a vertex
        copies, corners = np.unique(copies, return_inverse=True)
    vertex, flipped = np.divmod(copies, 2)
    material = _material("defaultLit")
    mesh = _mesh(points[vertex], corners.reshape(-1, 3), (tint if isinstance(colors, Textured) else colors)[vertex])
    normals = layer.normals[vertex] * (1 - 2 * flipped)[:, None]
    mesh.vertex.normals = _tensor(np.where(normals.any(axis=1, keepdims=True), normals, (0, 0, 1)))
    if isinstance(colors, Textured):
        mesh.vertex.texture_uvs = _tensor(colors.uv.reshape(-1, 2) if colors.uv.ndim == 3 else colors.uv[vertex])
        material.albedo_img, material.sRGB_color = _texture(colors.image), False
    return mesh, material


def _texture(pixels: np.ndarray) -> Any:
    return to_open3d_image(np.round(255 * _ENCODED).astype(np.uint8)[pixels[..., :3]])


def to_open3d_image(pixels: np.ndarray) -> Any:
    return open3d.geometry.Image(np.array(pixels, np.uint8, order="C").data)


def _mesh(points: np.ndarray, faces: np.ndarray, colors: np.ndarray) -> Any:
    mesh: Any = open3d.t.geometry.TriangleMesh(_tensor(points), _tensor(faces, np.int64))
    mesh.vertex.colors = _tensor(colors)
    return mesh


def _tensor(values: np.ndarray, dtype: type = np.float32) -> Any:
    return open3d.core.Tensor.from_numpy(np.array(values, dtype, order="C"))
