"""Shortest paths on a graph: from one set of sources, or from many sources at once."""

import numpy as np

from shapematch.geometry.graph import Graph
from shapematch.geometry.heap import drop_first, push
from shapematch.jit import Index, Real, kernel
from shapematch.threads import thread_map

BLOCK = 128  # sources relaxed together: wide enough to vectorise, narrow enough to stay in cache
STEPS = 2**15 - 1  # in the longest rough distance: two of them add up within 16 bits


@kernel
def new_frontier(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    room = len(graph.indices) + len(graph.indptr)
    return np.empty(room, np.float32), np.empty(room, np.int64)


@kernel
def spread(
    graph: Graph,
    frontier: tuple[np.ndarray, np.ndarray],
    distances: np.ndarray,
    owners: np.ndarray,
    sources: np.ndarray,
) -> None:
    """Dijkstra from the sources, lowering `distances` in place and handing on `owners`."""
    indptr, indices, lengths = graph
    keys, items = frontier
    size: Index = np.int64(0)  # a literal would compile the heap twice
    for source in sources:
        distances[source] = 0
        size = push(keys, items, size, np.float32(0), source)
    while size:
        distance, vertex = keys[0], items[0]
        size = drop_first(keys, items, size)
        if distance > distances[vertex]:
            continue
        for slot in range(indptr[vertex], indptr[vertex + 1]):
            other, further = np.int64(indices[slot]), distance + lengths[slot]
            if further < distances[other]:
                distances[other], owners[other] = further, owners[vertex]
                size = push(keys, items, size, further, other)


def nearest_sources(graph: Graph, sources: np.ndarray | list[int]) -> tuple[np.ndarray, np.ndarray]:
    """For each vertex, the distance to its nearest source and that source's place in the list (inf and -1 if none)."""
    distances, owners = np.full(graph.size, np.inf, np.float32), np.full(graph.size, -1)
    sources = np.asarray(sources, np.int64)
    owners[sources] = np.arange(len(sources))
    spread(graph, new_frontier(graph), distances, owners, np.flatnonzero(owners >= 0))  # the frontier holds each once
    return distances, owners


@kernel
def _less(a: float, b: float) -> float:
    """`min` without its care for NaN, which would stop it vectorising."""
    return a if a < b else b


@kernel
def _relax_rows(graph: Graph, orders: np.ndarray, sources: np.ndarray, far: Real | Index) -> np.ndarray:
    """row = min(row, neighbour's row + length), swept to and fro along each order until nothing changes.

    Rows have the type of the graph's lengths, and start at `far`.
    """
    indptr, indices, lengths = graph
    count, narrow = len(indptr) - 1, lengths.dtype.type
    table = np.full((count, BLOCK), far, lengths.dtype)
    changed_at, visited_at = np.zeros(count, np.int64), np.zeros(count, np.int64)
    stale = np.zeros(count, np.bool_)
    for column in range(len(sources)):
        source = sources[column]
        table[source, column], changed_at[source] = 0, 1
        for slot in range(indptr[source], indptr[source + 1]):
            stale[indices[slot]] = True
    row, fresh = np.empty(BLOCK, lengths.dtype), np.empty(count + 4, np.uint32)
    clock, sweep, busy = 1, 0, True
    while busy:
        busy = False
        for step in range(count):
            # Unsigned indices spare numba's test for negative ones.
            vertex = np.uint32(orders[(sweep // 2) % len(orders), step if sweep % 2 else count - 1 - step])
            if not stale[vertex]:
                continue
            found = 0
            for slot in range(indptr[vertex], indptr[vertex + 1]):
                fresh[found] = slot
                found += changed_at[np.uint32(indices[slot])] > visited_at[vertex]
            for padding in range(4):
                fresh[found + padding] = fresh[0]
            clock += 1
            visited_at[vertex], stale[vertex] = clock, False
            for column in range(BLOCK):
                row[column] = table[vertex, column]
            for k in range(0, found, 4):
                p, q, r, s = fresh[k], fresh[k + 1], fresh[k + 2], fresh[k + 3]
                a, b, c, d = np.uint32(indices[p]), np.uint32(indices[q]), np.uint32(indices[r]), np.uint32(indices[s])
                to_a, to_b, to_c, to_d = lengths[p], lengths[q], lengths[r], lengths[s]
                for column in range(BLOCK):
                    first = _less(narrow(table[a, column] + to_a), narrow(table[b, column] + to_b))
                    second = _less(narrow(table[c, column] + to_c), narrow(table[d, column] + to_d))
                    row[column] = _less(_less(first, second), row[column])
            lowered = np.int16(0)
            for column in range(BLOCK):
                lowered = np.int16(lowered + np.int16(row[column] < table[vertex, column]))
            if lowered:
                for column in range(BLOCK):
                    table[vertex, column] = row[column]
                changed_at[vertex], busy = clock, True
                for slot in range(indptr[vertex], indptr[vertex + 1]):
                    stale[np.uint32(indices[slot])] = True
        sweep += 1
    return table


def _far_apart_fields(graph: Graph, start: int) -> np.ndarray:
    """(3, n) distances from far-apart vertices: most shortest paths run along the order of one, or against it."""
    fields = [nearest_sources(graph, [start])[0]]
    for _ in range(2):
        nearest = np.min(fields, axis=0)
        fields.append(nearest_sources(graph, [int(np.where(np.isfinite(nearest), nearest, -1).argmax())])[0])
    return np.array(fields)


def distance_table(
    graph: Graph, sources: np.ndarray, rows: np.ndarray | None = None, rough: bool = False
) -> np.ndarray:
    """(n, k) float32 distances from every vertex, or from `rows` only, to each source; inf where there is no path.

    `rough` counts in 16-bit steps, which is three times as fast. It is for a connected graph of a few thousand
    vertices, where it is good to a thousandth of the longest distance.
    """
    sources = np.asarray(sources, np.int64)
    table = np.empty((graph.size if rows is None else len(rows), len(sources)), np.float32)
    if not len(sources):
        return table
    guides = _far_apart_fields(graph, sources[0])
    orders, step = np.argsort(guides, axis=1), np.float32(1)
    if rough:
        step = np.float32(2 * guides.max(axis=1).min() / STEPS) or step
        graph = graph._replace(lengths=np.minimum(np.round(graph.lengths / step), STEPS).astype(np.uint16))
    far = graph.lengths.dtype.type(STEPS if rough else np.inf)

    def fill(start: int) -> None:
        block = sources[start : start + BLOCK]
        fields = _relax_rows(graph, orders, block, far)[:, : len(block)]
        np.multiply(fields if rows is None else fields[rows], step, out=table[:, start : start + BLOCK])

    thread_map(fill, range(0, len(sources), BLOCK))
    return table
