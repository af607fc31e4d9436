"""Colours for shapes: by position, as a checker pattern, by value and by label."""

import colorsys
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from shapematch.errors import InputError
from shapematch.render.standing import standing_frame
from shapematch.render.surface import sketch
from shapematch.shape import Shape

CLAY = (0.80, 0.78, 0.75)  # a shape that was given no colours
MISSING = (0.62, 0.63, 0.66)  # no value, no label or no counterpart

_RAMPS = {
    "heat": ["f6f1e4", "fcd45c", "f68a33", "d7352f", "7c1243"],  # errors: nothing to see where all is well
    "trust": ["c92f3c", "f28c3c", "f6dc74", "6cc3a8", "1f7bb6"],  # confidence: red is low, blue is high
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

    def __call__(self, values: ArrayLike) -> np.ndarray:
        if self.ramp not in _RAMPS:
            raise InputError(f"ramp: no colour ramp {self.ramp!r}; choose from {', '.join(_RAMPS)}")
        stops = np.array([list(bytes.fromhex(stop)) for stop in _RAMPS[self.ramp]]) / 255
        along = (np.asarray(values, float) - self.low) / (self.high - self.low or 1.0)
        colors = np.stack([np.interp(along, np.linspace(0, 1, len(stops)), channel) for channel in stops.T], axis=-1)
        colors[np.isnan(along)] = MISSING
        return colors


def scalar_colors(
    values: ArrayLike, low: float | None = None, high: float | None = None, ramp: str = "heat"
) -> np.ndarray:
    """(n, 3) colours on a scale that spans the finite values, unless its ends are given."""
    values = np.asarray(values, float)
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    return ColorScale(finite.min() if low is None else low, finite.max() if high is None else high, ramp=ramp)(values)


def label_colors(labels: ArrayLike) -> np.ndarray:
    """(n, 3) colours for integer labels: always the same for one label, far apart for near ones, grey below zero."""
    distinct, index = np.unique(np.asarray(labels, np.int64), return_inverse=True)
    palette = [
        colorsys.hsv_to_rgb((0.58 + 0.381966 * label) % 1, (0.72, 0.80, 0.55)[label % 3], (0.95, 0.92, 0.85)[label % 3])
        if label >= 0
        else MISSING
        for label in distinct
    ]
    return np.array(palette).reshape(-1, 3)[index]


def position_colors(shape: Shape, frame: np.ndarray | None = None) -> np.ndarray:
    """(n, 3) smooth, vivid colours with a channel for each axis, so that left and right differ, and front and back."""
    frame = standing_frame(shape) if frame is None else frame
    drawn = sketch(shape)
    spread = np.maximum((drawn.points @ frame.T).std(axis=0), 0.1 * drawn.radius)
    along = np.tanh(0.8 * ((shape.vertices - drawn.center) @ frame.T) / spread)
    # Push away from the grey diagonal of the colour cube, and lift its dark corner.
    grey = along.mean(axis=1, keepdims=True)
    return 0.61 + 0.39 * np.tanh(0.15 + 0.55 * grey + 1.9 * (along - grey))


def checker(shape: Shape, frame: np.ndarray | None = None, squares: int = 16) -> Textured:
    """A tinted chessboard projected onto the side that faces the eye, `squares` across the shape.

    Its UVs are per vertex, so `Textured(pattern.uv[vertex_map], pattern.image)` carries it to another shape.
    """
    frame = standing_frame(shape) if frame is None else frame
    flat = shape.vertices @ frame[:2].T
    low, high = flat.min(axis=0), flat.max(axis=0)
    return Textured(0.5 + 0.98 * (flat - (low + high) / 2) / ((high - low).max() or 1.0), _chessboard(squares))


@cache
def _chessboard(squares: int) -> np.ndarray:
    row, column = np.mgrid[:squares, :squares]
    hues = (0.55 + 0.7 * (row + column) / squares + 0.2 * (row - column) / squares) % 1
    board = np.array([colorsys.hsv_to_rgb(hue, 0.8, 0.85) for hue in hues.ravel()]).reshape(squares, squares, 3)
    board[(row + column) % 2 == 0] = 0.97
    texels = max(1024 // squares, 1)
    return (255 * board).astype(np.uint8).repeat(texels, axis=0).repeat(texels, axis=1)


def vertex_colors(colors: ArrayLike | None, count: int) -> np.ndarray:
    """Any accepted form of plain colours, as (count, 3) floats."""
    given = np.asarray(CLAY if colors is None else colors)
    if given.shape not in {(3,), (4,), (count, 3), (count, 4)}:
        raise InputError(f"colors: have shape {given.shape}; give one RGB colour or {count} of them")
    floats = given[..., :3] / (255.0 if given.dtype == np.uint8 else 1.0)
    return np.array(np.broadcast_to(np.nan_to_num(floats, nan=MISSING[0]), (count, 3)), float, order="C")
