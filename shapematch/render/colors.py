"""Colours for shapes: by position, as a checker pattern, by value and by label."""

import colorsys
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from shapematch.arguments import require_choice, require_count, require_instance
from shapematch.io import as_shape
from shapematch.io.given import numbers
from shapematch.render.standing import checked_frames, standing_frame
from shapematch.render.surface import sketch
from shapematch.shape import Shape

CLAY = (0.80, 0.78, 0.75)  # a shape that was given no colours
MISSING = (0.62, 0.63, 0.66)  # no value, no label or no counterpart

_RAMPS = {
    "heat": ["f6f1e4", "fcd45c", "f68a33", "d7352f", "7c1243"],  # errors: nothing to see where all is well
    "trust": ["c92f3c", "f28c3c", "f6dc74", "6cc3a8", "1f7bb6"],  # confidence: red is low, blue is high
    "diverging": ["2166ac", "7fb6d6", "f4f2ee", "ee9677", "b2182b"],  # signed values: pale at the middle
}


@dataclass(frozen=True, eq=False)
class Textured:
    """(n, 2) per-vertex or (m, 3, 2) per-corner UVs into an (h, w, 3) uint8 image, whose bottom row is v = 0."""

    uv: np.ndarray
    image: np.ndarray


Colors = ArrayLike | Textured | None  # one colour, (n, 3) or (n, 4) of them, or a texture


@dataclass(frozen=True)
class ColorScale:
    """Call it on (n,) values for (n, 3) colours, NaN in grey; pass it as `legend=` to draw its bar."""

    low: float
    high: float
    title: str = ""
    ramp: str = "heat"

    def __post_init__(self) -> None:
        require_instance(Real, "a number", low=self.low, high=self.high)
        require_choice(_RAMPS, ramp=self.ramp)

    def __call__(self, values: ArrayLike) -> np.ndarray:
        stops = np.array([list(bytes.fromhex(stop)) for stop in _RAMPS[self.ramp]]) / 255
        along = (numbers(values, "values").astype(float) - self.low) / (self.high - self.low or 1.0)
        colors = np.stack([np.interp(along, np.linspace(0, 1, len(stops)), channel) for channel in stops.T], axis=-1)
        colors[np.isnan(along)] = MISSING
        return colors


def scalar_colors(
    values: ArrayLike, low: float | None = None, high: float | None = None, ramp: str = "heat"
) -> np.ndarray:
    """(n, 3) colours on a scale that spans the finite values, unless its ends are given."""
    values = numbers(values, "values").astype(float)
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    return ColorScale(finite.min() if low is None else low, finite.max() if high is None else high, ramp=ramp)(values)


def label_colors(labels: ArrayLike) -> np.ndarray:
    """(n, 3) colours for integer labels: always the same for one label, far apart for near ones, grey below zero."""
    given = numbers(labels, "labels")
    distinct, index = np.unique(
        np.nan_to_num(given, nan=-1, posinf=-1, neginf=-1).astype(np.int64), return_inverse=True
    )
    return np.array([_label_color(label) for label in distinct]).reshape(-1, 3)[index]


def _label_color(label: int) -> tuple[float, float, float]:
    saturation, value = ((0.72, 0.95), (0.80, 0.92), (0.55, 0.85))[label % 3]
    return colorsys.hsv_to_rgb((0.58 + 0.381966 * label) % 1, saturation, value) if label >= 0 else MISSING


def position_colors(shape: Any, frame: np.ndarray | None = None) -> np.ndarray:
    """(n, 3) smooth, vivid colours with a channel for each axis, so that left and right differ, and front and back."""
    shape = as_shape(shape)
    frame = standing_frame(shape) if frame is None else checked_frames(frame, 1)[0]
    drawn = sketch(shape)
    spread = np.maximum((drawn.points @ frame.T).std(axis=0), 0.1 * drawn.radius)
    along = np.tanh(0.8 * ((shape.vertices - drawn.center) @ frame.T) / spread)
    # Push away from the grey diagonal of the colour cube, and lift its dark corner.
    grey = along.mean(axis=1, keepdims=True)
    return 0.61 + 0.39 * np.tanh(0.15 + 0.55 * grey + 1.9 * (along - grey))


def checker(shape: Any, frame: np.ndarray | None = None, squares: int = 16) -> Textured:
    """A tinted chessboard projected onto the side that faces the eye, `squares` across the shape.

    Its UVs are per vertex, so `Textured(pattern.uv[vertex_map], pattern.image)` carries it to another shape.
    """
    shape = as_shape(shape)
    frame = standing_frame(shape) if frame is None else checked_frames(frame, 1)[0]
    flat = shape.vertices @ frame[:2].T
    low, high = flat.min(axis=0), flat.max(axis=0)
    return Textured(0.5 + 0.98 * (flat - (low + high) / 2) / ((high - low).max() or 1.0), chessboard(squares))


def chessboard(squares: int = 16) -> np.ndarray:
    require_count(1, 1024, squares=squares)
    row, column = np.mgrid[:squares, :squares]
    hues = (0.55 + 0.7 * (row + column) / squares + 0.2 * (row - column) / squares) % 1
    board = np.array([colorsys.hsv_to_rgb(hue, 0.8, 0.85) for hue in hues.ravel()]).reshape(squares, squares, 3)
    board[(row + column) % 2 == 0] = 0.97
    texels = 1024 // squares
    return (255 * board).astype(np.uint8).repeat(texels, axis=0).repeat(texels, axis=1)


def vertex_colors(colors: ArrayLike | None, count: int) -> np.ndarray:
    """Any accepted form of plain colours, as (count, 3) floats."""
    given = numbers(CLAY if colors is None else colors, "colors", (3,), (4,), (count, 3), (count, 4))
    floats = given[..., :3] / (255.0 if given.dtype == np.uint8 else 1.0)
    return np.array(np.broadcast_to(np.nan_to_num(floats, nan=MISSING[0]), (count, 3)), float, order="C")


def sample_colors(colors: Colors, faces: np.ndarray, count: int) -> np.ndarray:
    """(count, 3) floats from any colours: a texture is read at each vertex."""
    if not isinstance(colors, Textured):
        return vertex_colors(colors, count)
    uv = colors.uv
    if uv.ndim == 3:
        uv = np.zeros((count, 2))
        uv[faces] = colors.uv
    height, width = colors.image.shape[:2]
    column, row = (np.nan_to_num(uv) * (1, -1) % 1 * (width - 1, height - 1)).round().astype(int).T
    return colors.image[row, column, :3] / 255


def own_colors(shape: Shape) -> Colors:
    """How a shape looks by itself. The renderer takes one texture, so several are laid side by side."""
    if shape.uvs is None or not shape.textures:
        return shape.colors
    if shape.face_textures is None:
        return Textured(shape.uvs, shape.textures[0].image)
    side = min(1024, 16384 // len(shape.textures)) + 1
    tiles = [Image.fromarray(texture.image).resize((side, side)) for texture in shape.textures]
    strip = np.hstack([np.full((side, side, 3), 255 * np.array(MISSING)).astype(np.uint8), *map(np.asarray, tiles)])
    uvs = np.clip(shape.uvs - np.floor(shape.uvs.mean(axis=1, keepdims=True)), 1 / side, 1 - 1 / side)
    uvs[:, :, 0] = (uvs[:, :, 0] + shape.face_textures[:, None] + 1) / (len(tiles) + 1)
    return Textured(uvs, strip)
