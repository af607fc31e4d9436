"""A scene as a picture on white, drawn with no display or GPU, so that it is the same on every machine."""

from dataclasses import replace

import numpy as np
from PIL import Image

from shapematch.render import Textured, legend_image
from shapematch.render.canvas import WHITE, Canvas
from shapematch.render.lettering import caution_band, write
from shapematch.render.marks import draw_dots, draw_lines
from shapematch.viewer.camera import Camera, Cameras
from shapematch.viewer.overlays import Cursor, Overlay, build_overlays
from shapematch.viewer.picking import Projection
from shapematch.viewer.scene import Scene
from shapematch.viewer.status import describe_cautions, describe_shape

_LIFT = 0.01  # staged units by which a layer is drawn in front of the one that it lies on


def render_snapshot(scene: Scene, cameras: Cameras) -> np.ndarray:
    """(height, width, 3) uint8: both viewports as their cameras see them, with the cautions and the legend."""
    width, height = cameras[0].size
    text, picture = max(height / 50, 11), Image.new("RGB", (2 * width, height))
    band = caution_band(describe_cautions(scene.work), 2 * width, 1.25 * text)
    for side, overlay in enumerate(build_overlays(scene, Cursor(), cameras)):
        half = _render_viewport(scene, side, cameras[side])
        _draw_overlay(half, overlay, text)
        write(half, describe_shape(scene.work, side), (width / 2, band.height + 1.6 * text), 1.15 * text, 0.9 * width)
        picture.paste(half, (side * width, 0))
    picture.paste(band)
    if scene.coloring.legend is not None:
        strip = Image.fromarray(legend_image(scene.coloring.legend, int(30 * text), int(3.4 * text)))
        picture.paste(strip, (width - strip.width // 2, height - strip.height - int(text / 2)))
    return np.array(picture)


def _render_viewport(scene: Scene, side: int, camera: Camera) -> Image.Image:
    canvas, wires = Canvas(*camera.size, WHITE), []
    for order, layer in enumerate(scene.layers[side]):
        projection, colors = Projection(layer, camera), layer.colors
        points = projection.points + np.array([0, 0, order * _LIFT * camera.unit])
        if isinstance(colors, Textured) and colors.uv.ndim == 3:
            colors = replace(colors, uv=colors.uv[projection.kept_faces])
        canvas.add_shape(points, layer.faces[projection.kept_faces], colors)
        if layer.wired or (scene.look.wireframe and layer is scene.layers[side][-1]):
            wires.append(points[layer.edges[projection.sees(projection.points)[layer.edges].all(axis=1)]])
    picture = canvas.finish(min(camera.unit, camera.size[1] / 3))
    for segments in wires:
        draw_lines(picture, segments, np.full((len(segments), 3), 0.15), 0)
    return picture


def _draw_overlay(picture: Image.Image, overlay: Overlay, text: float) -> None:
    radius, sizes = text / 3, np.array([mark.size for mark in overlay.marks])
    if overlay.paths:  # with no cursor, each is one segment
        segments, inks, _ = zip(*overlay.paths, strict=True)
        draw_lines(picture, np.array(segments), np.array(inks), radius)
    for size in np.unique(sizes):
        colors = np.array([mark.color for mark in overlay.marks if mark.size == size])
        draw_dots(picture, overlay.pixels[sizes == size], colors, radius * size**0.5, overlay.visible[sizes == size])
    for mark, (x, y, _), visible in zip(overlay.marks, overlay.pixels, overlay.visible, strict=True):
        if mark.label and visible:
            write(picture, mark.label, (x, y - radius - 0.7 * text), 0.8 * text, picture.width)
