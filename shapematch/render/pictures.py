"""Pictures of one shape, a pair or a grid, as (height, width, 3) uint8 arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from shapematch.errors import InputError
from shapematch.io.atomic import PathLike, atomic_output
from shapematch.render.canvas import Canvas
from shapematch.render.colors import Colors, Textured, label_colors, vertex_colors
from shapematch.render.layout import arrange, moved, pair_frames, spread_vertices, turn
from shapematch.render.lettering import Legend, legend_image, write
from shapematch.render.marks import draw_dots, draw_lines
from shapematch.render.standing import standing_frame
from shapematch.render.surface import sketch
from shapematch.shape import Shape

VIEW = (22.0, 12.0)  # degrees to the right of and above the standing frame's front: a three-quarter view
WHITE = (255, 255, 255)
_MOST_PIXELS = 40_000_000


def render_shape(
    shape: Shape,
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
    frames, captions = None if frame is None else [frame], None if caption is None else [caption]
    return render_grid(
        [shape], [colors], frames=frames, points=[points], captions=captions, legend=legend, cell=size, view=view
    )


def render_pair(
    source: Shape,
    target: Shape,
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
    size: tuple[int, int] = (1400, 700),
    view: tuple[float, float] = VIEW,
) -> np.ndarray:
    """Both shapes side by side at a like size.

    Given the (n_source,) `vertex_map`, the target is turned to the source's heading, and `lines` says how many
    corresponding points to join. The i-th of `source_points` and of `target_points` get the same colour,
    and with `join_points` a line between them.
    """
    if vertex_map is not None:
        vertex_map = np.asarray(vertex_map)
        if vertex_map.shape != (len(source.vertices),) or vertex_map.max() >= len(target.vertices):
            raise InputError("vertex_map: does not fit these shapes; give one target vertex for each source vertex")
    elif lines:
        raise InputError("lines: need to know what corresponds; pass vertex_map as well")
    frames = pair_frames(source, target, vertex_map) if frames is None else frames
    cell = size[0] // 2, size[1]
    sheet = _draw([source, target], [source_colors, target_colors], frames, 2, cell, view, captions, legend, False)
    if lines and vertex_map is not None:
        starts, ends = moved(source.vertices, sheet.screens[0]), moved(target.vertices[vertex_map], sheet.screens[1])
        shown = np.flatnonzero(sheet.visible(starts) & sheet.visible(ends))
        shown = shown if len(shown) >= lines else np.arange(len(starts))
        chosen = shown[spread_vertices(starts[shown], lines)]
        plain = source_colors is None or isinstance(source_colors, Textured)
        colors = label_colors(np.arange(len(chosen))) if plain else vertex_colors(source_colors, len(starts))[chosen]  # type: ignore[arg-type]
        segments = np.stack([starts[chosen], ends[chosen]], axis=1)
        draw_lines(sheet.picture, segments, colors, sheet.dot_radius)
        draw_dots(sheet.picture, segments.reshape(-1, 3), colors.repeat(2, axis=0), 0.7 * sheet.dot_radius)
    if join_points:
        if source_points is None or target_points is None or len(source_points) != len(target_points):
            raise InputError("join_points: needs pairs; give as many source_points as target_points")
        segments = np.stack([moved(source_points, sheet.screens[0]), moved(target_points, sheet.screens[1])], axis=1)
        whole = np.flatnonzero(np.isfinite(segments).all(axis=(1, 2)))
        draw_lines(sheet.picture, segments[whole], label_colors(whole), sheet.dot_radius)
    sheet.mark([source_points, target_points])
    return np.array(sheet.picture)


def render_grid(
    shapes: Sequence[Shape],
    colors: Sequence[Colors] | None = None,
    *,
    columns: int | None = None,
    frames: Sequence[np.ndarray] | np.ndarray | None = None,
    points: Sequence[np.ndarray | None] | None = None,
    captions: Sequence[str] | None = None,
    legend: Legend | None = None,
    cell: tuple[int, int] = (400, 360),
    view: tuple[float, float] = VIEW,
    same_units: bool = False,
) -> np.ndarray:
    """Shapes in one row, or in rows of `columns`, each in a cell of (width, height) pixels.

    `frames` is a standing frame for each shape, or a single (3, 3) one that all share. Each shape is brought to a like
    size, unless `same_units` keeps their sizes in proportion.
    """
    if not len(shapes):
        raise InputError("shapes: is empty; give at least one shape to draw")
    frames = [standing_frame(shape) for shape in shapes] if frames is None else frames
    each = list(np.broadcast_to(frames, (len(shapes), 3, 3)))
    colors = [None] * len(shapes) if colors is None else colors
    sheet = _draw(shapes, colors, each, columns or len(shapes), cell, view, captions, legend, same_units)
    sheet.mark(points or [])
    return np.array(sheet.picture)


def check_image_name(path: PathLike) -> None:
    """Refuse a file name that no picture can be saved under. Cheap, so call it before long work."""
    if Path(path).suffix.lower() not in {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp"}:
        raise InputError(f"{path}: is not the name of a picture; end it in .png, .jpg, .webp, .tif or .bmp")


def save_image(path: PathLike, image: np.ndarray, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write a uint8 picture in the format that the suffix names, whole or not at all, and never over an input."""
    check_image_name(path)
    options: dict[str, Any] = {"quality": 92} if Path(path).suffix.lower() in {".jpg", ".jpeg", ".webp"} else {}
    with atomic_output(path, inputs) as scratch:
        Image.fromarray(image).save(scratch, **options)


@dataclass(frozen=True)
class _Sheet:
    picture: Image.Image
    canvas: Canvas
    screens: list[np.ndarray]  # (4, 4) for each shape, from its file's frame to pixels
    unit: float  # pixels in a shape's radius

    @property
    def dot_radius(self) -> float:
        return max(0.036 * self.unit, 3.0)

    def visible(self, points: np.ndarray) -> np.ndarray:
        return self.canvas.visible(points, 0.08 * self.unit)

    def mark(self, points: Sequence[np.ndarray | None]) -> None:
        """Dots on each shape, faint where the shape hides them. NaN points are left out."""
        for given, screen in zip(points, self.screens, strict=False):
            if given is not None:
                dots = moved(np.asarray(given, float).reshape(-1, 3), screen)
                present = np.flatnonzero(np.isfinite(dots).all(axis=1))
                draw_dots(
                    self.picture, dots[present], label_colors(present), self.dot_radius, self.visible(dots[present])
                )


def _draw(
    shapes: Sequence[Shape],
    colors: Sequence[Colors],
    frames: Sequence[np.ndarray],
    columns: int,
    cell: tuple[int, int],
    view: tuple[float, float],
    captions: Sequence[str] | None,
    legend: Legend | None,
    same_units: bool,
) -> _Sheet:
    if len(colors) != len(shapes):
        raise InputError(f"colors: has {len(colors)} entries; give one for each of the {len(shapes)} shapes")
    width, height = cell
    rows = -(-len(shapes) // columns)
    if min(cell) < 16 or columns * width * rows * height > _MOST_PIXELS:
        raise InputError(
            f"size: {cell} cannot be drawn; give each shape at least 16 pixels, and 40 million in all at most"
        )
    text = float(np.clip(0.034 * height, 12, 40))
    caption_room = text * (1.2 + max(caption.count("\n") for caption in captions) + 0.8) if captions else 0.0
    legend_room = 0 if legend is None else int(3.2 * text)
    cell_height = height - legend_room / rows

    camera = np.eye(4)
    camera[:3, :3] = turn(*view)
    standing = arrange(shapes, frames, same_units)
    seen = [
        (camera @ matrix)[:2, :3] @ shape.vertices.T + (camera @ matrix)[:2, 3:]
        for shape, matrix in zip(shapes, standing, strict=True)
    ]
    low, high = np.array([flat.min(axis=1) for flat in seen]), np.array([flat.max(axis=1) for flat in seen])
    bottom, top = low[:, 1].min() - 0.08, high[:, 1].max()
    room = max(cell_height - caption_room, 8)
    unit = float(min(0.9 * width / max((high - low)[:, 0].max(), 0.1), 0.9 * room / (top - bottom)))

    canvas = Canvas(columns * width, rows * height, WHITE)
    screens, corners = [], [(place % columns * width, place // columns * cell_height) for place in range(len(shapes))]
    for place, (shape, (x, y)) in enumerate(zip(shapes, corners, strict=True)):
        pixels = np.diag([unit, -unit, unit, 1.0])
        pixels[:2, 3] = x + (width - unit * (low + high)[place, 0]) / 2, y + (room + unit * (top + bottom)) / 2
        screens.append(pixels @ camera @ standing[place])
        canvas.add_shape(moved(shape.vertices, screens[-1]), shape.faces, colors[place])
        above = moved(sketch(shape).points, standing[place])
        canvas.add_shadow(moved(above * (1, 0, 1), pixels @ camera)[:, :2], above[:, 1], unit)

    picture = canvas.finish(unit)
    for caption, (x, y) in zip(captions or (), corners, strict=False):
        write(picture, caption, (x + width / 2, y + room + 0.4 * caption_room), text, 0.95 * width)
    if legend is not None:
        picture.paste(
            Image.fromarray(legend_image(legend, picture.width, legend_room)), (0, picture.height - legend_room)
        )
    return _Sheet(picture, canvas, screens, unit)
