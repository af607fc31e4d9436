"""A scene as a picture on white, drawn with no display or GPU, so that it is the same on every machine."""

import numpy as np
from PIL import Image

from shapematch.render import legend_image
from shapematch.render.canvas import WHITE, Canvas
from shapematch.render.lettering import write
from shapematch.render.marks import draw_dots, draw_lines
from shapematch.viewer.camera import Camera
from shapematch.viewer.scene import Mark, Scene


def snapshot(scene: Scene, camera: Camera) -> np.ndarray:
    """(height, width, 3) uint8, as the camera sees it."""
    width, height = camera.size
    canvas = Canvas(width, height, WHITE)
    for side, surface in enumerate(scene.surfaces):
        canvas.add_shape(camera.project(side, surface.points), surface.faces, surface.colors)
    picture = canvas.finish(camera.unit)

    def pixel(mark: Mark) -> np.ndarray:
        return camera.project(mark.side, mark.point[None])[0]

    radius, text = max(height / 150, 3), max(height / 50, 11)
    if scene.lines:
        segments = np.array([[pixel(start), pixel(end)] for start, end in scene.lines])
        draw_lines(picture, segments, np.array([start.color for start, _ in scene.lines]), radius)
    for size in sorted({mark.size for mark in scene.marks}):
        marks = [mark for mark in scene.marks if mark.size == size]
        centers, colors = np.array([pixel(mark) for mark in marks]), np.array([mark.color for mark in marks])
        draw_dots(picture, centers, colors, radius * size**0.5, canvas.visible(centers, 0.08 * camera.unit))
        for mark, (x, y, _) in zip(marks, centers, strict=True):
            if mark.label:
                write(picture, mark.label, (x, y - radius - 0.7 * text), 0.8 * text, width / 6)
    for side, model in enumerate(scene.work.models):
        write(picture, model.shape.name, (width * (1 + 2 * side) / 4, 1.6 * text), 1.15 * text, 0.45 * width)
    if scene.legend is not None:
        strip = Image.fromarray(legend_image(scene.legend, int(30 * text), int(3.4 * text)))
        picture.paste(strip, ((width - strip.width) // 2, height - strip.height - int(text / 2)))
    return np.array(picture)
