"""Captions, cautions and legends."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from shapematch.render.colors import ColorScale, vertex_colors

INK = (58, 62, 72)
Legend = ColorScale | Mapping[str, ArrayLike]  # a bar, or named swatches


def write(
    image: Image.Image,
    text: str,
    center: tuple[float, float],
    size: float,
    room: float,
    ink: tuple[int, int, int] = INK,
) -> None:
    """Draw centred text, smaller where it would be wider than `room` pixels."""
    draw = ImageDraw.Draw(image)
    width = draw.multiline_textbbox((0, 0), text, font=ImageFont.load_default(size))[2]
    font = ImageFont.load_default(max(size * min(room / max(width, 1), 1), 6))
    halo: dict = {"stroke_width": 2, "stroke_fill": "white"} if ink == INK else {}  # for text that lies on a shape
    draw.multiline_text(center, text, fill=ink, font=font, anchor="mm", align="center", **halo)


def place_labels(dots: np.ndarray, dot_radius: float, size: float) -> np.ndarray:
    """(k, 2) centres for short labels beside (k, 2) dots: each on the side that is clearest of dots and labels."""
    angles = np.radians([45, 135, -45, -135, 0, 180, 90, -90])
    around = np.column_stack([np.cos(angles), -np.sin(angles)]) * (dot_radius + np.array([0.85, 0.7]) * size)
    taken = np.concatenate([dots, dots]).astype(float)
    for row, dot in enumerate(dots):
        others = np.delete(taken, [row, len(dots) + row], axis=0)
        gaps = np.linalg.norm((dot + around)[:, None] - others, axis=2).min(axis=1, initial=1.4 * size)
        taken[len(dots) + row] = dot + around[gaps.argmax()]
    return taken[len(dots) :]


def caution_band(cautions: Sequence[str], width: int, size: float) -> Image.Image:
    """An amber band with the lines wrapped to its width. With no cautions it has no height."""
    size = max(0.8 * size, 11)
    lines = [line for text in cautions for line in textwrap.wrap(str(text), max(int(width / (0.52 * size)), 10))]
    band = Image.new("RGB", (width, round(1.3 * size * (len(lines) + 0.6)) if lines else 0), (255, 236, 190))
    for row, line in enumerate(lines):
        write(band, line, (width / 2, 1.3 * size * (row + 0.8)), size, 0.98 * width, (110, 60, 0))
    return band


def legend_image(
    legend: Legend, width: int, height: int, background: tuple[int, int, int] = (255, 255, 255)
) -> np.ndarray:
    """A (height, width, 3) strip that explains a colour scale or a set of named colours."""
    image = Image.new("RGB", (width, height), background)
    size, ink = 0.28 * height, INK if sum(background) > 380 else (225, 228, 234)
    if isinstance(legend, ColorScale):
        length = int(min(0.8 * width, 8 * height))
        left = (width - length) // 2
        bar = (255 * legend(np.linspace(legend.low, legend.high, length))).astype(np.uint8)
        image.paste(Image.fromarray(np.tile(bar, (max(height // 5, 1), 1, 1))), (left, int(0.4 * height)))
        write(image, legend.title, (width / 2, 0.18 * height), size, width, ink)
        for along in (0, 0.5, 1):
            value = legend.low + along * (legend.high - legend.low)
            write(image, f"{value:.3g}", (left + along * length, 0.8 * height), size, length / 3, ink)
    else:
        longest = max((len(str(name)) for name in legend), default=0)
        room = min(width / max(len(legend), 1), max(2.2 * height, 0.6 * size * longest))
        for place, (name, color) in enumerate(legend.items()):
            x = width / 2 + (place - (len(legend) - 1) / 2) * room
            fill = tuple(int(255 * channel) for channel in vertex_colors(color, 1)[0])
            ImageDraw.Draw(image).circle((x, 0.3 * height), 0.15 * height, fill=fill)
            write(image, str(name), (x, 0.72 * height), size, 0.95 * room, ink)
    return np.array(image)
