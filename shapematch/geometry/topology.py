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
    # A counting sort of the sides by their lower vertex. Narrow and unsigned numbers save memory and numba's checks.
    ends = np.zeros(vertex_count + 1, np.uint32)
    for face in range(len(faces)):
        for k in range(3):
            ends[np.uint32(min(faces[face, k], faces[face, k - 2]) + 1)] += 1
    for vertex in range(vertex_count):
        ends[vertex + 1] += ends[vertex]
    sides, highs = np.empty(faces.size, np.uint32), np.empty(faces.size, np.uint32)
    for face in range(len(faces)):
        for k in range(3):
            a, b = np.uint32(faces[face, k]), np.uint32(faces[face, k - 2])
            slot = ends[min(a, b)]
            sides[slot], highs[slot], ends[min(a, b)] = 3 * face + k, max(a, b), slot + 1
    # For each edge at one vertex: its number of sides in the high bits, and the sum of their numbers in the low ones.
    twins, tallies, start = np.empty(faces.size, np.int64), np.zeros(vertex_count, np.int64), np.uint32(0)
    for end in ends:
        for slot in range(start, end):
            tallies[highs[slot]] += (1 << 34) + sides[slot]
        for slot in range(start, end):
            count, twin = tallies[highs[slot]] >> 34, tallies[highs[slot]] - (2 << 34) - sides[slot]
            twins[sides[slot]] = twin if count == 2 else OPEN if count == 1 else CROWDED
        for slot in range(start, end):
            tallies[highs[slot]] = 0
        start = end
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
    voxels, scale = np.zeros(len(points), np.int64), 64 / ((high - low).max() or 1)
    for axis in range(3):
        voxels += np.clip((points[:, axis] - low[axis]) * scale, 0, 63).astype(np.int32) << 6 * axis
    order = group_slots(voxels, 64**3)[1]
    renamed = np.empty_like(order)
    renamed[order] = np.arange(len(order))
    faces = renamed.take(faces)
    return order, renamed, faces.take(group_slots(faces[:, 0] >> 8, len(points) // 256 + 1)[1], axis=0)


def sides_where(faces: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(k, 2) the ends of the sides that a (3m,) mask picks."""
    face, corner = np.divmod(np.flatnonzero(chosen), 3)
    return np.column_stack([faces[face, corner], faces[face, (corner + 1) % 3]])
