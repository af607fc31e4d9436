"""Lines and dots on top of a finished picture. They take screen points in pixels: x right, y down, z to the eye."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageDraw


def draw_lines(picture: Image.Image, segments: np.ndarray, colors: np.ndarray, dot_radius: float) -> None:
    """(k, 2, 3) segments in (k, 3) colours, as heavy as suits dots of that radius."""
    with _overlay(picture, segments) as draw:
        for ends, color in zip(2 * segments[..., :2] + 0.5, _bytes(0.85 * colors), strict=True):
            draw.line(ends.ravel().tolist(), (*color, 190), max(round(0.5 * dot_radius), 2))


def draw_dots(
    picture: Image.Image, centers: np.ndarray, colors: np.ndarray, radius: float, visible: np.ndarray | None = None
) -> None:
    """Ringed dots at (k, 3) centres, the nearest on top, and faint where not `visible`."""
    fills = _bytes(colors)
    with _overlay(picture, centers) as draw:
        for dot in np.argsort(centers[:, 2]):
            center, alpha = (2 * centers[dot, :2] + 0.5).tolist(), 255 if visible is None or visible[dot] else 90
            draw.circle(center, 2 * radius, (255, 255, 255, alpha), (40, 44, 54, alpha), max(round(0.2 * radius), 1))
            draw.circle(center, 1.45 * radius, (*fills[dot], alpha))


def draw_specks(picture: Image.Image, centers: np.ndarray, radius: float) -> None:
    """Small plain dots, for points that are too many to tell apart."""
    with _overlay(picture, centers) as draw:
        for center in (2 * centers[:, :2] + 0.5).tolist():
            draw.circle(center, 2 * radius, (30, 70, 150, 255))


def _bytes(colors: np.ndarray) -> list[list[int]]:
    return (255 * colors.clip(0, 1)).astype(int).tolist()


@contextmanager
def _overlay(picture: Image.Image, marks: np.ndarray) -> Iterator[ImageDraw.ImageDraw]:
    """Draw at twice the size, as PIL's own edges are jagged."""
    layer = Image.new("RGBA", (2 * picture.width, 2 * picture.height) if len(marks) else (2, 2))
    yield ImageDraw.Draw(layer)
    if box := layer.getbbox():
        left, top = box[0] // 2, box[1] // 2
        drawn = layer.crop((2 * left, 2 * top, box[2] + 1, box[3] + 1)).reduce(2)
        picture.paste(drawn, (left, top), drawn)
