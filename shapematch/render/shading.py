"""Light what the rasteriser saw. Each kernel writes uint8 RGBA into `image` wherever `seen` is not negative."""

import numpy as np

from shapematch.jit import kernel
from shapematch.render.raster import FAR, face_normal

_CREASE = 0.6  # cosine between a vertex's normal and its face's below which the edge is drawn sharp


@kernel
def _light(image: np.ndarray, y: int, x: int, color: tuple[float, float, float], normal: tuple) -> None:
    """A soft key light from the upper left, a fill from the right, sky light and a little gloss."""
    scale = 1 / np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2 + 1e-30)
    nx, ny, nz = normal[0] * scale, normal[1] * scale, normal[2] * scale
    key = max((-0.42 * nx - 0.60 * ny + 0.68 * nz + 0.15) / 1.15, 0.0)
    fill = max(0.75 * nx + 0.1 * ny + 0.65 * nz, 0.0)
    brightness = np.sqrt(0.13 - 0.05 * ny + 0.72 * key * np.sqrt(key) + 0.20 * fill + 0.08 * max(nz, 0.0))
    gloss = 0.16 * max(-0.23 * nx - 0.33 * ny + 0.915 * nz, 0.0) ** 40
    image[y, x, 3] = 255
    for channel in range(3):
        image[y, x, channel] = np.uint8(min(max(color[channel] * brightness + gloss, 0.0), 1.0) * 255 + 0.5)


@kernel
def texel(texture: np.ndarray, u: float, v: float) -> tuple[float, float, float]:
    """Bilinear and repeating, with v = 0 at the image's bottom."""
    height, width = texture.shape[:2]
    x, y = u * width - 0.5, (1 - v) * height - 0.5
    column, row = int(np.floor(x)), int(np.floor(y))
    red = green = blue = 0.0
    for down in range(2):
        for across in range(2):
            weight = (1 - abs(y - row - down)) * (1 - abs(x - column - across)) / 255
            i, j = (row + down) % height, (column + across) % width
            red += weight * texture[i, j, 0]
            green += weight * texture[i, j, 1]
            blue += weight * texture[i, j, 2]
    return red, green, blue


@kernel
def shade_triangles(
    points: np.ndarray,
    faces: np.ndarray,
    normals: np.ndarray,
    values: np.ndarray,
    value_faces: np.ndarray,
    texture: np.ndarray,
    seen: np.ndarray,
    image: np.ndarray,
    step: int,
) -> None:
    """`values[value_faces]` holds each corner's colour or, where `texture` is not empty, its UV.

    Plain colours change slowly, so the samples of one face in a pixel of step x step are lit only once.
    """
    pixels = image.view(np.uint32)
    last = values.shape[1] - 1
    for y in range(seen.shape[0]):
        for x in range(seen.shape[1]):
            face = seen[y, x]
            if face < 0:
                continue
            above = y % step and seen[y - 1, x] == face
            if not texture.size and (above or (x % step and seen[y, x - 1] == face)):
                pixels[y, x, 0] = pixels[y - 1, x, 0] if above else pixels[y, x - 1, 0]
                continue
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            fx, fy, area = face_normal(points, a, b, c)
            dx, dy = x - points[a, 0], y - points[a, 1]
            u = (dx * (points[c, 1] - points[a, 1]) - dy * (points[c, 0] - points[a, 0])) / area
            v = ((points[b, 0] - points[a, 0]) * dy - (points[b, 1] - points[a, 1]) * dx) / area
            to_eye = np.sign(area) / np.sqrt(fx * fx + fy * fy + area * area)
            fx, fy, fz = fx * to_eye, fy * to_eye, area * to_eye
            nx = ny = nz = first = second = third = 0.0
            for corner in range(3):
                weight = 1 - u - v if corner == 0 else u if corner == 1 else v
                vertex, row = faces[face, corner], value_faces[face, corner]
                cosine = normals[vertex, 0] * fx + normals[vertex, 1] * fy + normals[vertex, 2] * fz
                smooth, flat = (weight * np.sign(cosine), 0.0) if abs(cosine) > _CREASE else (0.0, weight)
                nx += smooth * normals[vertex, 0] + flat * fx
                ny += smooth * normals[vertex, 1] + flat * fy
                nz += smooth * normals[vertex, 2] + flat * fz
                first += weight * values[row, 0]
                second += weight * values[row, 1]
                third += weight * values[row, last]
            color = texel(texture, first, second) if texture.size else (first, second, third)
            _light(image, y, x, color, (nx, ny, nz))


@kernel
def shade_balls(
    points: np.ndarray, radius: float, values: np.ndarray, texture: np.ndarray, seen: np.ndarray, image: np.ndarray
) -> None:
    """`values` holds each point's colour or, where `texture` is not empty, its UV."""
    for y in range(seen.shape[0]):
        for x in range(seen.shape[1]):
            point = seen[y, x]
            if point < 0:
                continue
            dx, dy = x - points[point, 0], y - points[point, 1]
            first, second, third = values[point, 0], values[point, 1], values[point, values.shape[1] - 1]
            color = texel(texture, first, second) if texture.size else (first, second, third)
            _light(image, y, x, color, (dx, dy, np.sqrt(max(radius * radius - dx * dx - dy * dy, 0.0)) + radius / 2))


@kernel
def darken_hollows(depth: np.ndarray, step: int, reach: int, image: np.ndarray) -> None:
    """Ambient occlusion out to `reach` pixels. `depth` has a margin of that width, and `step` units to a pixel.

    Taps come in opposite pairs, so that a slope cancels and only hollows and overlaps darken.
    """
    pairs, deepest = 14, np.float32(-20 * reach * step)
    for row in range(len(image)):
        covered = np.flatnonzero(image[row, :, 3])
        if not len(covered):
            continue
        y, left, right = row + reach, covered[0] + reach, covered[-1] + reach + 1
        here, hidden = depth[y, left:right], np.zeros(right - left, np.float32)
        for pair in range(pairs):
            span = max(reach * (pair + 1) / pairs, 1.0)
            across, down = round(span * np.cos(2.4 * pair)), round(span * np.sin(2.4 * pair))
            one, other = (
                depth[y + down, left + across : right + across],
                depth[y - down, left - across : right - across],
            )
            run = np.float32((span * step) ** 2)
            for x in range(len(here)):
                a, b = max(one[x] - here[x], deepest), max(other[x] - here[x], deepest)
                hidden[x] += max(a / np.sqrt(a * a + run) + b / np.sqrt(b * b + run), np.float32(0))
        for x in range(len(here)):
            if here[x] > FAR:
                for channel in range(3):
                    image[row, covered[0] + x, channel] *= 1 - 0.42 * hidden[x] / pairs
