"""Pictures of one shape, a pair or a grid, as (height, width, 3) uint8 arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shapematch.arguments import as_list, require_count
from shapematch.errors import InputError
from shapematch.io import as_shape
from shapematch.io.given import checked_map
from shapematch.render.colors import Colors, Textured, label_colors, vertex_colors
from shapematch.render.images import Picture
from shapematch.render.layout import pair_frames, spread_vertices
from shapematch.render.lettering import Legend
from shapematch.render.marks import draw_dots, draw_lines
from shapematch.render.sheet import PictureSheet, checked_size, one_each
from shapematch.render.standing import standing_frame

VIEW = (22.0, 12.0)  # degrees to the right of and above the standing frame's front: a three-quarter view


def render_shape(
    shape: Any,
    colors: Colors = None,
    *,
    frame: np.ndarray | None = None,
    points: np.ndarray | None = None,
    caption: str | None = None,
    legend: Legend | None = None,
    size: tuple[int, int] = (800, 700),
    view: tuple[float, float] = VIEW,
) -> np.ndarray:
    """One shape, with (k, 3) points marked on it. `size` is (width, height) in pixels."""
    captions = None if caption is None else [caption]
    return render_grid(
        [shape], [colors], frames=frame, points=[points], captions=captions, legend=legend, cell=size, view=view
    )


def render_pair(
    source: Any,
    target: Any,
    source_colors: Colors = None,
    target_colors: Colors = None,
    *,
    vertex_map: np.ndarray | None = None,
    lines: int = 0,
    frames: Sequence[np.ndarray] | None = None,
    source_points: np.ndarray | None = None,
    target_points: np.ndarray | None = None,
    join_points: bool = False,
    captions: Sequence[str] | None = None,
    legend: Legend | None = None,
    cautions: Sequence[str] = (),
    size: tuple[int, int] = (1400, 700),
    view: tuple[float, float] = VIEW,
) -> np.ndarray:
    """Both shapes side by side at a like size.

    Given the (n_source,) `vertex_map`, the target is turned to the source's heading, and `lines` says how many
    corresponding points to join. The i-th of `source_points` and of `target_points` get the same colour,
    and with `join_points` a line between them. `cautions`, such as a match's, are written in a band across the top.
    """
    source, target = as_shape(source, "source"), as_shape(target, "target")
    require_count(0, lines=lines)
    if lines and vertex_map is None:
        raise InputError("lines: need to know what corresponds; pass vertex_map as well")
    frames = pair_frames(source, target, vertex_map) if frames is None else frames
    width, height = checked_size(size)
    colors, cell = [source_colors, target_colors], (width // 2, height)
    sheet = PictureSheet([source, target], colors, frames, 2, cell, view, captions, legend, cautions=cautions)
    if lines:
        partners = target.vertices[checked_map(vertex_map, source, target, "vertex_map", gaps=True)]
        _join_some(sheet, sheet.on_screen(0, source.vertices), sheet.on_screen(1, partners), source_colors, lines)
    starts, ends = sheet.on_screen(0, source_points), sheet.on_screen(1, target_points)
    if join_points:
        if source_points is None or len(starts) != len(ends):
            raise InputError("join_points: needs pairs; give as many source_points as target_points")
        segments = np.stack([starts, ends], axis=1)
        whole = np.flatnonzero(np.isfinite(segments).all(axis=(1, 2)))
        draw_lines(sheet.picture, segments[whole], label_colors(whole), sheet.dot_radius)
    sheet.mark(starts)
    sheet.mark(ends)
    return np.array(sheet.picture).view(Picture)


def _join_some(sheet: PictureSheet, starts: np.ndarray, ends: np.ndarray, colors: Any, count: int) -> None:
    """Lines between `count` of the (n, 3) pairs of screen points: far apart, and in sight where enough are."""
    shown = np.flatnonzero(sheet.visible(starts) & sheet.visible(ends))
    shown = shown if len(shown) >= count else np.arange(len(starts))
    chosen = shown[spread_vertices(starts[shown], count)]
    if colors is None or isinstance(colors, Textured):
        inks = label_colors(np.arange(len(chosen)))
    else:
        inks = vertex_colors(colors, len(starts))[chosen]
    segments = np.stack([starts[chosen], ends[chosen]], axis=1)
    draw_lines(sheet.picture, segments, inks, sheet.dot_radius)
    draw_dots(sheet.picture, segments.reshape(-1, 3), inks.repeat(2, axis=0), 0.7 * sheet.dot_radius)


def render_grid(
    shapes: Sequence[Any],
    colors: Sequence[Colors] | None = None,
    *,
    columns: int | None = None,
    frames: Sequence[np.ndarray] | np.ndarray | None = None,
    points: Sequence[np.ndarray | None] | None = None,
    numbered: int | None = None,
    captions: Sequence[str] | None = None,
    legend: Legend | None = None,
    cautions: Sequence[str] = (),
    cell: tuple[int, int] = (400, 360),
    view: tuple[float, float] = VIEW,
    same_units: bool = False,
) -> np.ndarray:
    """Shapes in one row, or in rows of `columns`, each in a cell of (width, height) pixels.

    `frames` is a standing frame for each shape, or a single (3, 3) one that all share. Each shape is brought to a like
    size, unless `same_units` keeps their sizes in proportion. `cautions` are written in a band across the top.
    With `numbered=n`, the first n of each shape's `points` get their numbers, from 1, and the rest are small dots.
    """
    if not (shapes := [as_shape(shape) for shape in as_list(shapes, "shapes")]):
        raise InputError("shapes: is empty; give at least one shape to draw")
    require_count(0, numbered=numbered or 0)
    frames = [standing_frame(shape) for shape in shapes] if frames is None else frames
    columns = len(shapes) if columns is None else columns
    sheet = PictureSheet(
        shapes, colors, frames, columns, checked_size(cell), view, captions, legend, same_units, cautions
    )
    for place, marks in enumerate(one_each(points, len(shapes), "points")):
        sheet.mark(sheet.on_screen(place, marks), numbered)
    return np.array(sheet.picture).view(Picture)
