"""Frames seen from one fixed camera, as a GIF."""

from collections.abc import Iterator
from itertools import islice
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
from shapematch.threads import thread_count, thread_map
from shapematch.tools.interpolation.morph import Morph

SIZE = 640, 520
GLIMPSES = 7  # from each pose to the next, to find how much room the motion takes


def save_gif(morph: Morph, frames: Iterator[np.ndarray], path: Path, fps: float) -> None:
    """The morph's (n, 3) frames, forward and then back, for ever."""
    shape = morph.source
    camera = turn(*VIEW) @ standing_frame(shape) * [[1], [-1], [1]]
    seen = (morph.vertices(t) @ camera.T for t in morph.times(GLIMPSES))
    bounds = np.array([(points.min(axis=0), points.max(axis=0)) for points in seen])
    low, high = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
    zoom = 0.9 / np.max((high - low)[:2] / SIZE)
    shift = np.r_[SIZE, 0] / 2 - zoom * (low + high) / 2
    colors, unit = own_colors(shape), zoom * sketch(shape).radius

    def drawn(vertices: np.ndarray) -> Image.Image:
        canvas = Canvas(*SIZE, WHITE)
        canvas.add_shape(vertices @ (zoom * camera.T) + shift, shape.faces, colors)
        return canvas.finish(unit)

    first = drawn(next(frames))
    palette = first.quantize(255)  # one throughout, or the colours flicker
    pictures = [first.quantize(palette=palette, dither=Image.Dither.NONE)]
    while batch := list(islice(frames, thread_count())):
        pictures += [each.quantize(palette=palette, dither=Image.Dither.NONE) for each in thread_map(drawn, batch)]
    with atomic_output(path) as scratch:
        options = {"duration": 10 * round(100 / fps), "loop": 0, "optimize": False}
        pictures[0].save(scratch, "GIF", save_all=True, append_images=pictures[1:] + pictures[-2:0:-1], **options)
