"""Shapes in rows of cells, with their captions and a legend."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from shapematch.arguments import as_list, require, require_count, require_instance
from shapematch.errors import InputError
from shapematch.io.given import numbers
from shapematch.render.canvas import WHITE, Canvas
from shapematch.render.colors import Colors, ColorScale, label_colors
from shapematch.render.layout import arrange, moved, turn
from shapematch.render.lettering import Legend, caution_band, legend_image, place_labels, write
from shapematch.render.marks import draw_dots, draw_specks
from shapematch.render.standing import checked_frames
from shapematch.render.surface import sketch
from shapematch.shape import Shape

_FEWEST_PIXELS, _MOST_PIXELS = 16, 40_000_000  # along a cell's side, and in the whole picture


def checked_size(size: Any) -> tuple[int, int]:
    width, height = numbers(size, "size", (2,)).tolist()
    require_count(_FEWEST_PIXELS, width=width, height=height)
    return width, height


def one_each(values: Any, count: int, name: str) -> list[Any]:
    """An entry for each of `count` shapes; None gives None for each."""
    entries = [None] * count if values is None else as_list(values, name)
    if len(entries) != count:
        raise InputError(f"{name}: has {len(entries)} entries; give one for each of the {count} shapes")
    return entries


class PictureSheet:
    """Drawn once it is made; marks then go on top of `picture`."""

    def __init__(
        self,
        shapes: Sequence[Shape],
        colors: Sequence[Colors] | None,
        frames: Sequence[np.ndarray] | np.ndarray,
        columns: int,
        cell: tuple[int, int],
        view: tuple[float, float],
        captions: Sequence[str] | None,
        legend: Legend | None,
        same_units: bool = False,
        cautions: Sequence[str] = (),
    ) -> None:
        require_count(columns=columns)
        require(lambda view: np.isfinite(numbers(view, "view", (2,))).all(), "give two angles", view=view)
        require_instance(ColorScale | Mapping | None, "a ColorScale, or colours by name", legend=legend)
        colors, captions = one_each(colors, len(shapes), "colors"), one_each(captions, len(shapes), "captions")
        (width, height), rows = cell, math.ceil(len(shapes) / columns)
        if columns * width * rows * height > _MOST_PIXELS:
            raise InputError(f"size: the picture would have over {_MOST_PIXELS:,} pixels; ask for a smaller one")

        text_size = float(np.clip(0.034 * height, 12, 40))
        texts = {place: str(caption) for place, caption in enumerate(captions) if caption is not None}
        caption_room = text_size * max((2 + text.count("\n") for text in texts.values()), default=0)
        legend_room = 0 if legend is None else int(3.2 * text_size)
        band = caution_band(as_list(cautions, "cautions"), columns * width, text_size)
        cell_height = height - (legend_room + band.height) / rows
        room = max(cell_height - caption_room, 8)
        corners = [(at % columns * width, band.height + at // columns * cell_height) for at in range(len(shapes))]

        camera = np.eye(4)
        camera[:3, :3] = turn(*view)
        standing = arrange(shapes, list(checked_frames(frames, len(shapes))), same_units)
        self._unit, feet = _fit_to_cell(shapes, [camera @ matrix for matrix in standing], width, room)
        self._canvas = Canvas(columns * width, rows * height, WHITE)
        self._screens = []  # (4, 4) for each shape, from its file's frame to pixels
        for place, shape in enumerate(shapes):
            pixels = np.diag([self._unit, -self._unit, self._unit, 1.0])
            pixels[:2, 3] = corners[place] + feet[place]
            self._screens.append(pixels @ camera @ standing[place])
            self._canvas.add_shape(moved(shape.vertices, self._screens[place]), shape.faces, colors[place])
            above = moved(sketch(shape).points, standing[place])
            self._canvas.add_shadow(moved(above * (1, 0, 1), pixels @ camera)[:, :2], above[:, 1], self._unit)

        self.picture = self._canvas.finish(self._unit)
        self.picture.paste(band)
        self.dot_radius = max(0.036 * self._unit, 3.0)
        for place, text in texts.items():
            x, y = corners[place]
            write(self.picture, text, (x + width / 2, y + room + 0.4 * caption_room), text_size, 0.95 * width)
        if legend is not None:
            strip = legend_image(legend, self.picture.width, legend_room)
            self.picture.paste(Image.fromarray(strip), (0, self.picture.height - legend_room))

    def on_screen(self, place: int, points: np.ndarray | None) -> np.ndarray:
        """(k, 3) pixels and depths of points in that shape's own coordinates."""
        given = np.empty((0, 3)) if points is None else numbers(points, "points", (-1, 3), (3,)).reshape(-1, 3)
        return moved(given, self._screens[place])

    def visible(self, dots: np.ndarray) -> np.ndarray:
        return self._canvas.visible(dots, 0.08 * self._unit)

    def mark(self, dots: np.ndarray, numbered: int | None = None) -> None:
        """Dots at (k, 3) screen points, faint where a shape hides them. NaN ones are left out."""
        present = np.flatnonzero(np.isfinite(dots).all(axis=1))
        if numbered is not None:
            minor, present = dots[present[present >= numbered]], present[present < numbered]
            draw_specks(self.picture, minor[self.visible(minor)], 0.4 * self.dot_radius)
        visible = self.visible(dots[present])
        draw_dots(self.picture, dots[present], label_colors(present), self.dot_radius, visible)
        if numbered is not None:
            size, shown = max(2.6 * self.dot_radius, 11), present[visible]
            for number, center in zip(shown, place_labels(dots[shown, :2], self.dot_radius, size), strict=True):
                write(self.picture, str(number + 1), tuple(center), size, np.inf)


def _fit_to_cell(
    shapes: Sequence[Shape], views: Sequence[np.ndarray], width: float, height: float
) -> tuple[float, np.ndarray]:
    """The pixels in a unit at which all fit under their (4, 4) views, and (s, 2) where each one's origin then lies."""
    seen = [view[:2, :3] @ shape.vertices.T + view[:2, 3:] for shape, view in zip(shapes, views, strict=True)]
    low, high = np.array([flat.min(axis=1) for flat in seen]), np.array([flat.max(axis=1) for flat in seen])
    bottom, top = low[:, 1].min() - 0.08, high[:, 1].max()  # with room for the shadow
    unit = 0.9 * float(min(width / max((high - low)[:, 0].max(), 0.1), height / (top - bottom)))
    across, down = (width - unit * (low + high)[:, 0]) / 2, (height + unit * (top + bottom)) / 2
    return unit, np.column_stack([across, np.full(len(shapes), down)])
