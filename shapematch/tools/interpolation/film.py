"""Frames seen from one fixed camera, as a GIF."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from shapematch.io.atomic import atomic_output
from shapematch.render import standing_frame
from shapematch.render.canvas import WHITE, Canvas
from shapematch.render.colors import own_colors
from shapematch.render.layout import turn
from shapematch.render.lettering import caution_band
from shapematch.render.pictures import VIEW
from shapematch.render.surface import sketch
from shapematch.threads import thread_count, thread_map
from shapematch.tools.interpolation.morph import Morph

SIZE, MARGIN = (640, 520), 26  # pixels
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

    # Only the box that the motion stays in is drawn and encoded, over a backdrop that the first frame brings.
    box = np.minimum(zoom * (high - low)[:2] + 2 * MARGIN, SIZE).astype(int)
    left, top = ((SIZE - box) // 2).tolist()
    band, backdrop = caution_band(morph.cautions, SIZE[0], 16), Image.new("RGB", SIZE, WHITE)
    backdrop.paste(band)

    def draw(vertices: np.ndarray) -> Image.Image:
        canvas = Canvas(int(box[0]), int(box[1]), WHITE, step=2)
        canvas.add_shape(vertices @ (zoom * camera.T) + shift - [left, top, 0], shape.faces, colors)
        picture = canvas.finish(unit)
        picture.paste(band, (-left, -top))
        return picture

    backdrop.paste(draw(next(frames)), (left, top))
    palette = backdrop.reduce(2).quantize(255)  # one throughout, or the colours flicker

    def encode(picture: Image.Image, corner: tuple[int, int]) -> bytes:
        indexed = picture.quantize(palette=palette, dither=Image.Dither.NONE)
        return b"".join(GifImagePlugin.getdata(indexed, corner, duration=10 * round(100 / fps)))

    encoded = [encode(backdrop, (0, 0))]
    while batch := list(islice(frames, 4 * thread_count())):
        encoded += thread_map(lambda vertices: encode(draw(vertices), (left, top)), batch)
    # Pillow's own writer would compress each frame again for the way back.
    header = GifImagePlugin.getheader(palette.resize(SIZE), info={"loop": 0, "optimize": False})[0]
    with atomic_output(path) as scratch:
        scratch.write_bytes(b"".join([*header, *encoded, *encoded[-2:0:-1], b";"]))
