"""An Overlay as unlit triangles, just beyond the near plane of a viewport's camera."""

from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapematch.geometry.measures import unit
from shapematch.viewer.camera import NEAR, Camera
from shapematch.viewer.overlays import Overlay
from shapematch.viewer.scene import BACKGROUND

_SEGMENTS = 20
_AROUND = np.column_stack([np.cos(angles := np.linspace(0, 2 * np.pi, _SEGMENTS + 1)), np.sin(angles)])
_DARK, _DIVIDER = np.divide(BACKGROUND, 255), (0.24, 0.27, 0.33)
_TEXT = 14  # points

Strip = tuple[np.ndarray, np.ndarray, np.ndarray]  # (k, j, 2) pixels along one edge and the other; (k, 3) colours


def build_overlay_mesh(overlay: Overlay, camera: Camera, scaling: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points in eye space, faces and colours. A screen has `scaling` pixels to a point."""
    width, height = camera.size
    strips = [_ribbon(np.array([[width - 1.0, 0], [width - 1, height]]), _DIVIDER, 2)]
    for pixels, color, thickness in overlay.paths:
        strips.append(_ribbon(pixels[:, :2], color, thickness))
        if thickness > 4:  # round the joins of a brush stroke
            strips.append(_rings(pixels[:, :2], 0.0, thickness / 2, np.tile(color, (len(pixels), 1))))
    if overlay.marks:
        # A mark in sight is a disc with a dark rim; a hidden one is a thin ring, so that it can still be found.
        centers, solid = overlay.pixels[:, :2], overlay.visible
        radii = scaling * np.array([6.5 * mark.size for mark in overlay.marks])
        colors = np.array([mark.color for mark in overlay.marks])
        strips.append(_rings(centers[~solid], 0.6 * radii[~solid] - scaling, 0.6 * radii[~solid], 0.8 * colors[~solid]))
        strips.append(_rings(centers[solid], 0.0, radii[solid] + scaling, np.tile(_DARK, (solid.sum(), 1))))
        strips.append(_rings(centers[solid], 0.25 * radii[solid], radii[solid], colors[solid]))
    strips += _label_strips(overlay, scaling)

    points, faces, colors_of, count = [], [], [], 0
    for order, (one, other, inks) in enumerate(strips):
        pixels = np.stack([one, other], axis=2)  # (k, j, 2 edges, 2)
        corners = count + np.arange(pixels.size // 2).reshape(pixels.shape[:3])[:, :-1, 0].reshape(-1, 1)
        points.append(_to_eye_space(pixels.reshape(-1, 2), camera, NEAR * (1.5 - 0.4 * order / len(strips))))
        faces.append(np.add(corners, (0, 1, 2, 2, 1, 3)).reshape(-1, 3))
        colors_of.append(np.repeat(inks, 2 * one.shape[1], axis=0))
        count += len(points[-1])
    return np.concatenate(points), np.concatenate(faces), np.concatenate(colors_of)


def _label_strips(overlay: Overlay, scaling: float) -> list[Strip]:
    """A dark box for the label of each mark in sight, and a square for each pixel of its letters.

    One that would cover another is left out. Open3D's own labels are misplaced in a viewport that is not at the origin.
    """
    boxes, pixels, inks = np.empty((0, 2, 2)), [np.empty((0, 2))], [np.empty(0)]
    for row in sorted(np.flatnonzero(overlay.visible), key=lambda row: -overlay.marks[row].size):
        if text := overlay.marks[row].label:
            ink = _render_label(text, scaling)
            box = np.round(overlay.pixels[row, :2] + scaling * np.array([7, -23])) + np.outer((0, 1), ink.shape)
            if not ((boxes[:, 0] < box[1]) & (boxes[:, 1] > box[0])).all(axis=1).any():
                boxes = np.concatenate([boxes, box[None]])
                pixels.append(box[0] + np.argwhere(ink))
                inks.append(ink[ink > 0])
    corners, letters = np.concatenate(pixels), _DARK + np.concatenate(inks)[:, None] * (1 - _DARK)
    return [
        _rectangles(boxes[:, 0], boxes[:, 1], np.tile(_DARK, (len(boxes), 1))),
        _rectangles(corners, corners + 1, letters),
    ]


@lru_cache(256)
def _render_label(text: str, scaling: float) -> np.ndarray:
    """(width, height) from 0 to 1."""
    font = ImageFont.load_default(_TEXT * scaling)
    image = Image.new("L", (round(font.getlength(text) + 6 * scaling), round(1.15 * _TEXT * scaling)))
    ImageDraw.Draw(image).text((image.width // 2, image.height // 2), text, 255, font, "mm")
    return (np.asarray(image).T / 255) ** 0.7


def _rectangles(low: np.ndarray, high: np.ndarray, colors: np.ndarray) -> Strip:
    """Over the (k, 2) pixels from `low` up to, and without, `high`."""
    is_x = np.array([True, False])
    edges = (low, np.where(is_x, high, low)), (np.where(is_x, low, high), high)
    top, bottom = (np.stack(edge, axis=1) - 0.5 for edge in edges)
    return bottom, top, colors


def _to_eye_space(pixels: np.ndarray, camera: Camera, depth: float) -> np.ndarray:
    flat = (pixels - (np.array(camera.size) - 1) / 2) * (1, -1) / camera.focal_length
    return depth * np.column_stack([flat, np.full(len(flat), -1.0)])


def _ribbon(path: np.ndarray, color: tuple[float, ...] | np.ndarray, width: float) -> Strip:
    segments = np.stack([path[:-1], path[1:]], axis=1)
    aside = width / 2 * unit(np.diff(path, axis=0)[:, ::-1] * (1, -1))[:, None]
    return segments + aside, segments - aside, np.tile(color, (len(segments), 1))


def _rings(centers: np.ndarray, inner: np.ndarray | float, outer: np.ndarray | float, colors: np.ndarray) -> Strip:
    one, other = (centers[:, None] + np.reshape(radius, (-1, 1, 1)) * _AROUND for radius in (inner, outer))
    return one, other, colors
