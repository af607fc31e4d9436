"""Between a file's polygons (all their corners in a row, and their sizes) and a Shape's triangles.

A polygon of k corners is k - 2 consecutive triangles. The first starts at the polygon's first corner, and each later
one (a, b, c) adds the corner c between b and a. So the file's corner order can be rebuilt from the triangles alone,
whether they fan out from the first corner or, in a concave polygon, do not.
"""

import numpy as np

from shapematch.shape import Shape


def runs(starts: np.ndarray, counts: np.ndarray, step: int = 1) -> np.ndarray:
    """The ranges of `counts` numbers from each of `starts`, concatenated."""
    return np.repeat(starts - step * (np.cumsum(counts) - counts), counts) + step * np.arange(counts.sum())


def fan_corners(sizes: np.ndarray) -> np.ndarray:
    """(m, 3) indices into the row of corners, for each triangle. Polygons of under three corners give none."""
    counts = np.maximum(sizes - 2, 0)
    starts = np.cumsum(sizes) - sizes
    second = runs(starts + 1, counts)
    return np.stack([np.repeat(starts, counts), second, second + 1], axis=1)


def per_triangle(corner_values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(corners, ...) to (m, 3, ...), as fans."""
    if (sizes == 3).all():
        return corner_values.reshape(len(sizes), 3, *corner_values.shape[1:])
    return corner_values[fan_corners(sizes)]


def spread(polygon_values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(p, ...) to (m, ...): each triangle takes its polygon's value."""
    return np.repeat(polygon_values, np.maximum(sizes - 2, 0), axis=0)


def kept_sizes(sizes: np.ndarray) -> np.ndarray | None:
    """A Shape's `polygon_sizes`."""
    return sizes[sizes >= 3].astype(np.int64) if (sizes > 3).any() else None


def polygon_layout(shape: Shape) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each polygon's size and first triangle, and each polygon corner's index among the 3m triangle corners."""
    faces = shape.faces
    if (sizes := shape.polygon_sizes) is None:
        return np.full(len(faces), 3), np.arange(len(faces)), np.arange(faces.size)
    first_triangles, starts = np.cumsum(sizes - 2) - (sizes - 2), np.cumsum(sizes) - sizes
    is_new = np.zeros(faces.shape, bool)
    is_new[first_triangles] = is_new[:, 2] = True
    places = np.flatnonzero(is_new)
    previous = np.roll(faces, 1, axis=0)
    breaks_fan = ~is_new[:, 0] & ((faces[:, 0] != previous[:, 0]) | (faces[:, 1] != previous[:, 2]))
    is_concave = np.logical_or.reduceat(breaks_fan, first_triangles)
    quads = starts[is_concave & (sizes == 4)]
    places[quads + 2], places[quads + 3] = places[quads + 3], places[quads + 2]
    for polygon in np.flatnonzero(is_concave & (sizes > 4)):
        corners = places[starts[polygon] :][: sizes[polygon]]
        corners[:] = corners[_outline(faces[first_triangles[polygon] :][: sizes[polygon] - 2].tolist())]
    return sizes, first_triangles, places


def _outline(triangles: list[list[int]]) -> list[int]:
    """The order of a polygon's corners, which are numbered as its triangles add them."""
    a, b, c = triangles[0]
    edge_starts, following = {(a, b): 0, (b, c): 1, (c, a): 2}, [1, 2, 0]
    for new, (a, b, c) in enumerate(triangles[1:], 3):
        before = edge_starts.pop((b, a), new - 1)
        following.append(following[before])
        following[before], edge_starts[b, c], edge_starts[c, a] = new, before, new
    order = [0]
    while following[order[-1]]:
        order.append(following[order[-1]])
    return order


def flip_faces(shape: Shape) -> Shape:
    """Each polygon from the same first corner, the other way round."""
    sizes, _, places = polygon_layout(shape)
    starts = np.cumsum(sizes) - sizes
    backwards = runs(starts + sizes, sizes, -1)
    backwards[starts] = starts
    return split_concave(shape.with_corners(per_triangle(places[backwards], sizes), shape.polygon_sizes))


def split_concave(shape: Shape) -> Shape:
    """From fans: each polygon whose fan overlaps itself is triangulated again, so that it is covered once."""
    if shape.polygon_sizes is None:
        return shape
    sizes, first_triangles, places = polygon_layout(shape)
    a, b, c = (shape.vertices[corner] for corner in shape.faces.T)
    normals = np.cross(b - a, c - a)
    polygon_normals = np.add.reduceat(normals, first_triangles)
    is_backwards = np.einsum("ij,ij->i", normals, spread(polygon_normals, sizes)) < 0
    if not is_backwards.any():
        return shape
    triangles, starts = np.arange(shape.faces.size).reshape(-1, 3), np.cumsum(sizes) - sizes
    is_concave = np.logical_or.reduceat(is_backwards, first_triangles)
    quads = is_concave & (sizes == 4)  # there may be many, and they only need their other diagonal
    triangles[first_triangles[quads, None] + [0, 1]] = places[starts[quads, None, None] + [[0, 1, 3], [3, 1, 2]]]
    for polygon in np.flatnonzero(is_concave & (sizes > 4)):
        corners, normal = places[starts[polygon] :][: sizes[polygon]], polygon_normals[polygon]
        vertices, axis = shape.faces.ravel()[corners], int(np.abs(normal).argmax())
        x, y = shape.vertices[vertices].T[[axis - 2, axis - 1]]
        ears = np.array(_clip_ears(x + 1j * y * np.sign(normal[axis])))
        # Where a polygon repeats a vertex, the triangles may not show the corner order; then the fan stays.
        if (np.diff(np.r_[ears[0], ears[1:, 2]][_outline(vertices[ears].tolist())]) == 1).all():
            triangles[first_triangles[polygon] :][: len(ears)] = corners[ears]
    return shape.with_corners(triangles, sizes)


def _clip_ears(points: np.ndarray) -> list[tuple[int, int, int]]:
    """Triangulate an anticlockwise polygon of complex points by ear clipping, in one scan (Kong et al. 1990)."""
    edges = np.roll(points, -1) - points
    reflex = points[(np.roll(edges, 1).conj() * edges).imag <= 0]  # only these can lie inside an ear

    def is_ear(a: complex, b: complex, c: complex) -> bool:
        if ((b - a).conjugate() * (c - b)).imag <= 0:
            return False
        sides = (((q - p).conjugate() * (reflex - p)).imag >= 0 for p, q in ((a, b), (b, c), (c, a)))
        return set(reflex[np.logical_and.reduce(list(sides))].tolist()) <= {a, b, c}

    at, kept, ears = points.tolist(), [0], list[tuple[int, int, int]]()
    for ahead in *range(1, len(at)), 0:
        while len(kept) > 1 and len(ears) < len(at) - 3 and is_ear(at[kept[-2]], at[kept[-1]], at[ahead]):
            ears.append((ahead, kept[-2], kept.pop()))
        kept.append(ahead)
    # One triangle is left, unless the polygon crosses itself.
    return [(0, kept[place], kept[place + 1]) for place in range(1, len(kept) - 2)] + ears[::-1]


def unstrip(row: np.ndarray) -> np.ndarray:
    """The triangles of strips, where -1 starts a new strip. Every second one is listed backwards in its strip."""
    places = np.arange(len(row))
    is_second = (places - np.maximum.accumulate(np.where(row == -1, places, -1)))[:-2] % 2 == 0
    faces = np.column_stack([row[:-2], row[1:-1], row[2:]])
    faces[is_second] = faces[is_second][:, [0, 2, 1]]
    return faces[(faces != -1).all(axis=1)]
