"""Where a mesh passes through itself."""

import numpy as np

from shapematch.geometry.vectors import cross, dot, minus, row
from shapematch.jit import kernel


def morton_order(points: np.ndarray) -> np.ndarray:
    """An order of (n, 3) points in which every run is compact."""
    cells = ((points - points.min(axis=0)) * (1023 / (np.ptp(points) or 1))).astype(np.int64)
    spread = sum((np.arange(1024) >> bit & 1) << 3 * bit for bit in range(10))
    return np.argsort(np.take(spread, cells) @ [1, 2, 4])


@kernel
def box_tree(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(2 · leaves, 6) lower and upper corners. Box i holds boxes 2i and 2i + 1, and the leaves are the faces."""
    leaves = 1
    while leaves < len(faces):
        leaves *= 2
    boxes = np.empty((2 * leaves, 6))
    for box in range(2 * leaves - 1, 0, -1):
        for axis in range(3):
            if box < leaves:
                low = min(boxes[2 * box, axis], boxes[2 * box + 1, axis])
                high = max(boxes[2 * box, 3 + axis], boxes[2 * box + 1, 3 + axis])
            elif box - leaves < len(faces):
                a, b, c = row(faces, box - leaves)
                low = min(points[a, axis], points[b, axis], points[c, axis])
                high = max(points[a, axis], points[b, axis], points[c, axis])
            else:
                low, high = np.inf, -np.inf
            boxes[box, axis], boxes[box, 3 + axis] = low, high
    return boxes


@kernel
def _pierces(points: np.ndarray, ours: tuple, theirs: tuple) -> bool:
    """Whether a side of one triangle passes through the inside of another."""
    a, b, c = row(points, theirs[0]), row(points, theirs[1]), row(points, theirs[2])
    normal = cross(minus(b, a), minus(c, a))
    margin = 1e-12 * dot(normal, normal) ** 1.5  # so that rounding makes no crossing of faces in one plane
    for k in range(3):
        p, q = row(points, ours[k]), row(points, ours[(k + 1) % 3])
        if dot(normal, minus(p, a)) * dot(normal, minus(q, a)) < -margin:
            along, u, v, w = minus(q, p), minus(a, p), minus(b, p), minus(c, p)
            sides = dot(along, cross(u, v)), dot(along, cross(v, w)), dot(along, cross(w, u))
            if min(sides) > 0 or max(sides) < 0:
                return True
    return False


@kernel
def crossing_faces(points: np.ndarray, faces: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """(k, 2) the pairs of faces that pass through each other and share no vertex, of which the (m,) mask has either.

    It is quick where the faces are in `morton_order`. At most m pairs are given.
    """
    boxes, stack = box_tree(points, faces), np.empty(64, np.int64)
    leaves, pairs, count = len(boxes) // 2, np.empty((len(faces), 2), np.int64), 0
    for face in np.flatnonzero(asked):
        ours, own, top, stack[0] = row(faces, face), leaves + face, 1, 1
        while top and count < len(pairs):
            top -= 1
            box, overlaps = stack[top], True
            for axis in range(3):
                overlaps &= (boxes[box, axis] <= boxes[own, 3 + axis]) & (boxes[own, axis] <= boxes[box, 3 + axis])
            if overlaps and box < leaves:
                stack[top], stack[top + 1], top = 2 * box, 2 * box + 1, top + 2
            elif overlaps and (box > own or not asked[box - leaves]):
                theirs = row(faces, box - leaves)
                apart = not (ours[0] in theirs or ours[1] in theirs or ours[2] in theirs)
                if apart and (_pierces(points, ours, theirs) or _pierces(points, theirs, ours)):
                    pairs[count, 0], pairs[count, 1], count = face, box - leaves, count + 1
    return pairs[:count]
