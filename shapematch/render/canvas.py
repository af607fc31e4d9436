"""One picture in the making: shapes, their shadows, then marks on top."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from shapematch.geometry.nearest import nearest_points
from shapematch.io.given import numbers
from shapematch.render.colors import Colors, Textured, vertex_colors
from shapematch.render.raster import FAR, draw_balls, draw_triangles, unsigned_normals
from shapematch.render.shading import darken_hollows, shade_balls, shade_triangles
from shapematch.shape import as_image

WHITE = (255, 255, 255)
_NO_TEXTURE = np.empty((0, 0, 3), np.uint8)
_SHADOW = (40, 46, 66)


class Canvas:
    """Takes screen points in pixels: x right, y down, z towards the eye. Draws finer, against jagged edges."""

    def __init__(self, width: int, height: int, background: tuple[int, int, int], step: int | None = None):
        self.step = step or (3 if width * height < 300_000 else 2)
        self.size = width, height
        self.floor = Image.new("RGB", self.size, background)
        self.depth = np.full((height * self.step, width * self.step), FAR, np.float32)
        self.image = np.zeros((*self.depth.shape, 4), np.uint8)

    def add_shape(self, points: np.ndarray, faces: np.ndarray, colors: Colors, radius: float | None = None) -> None:
        """A mesh, or with no faces a ball at each point: of `radius` pixels, or as large as closes the gaps."""
        points = np.ascontiguousarray(points * self.step + (self.step - 1) / 2)
        faces = np.array(faces, np.int64, order="C")
        values, value_faces, texture = _paint(colors, len(points), faces)
        radius = self.step * (radius or 0.0)
        if not radius and not len(faces):
            radius = _spacing(points, len(self.depth) / 60)
        # Only the rows that the shape covers, so that a grid of shapes costs no more than one large one.
        top = max(int(points[:, 1].min() - radius), 0) // self.step * self.step
        rows = slice(top, max(int(points[:, 1].max() + radius) + 2, 0))
        points[:, 1] -= top
        depth, image = self.depth[rows], self.image[rows]
        seen = np.full(depth.shape, -1, np.int32)
        if len(faces):
            draw_triangles(points, faces, depth, seen)
            normals = unsigned_normals(points, faces)
            shade_triangles(points, faces, normals, values, value_faces, texture, seen, image, self.step)
        else:
            draw_balls(points, radius, depth, seen)
            shade_balls(points, radius, values, texture, seen, image)

    def add_shadow(self, below: np.ndarray, heights: np.ndarray, unit: float) -> None:
        """A soft shadow from (k, 2) floor pixels under points at (k,) heights, in a shape of `unit` pixels' radius."""
        corner = np.floor(below.min(axis=0) - 0.4 * unit).astype(int)
        width, height = (np.ceil(below.max(axis=0) + 0.4 * unit) - corner + 1).astype(int)
        for reach, blur, strength in ((np.inf, 0.085, 0.2), (0.12, 0.025, 0.35)):
            mask = Image.new("L", (width, height))
            draw = ImageDraw.Draw(mask)
            for x, y in (below - corner)[heights < reach][:: 4 if reach > 1 else 1].tolist():
                draw.ellipse((x - 0.08 * unit, y - 0.02 * unit, x + 0.08 * unit, y + 0.02 * unit), int(255 * strength))
            self.floor.paste(_SHADOW, tuple(corner.tolist()), mask.filter(ImageFilter.GaussianBlur(blur * unit)))

    def visible(self, points: np.ndarray, slack: float) -> np.ndarray:
        """Which (k, 3) points lie no more than `slack` pixels behind what has been drawn."""
        x, y = (points[:, :2] * self.step + self.step / 2).astype(int).T
        height, width = self.depth.shape
        return self.depth[y.clip(0, height - 1), x.clip(0, width - 1)] <= (points[:, 2] + slack) * self.step

    def finish(self, unit: float) -> Image.Image:
        """The picture so far, with hollows shaded at the scale of a shape of `unit` pixels' radius."""
        # Samples that see nothing are zero, so the averaged colours come out multiplied by their coverage.
        samples = Image.frombuffer("CMYK", self.depth.shape[::-1], self.image)  # any four plain channels, with no copy
        shapes = np.array(samples.reduce(self.step))
        middles, reach = self.depth[self.step // 2 :: self.step, self.step // 2 :: self.step], math.ceil(0.13 * unit)
        darken_hollows(np.pad(middles, reach, "edge"), self.step, reach, shapes)
        layer = Image.frombuffer("RGBa", self.size, shapes.tobytes()).convert("RGBA")
        picture = self.floor.copy()
        picture.paste(layer, mask=layer)
        return picture


def _paint(colors: Colors, count: int, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A table of colours or UVs, each corner's row in it, and the texture."""
    if not isinstance(colors, Textured):
        return vertex_colors(colors, count), faces, _NO_TEXTURE
    per_corner = [(len(faces), 3, 2)] if len(faces) else []
    uv = np.nan_to_num(numbers(colors.uv, "uv", (count, 2), *per_corner).astype(float), posinf=0, neginf=0)
    rows = faces if uv.ndim == 2 else np.arange(faces.size).reshape(-1, 3)
    return np.ascontiguousarray(uv.reshape(-1, 2)), rows, np.array(as_image(colors.image).convert("RGB"))


def _spacing(points: np.ndarray, most: float) -> float:
    """A ball radius that about closes a cloud's gaps."""
    some = points[np.random.default_rng(0).permutation(len(points))[:20_000]]
    distances = nearest_points(some, some[:1000], min(5, len(some)))[0].reshape(min(len(some), 1000), -1)
    gap = 0.8 * np.median(distances[:, -1]) * np.sqrt(len(some) / len(points))
    return float(max(min(gap or most, most), 1.5))
