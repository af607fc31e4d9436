"""Between a file's polygons (all their corners in a row, and their sizes) and a Shape's fans of triangles."""

import numpy as np

from shapematch.shape import Shape


def runs(starts: np.ndarray, counts: np.ndarray, step: int = 1) -> np.ndarray:
    """The ranges of `counts` numbers from each of `starts`, all in a row."""
    return np.repeat(starts - step * (np.cumsum(counts) - counts), counts) + step * np.arange(counts.sum())


def fan_corners(sizes: np.ndarray) -> np.ndarray:
    """(m, 3) places in the row of corners, for each triangle. Polygons of under three corners give none."""
    counts = np.maximum(sizes - 2, 0)
    starts = np.cumsum(sizes) - sizes
    second = runs(starts + 1, counts)
    return np.stack([np.repeat(starts, counts), second, second + 1], axis=1)


def per_triangle(corner_values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(corners, ...) to (m, 3, ...)."""
    if (sizes == 3).all():
        return corner_values.reshape(len(sizes), 3, *corner_values.shape[1:])
    return corner_values[fan_corners(sizes)]


def spread(polygon_values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(p,) to (m,): each triangle takes its polygon's value."""
    return np.repeat(polygon_values, np.maximum(sizes - 2, 0))


def kept_sizes(sizes: np.ndarray) -> np.ndarray | None:
    """A Shape's `polygon_sizes`."""
    return sizes[sizes >= 3].astype(np.int64) if (sizes > 3).any() else None


def polygon_layout(shape: Shape) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each polygon's size and first triangle, and each polygon corner's place among the 3m triangle corners."""
    if (sizes := shape.polygon_sizes) is None:
        return np.full(len(shape.faces), 3), np.arange(len(shape.faces)), np.arange(shape.faces.size)
    first_triangles = np.cumsum(sizes - 2) - (sizes - 2)
    is_new = np.zeros(shape.faces.shape, bool)
    is_new[first_triangles] = True
    is_new[:, 2] = True
    return sizes, first_triangles, np.flatnonzero(is_new)


def unstrip(row: np.ndarray) -> np.ndarray:
    """The triangles of strips, where -1 starts a new strip. Every second one is listed backwards in its strip."""
    places = np.arange(len(row))
    is_second = (places - np.maximum.accumulate(np.where(row == -1, places, -1)))[:-2] % 2 == 0
    faces = np.column_stack([row[:-2], row[1:-1], row[2:]])
    faces[is_second] = faces[is_second][:, [0, 2, 1]]
    return faces[(faces != -1).all(axis=1)]
