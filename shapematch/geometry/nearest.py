"""Nearest neighbours among points, by a k-d tree with tight boxes, split at the middle of the longest side.

SciPy's is slower and adds a tenth to a command's start; pykdtree brings an OpenMP runtime, which hangs after a fork.
"""

import numpy as np

from shapematch.jit import kernel
from shapematch.threads import thread_count, thread_map

LEAF = 16
QUERIES_PER_THREAD = 4000


@kernel
def _build(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Sort the points in place. Returns their old numbers, each node's (start, end, first child), boxes and depth."""
    count, dims = points.shape
    order, nodes, boxes = np.arange(count), np.empty((2 * count, 4), np.int64), np.empty((2 * count, 2, dims))
    nodes[0, 0], nodes[0, 1], nodes[0, 3] = 0, count, 1
    node, total = 0, 1
    while node < total:
        start, end, longest, extent = nodes[node, 0], nodes[node, 1], 0, 0.0
        for axis in range(dims):
            low, high = np.inf, -np.inf
            for row in range(np.uint64(start), np.uint64(end)):
                value = points[row, axis]
                low, high = value if value < low else low, value if value > high else high
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
            if high - low > extent:
                longest, extent = axis, high - low
        nodes[node, 2] = 0
        if end - start > LEAF:
            middle, cut = boxes[node, 0, longest] + extent / 2, start
            for row in range(np.uint64(start), np.uint64(end)):
                below, slot = points[row, longest] < middle, np.uint64(cut)
                for axis in range(dims):
                    points[row, axis], points[slot, axis] = points[slot, axis], points[row, axis]
                order[row], order[slot] = order[slot], order[row]
                cut += below
            if not start < cut < end:  # the points are all equal
                cut = (start + end) // 2
            nodes[node, 2], nodes[total, 3], nodes[total + 1, 3] = total, nodes[node, 3] + 1, nodes[node, 3] + 1
            nodes[total, 0], nodes[total, 1], nodes[total + 1, 0], nodes[total + 1, 1] = start, cut, cut, end
            total += 2
        node += 1
    return order, nodes[:total], boxes[:total], nodes[total - 1, 3]


@kernel
def _larger(a: float, b: float) -> float:
    """`max` without its care for NaN, which costs a branch."""
    return a if a > b else b


@kernel
def _search(
    points: np.ndarray, nodes: np.ndarray, boxes: np.ndarray, depth: int, queries: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    squares, found = np.full((len(queries), count), np.inf), np.zeros((len(queries), count), np.int64)
    waiting, bounds = np.empty(depth + 1, np.uint64), np.empty(depth + 1)
    for query in range(len(queries)):
        waiting[0], bounds[0], top, worst = 0, 0.0, 1, np.inf
        while top:
            top -= 1
            node, bound = waiting[top], bounds[top]
            while bound < worst and nodes[node, 2]:
                left, right = np.uint64(nodes[node, 2]), np.uint64(nodes[node, 2] + 1)
                to_left = to_right = 0.0
                for axis in range(points.shape[1]):
                    value = queries[query, axis]
                    a = _larger(_larger(boxes[left, 0, axis] - value, value - boxes[left, 1, axis]), 0.0)
                    b = _larger(_larger(boxes[right, 0, axis] - value, value - boxes[right, 1, axis]), 0.0)
                    to_left, to_right = to_left + a * a, to_right + b * b
                node, bound = (left, to_left) if to_left < to_right else (right, to_right)
                waiting[top], bounds[top] = left + right - node, _larger(to_left, to_right)
                top += 1
            if not bound < worst:
                continue
            for row in range(np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1])):
                square = 0.0
                for axis in range(points.shape[1]):
                    square += (points[row, axis] - queries[query, axis]) ** 2
                if square < worst:
                    rank = count - 1
                    while rank and squares[query, rank - 1] > square:
                        squares[query, rank], found[query, rank] = squares[query, rank - 1], found[query, rank - 1]
                        rank -= 1
                    squares[query, rank], found[query, rank] = square, row
                    worst = squares[query, count - 1]
    return squares, found


class KDTree:
    """Over (n, d) points, for several rounds of queries. `order` lists the points leaf by leaf."""

    def __init__(self, points: np.ndarray) -> None:
        if not len(points):
            raise ValueError("a k-d tree needs at least one point")
        self._points = np.array(points, np.float64, order="C")
        self.order, self._nodes, self._boxes, self._depth = _build(self._points)

    def query(self, queries: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Distances and indices of each query's nearest points: (k,), or (k, count) when count > 1.

        Where there are too few points, the distance is infinite.
        """
        queries = np.require(queries, np.float64, ("C", "W"))
        if queries.shape[1:] != self._points.shape[1:] or count < 1:
            raise ValueError(
                f"cannot find {count} neighbours of {queries.shape} queries in {self._points.shape} points"
            )

        def search(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return _search(self._points, self._nodes, self._boxes, self._depth, block, int(count))

        if (threads := min(thread_count(), len(queries) * count // QUERIES_PER_THREAD)) > 1:
            squares, found = map(
                np.concatenate, zip(*thread_map(search, np.array_split(queries, threads)), strict=True)
            )
        else:
            squares, found = search(queries)
        shape = (len(queries), count) if count > 1 else (len(queries),)
        return np.sqrt(squares).reshape(shape), self.order[found].reshape(shape)


def nearest_points(points: np.ndarray, queries: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Distances and indices of each query's nearest points: (k,), or (k, count) when count > 1."""
    return KDTree(points).query(queries, count)


def neighbour_links(points: np.ndarray, count: int) -> np.ndarray:
    """(n · count, 2): each point with each of its nearest others."""
    near = nearest_points(points, points, min(count + 1, len(points)))[1].reshape(len(points), -1)
    return np.column_stack([np.repeat(np.arange(len(points)), near.shape[1]), near.ravel()])
