"""Frames seen from one fixed camera, as a GIF."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from shapematch.io.atomic import atomic_output
from shapematch.render import standing_frame
from shapematch.render.canvas import WHITE, Canvas
from shapematch.render.colors import own_colors
from shapematch.render.layout import turn
from shapematch.render.pictures import VIEW
from shapematch.render.surface import sketch
from shapematch.tools.interpolation.morph import Morph

SIZE = 640, 520
GLIMPSES = 7  # from each pose to the next, to find how much room the motion takes


def save_gif(morph: Morph, frames: Iterable[np.ndarray], path: Path, fps: float) -> None:
    """The morph's (n, 3) frames, forward and then back, for ever."""
    shape = morph.source
    camera = turn(*VIEW) @ standing_frame(shape) * [[1], [-1], [1]]
    seen = (morph.vertices(t) @ camera.T for t in morph.times(GLIMPSES))
    bounds = np.array([(points.min(axis=0), points.max(axis=0)) for points in seen])
    low, high = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
    zoom = 0.9 / np.max((high - low)[:2] / SIZE)
    shift = np.r_[SIZE, 0] / 2 - zoom * (low + high) / 2
    colors, unit = own_colors(shape), zoom * sketch(shape).radius

    pictures: list[Image.Image] = []
    for vertices in frames:
        canvas = Canvas(*SIZE, WHITE)
        canvas.add_shape(vertices @ (zoom * camera.T) + shift, shape.faces, colors)
        picture = canvas.finish(unit)
        # One palette throughout, or the colours flicker.
        palette = pictures[0] if pictures else picture.quantize(255)
        pictures.append(picture.quantize(palette=palette, dither=Image.Dither.NONE))
    with atomic_output(path) as scratch:
        later = pictures[1:] + pictures[-2:0:-1]
        pictures[0].save(
            scratch, "GIF", save_all=True, append_images=later, duration=10 * round(100 / fps), loop=0, optimize=False
        )
