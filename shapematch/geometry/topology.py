"""Which faces and vertices of a mesh hang together. Side 3f + k runs from corner k of face f to the next."""

import numpy as np

from shapematch.jit import kernel

OPEN = -1  # the twin of a side that no other face shares
CROWDED = -2  # the twin of a side that three or more faces share


@kernel
def group_slots(groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: the items of group g are `items[starts[g]:starts[g + 1]]`, in their own order."""
    starts = np.zeros(count + 2, np.int64)
    for group in groups:
        starts[group + 2] += 1
    for group in range(count):
        starts[group + 2] += starts[group + 1]
    items = np.empty(len(groups), np.int64)
    for item in range(len(groups)):
        items[starts[groups[item] + 1]] = item
        starts[groups[item] + 1] += 1
    return starts[:-1], items


@kernel
def side_twins(faces: np.ndarray, vertex_count: int) -> np.ndarray:
    """(3m,) the other side on the same edge, whichever way it runs; or OPEN, or CROWDED."""
    low, high = np.empty(faces.size, np.int64), np.empty(faces.size, np.int64)
    for side in range(faces.size):
        a, b = faces[side // 3, side % 3], faces[side // 3, (side + 1) % 3]
        low[side], high[side] = min(a, b), max(a, b)
    starts, sides = group_slots(low, vertex_count)
    twins = np.full(faces.size, OPEN, np.int64)
    first = np.full(vertex_count, -1, np.int64)
    for vertex in range(vertex_count):
        for side in sides[starts[vertex] : starts[vertex + 1]]:
            other = first[high[side]]
            if other < 0 or low[other] != vertex:
                first[high[side]] = side
            elif twins[other] == OPEN:
                twins[side], twins[other] = other, side
            else:
                if twins[other] >= 0:
                    twins[twins[other]] = CROWDED
                twins[side] = twins[other] = CROWDED
    return twins


@kernel
def root_of(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def connected_labels(cells: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Number from 0 the pieces that (m, k) faces or links make, joining only vertices of one colour."""
    parents = np.arange(len(colours))
    for cell in range(len(cells)):
        for corner in range(cells.shape[1]):
            a, b = cells[cell, corner], cells[cell, corner - 1]
            if colours[a] == colours[b]:
                a, b = root_of(parents, a), root_of(parents, b)
                parents[max(a, b)] = min(a, b)
    labels, count = np.empty(len(colours), np.int64), 0
    for vertex in range(len(colours)):
        if parents[vertex] == vertex:
            labels[vertex] = count
            count += 1
        else:
            labels[vertex] = labels[parents[vertex]]
    return labels


def piece_labels(cells: np.ndarray, vertex_count: int) -> np.ndarray:
    """(n,) the connected piece of each vertex."""
    return connected_labels(np.ascontiguousarray(cells, np.int64), np.zeros(vertex_count, np.int64))


def sort_spatially(points: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Renumber a mesh so that neighbours lie side by side in memory: the old number of each vertex, the new number of
    each, and the new faces in a new order. On a large mesh in no order, every later pass is several times faster."""
    low, high = np.quantile(points[:: len(points) // 1000 + 1], [0.01, 0.99], axis=0)
    voxels = np.clip((points - low) * (64 / ((high - low).max() or 1)), 0, 63).astype(np.uint8)
    order = group_slots(voxels @ np.array([64 * 64, 64, 1]), 64**3)[1]
    renamed = np.empty_like(order)
    renamed[order] = np.arange(len(order))
    faces = renamed.take(faces)
    return order, renamed, faces.take(group_slots(faces[:, 0] >> 8, len(points) // 256 + 1)[1], axis=0)


def sides_where(faces: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(k, 2) the ends of the sides that a (3m,) mask picks."""
    face, corner = np.divmod(np.flatnonzero(chosen), 3)
    return np.column_stack([faces[face, corner], faces[face, (corner + 1) % 3]])
