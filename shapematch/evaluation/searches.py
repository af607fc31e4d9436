"""Shortest paths between many pairs of vertices, most of them close together."""

import numpy as np

from shapematch.geometry.graph import Graph, link_lengths
from shapematch.geometry.heap import drop_first, push
from shapematch.geometry.paths import BLOCK, distance_table, new_frontier
from shapematch.jit import kernel

SOURCES_AT_ONCE = 8 * BLOCK
# A search that has settled this share of the vertices has cost as much as a whole field does in a batch.
SEARCH_SHARE = 1 / 40
SEARCH_REACH = 0.15  # a search between points further apart than this would use up its share


@kernel
def _searched(graph: Graph, points: np.ndarray, starts: np.ndarray, ends: np.ndarray, budget: int) -> np.ndarray:
    """A* with the straight line as its bound. NaN where `budget` steps were not enough, inf where there is no path."""
    indptr, indices, lengths = graph
    keys, items = new_frontier(graph)
    distances = np.empty(len(points), np.float32)
    reached_in, settled_in = np.full(len(points), -1), np.full(len(points), -1)
    found = np.full(len(starts), np.inf)
    for pair in range(len(starts)):
        start, end, steps = starts[pair], ends[pair], 0
        x, y, z = points[end, 0], points[end, 1], points[end, 2]
        distances[start], reached_in[start] = 0, pair
        size = push(keys, items, 0, np.float32(0), start)  # type: ignore[arg-type]
        while size:
            vertex = items[0]
            if vertex == end or steps == budget:
                found[pair] = distances[end] if vertex == end else np.nan
                break
            size = drop_first(keys, items, size)
            if settled_in[vertex] == pair:
                continue
            settled_in[vertex], steps = pair, steps + 1
            for slot in range(indptr[vertex], indptr[vertex + 1]):
                other, further = np.int64(indices[slot]), distances[vertex] + lengths[slot]
                if reached_in[other] != pair or further < distances[other]:
                    distances[other], reached_in[other] = further, pair
                    rest = np.sqrt(
                        (points[other, 0] - x) ** 2 + (points[other, 1] - y) ** 2 + (points[other, 2] - z) ** 2
                    )
                    size = push(keys, items, size, np.float32(further + rest), other)  # type: ignore[arg-type]
    return found


@kernel
def _from_few_sources(starts: np.ndarray, ends: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The same pairs, some turned round so that many share a start: one field serves every pair at its vertex."""
    waiting = np.bincount(np.concatenate((starts, ends)), minlength=count)
    is_source, starts, ends = np.zeros(count, np.bool_), starts.copy(), ends.copy()
    for pair in range(len(starts)):
        a, b = starts[pair], ends[pair]
        if not is_source[a] and (is_source[b] or waiting[b] > waiting[a]):
            a, b = b, a
        starts[pair], ends[pair], is_source[a] = a, b, True
        waiting[b] -= 1
    return starts, ends


def _from_fields(graph: Graph, points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whole distance fields, a batch at a time, of which only the wanted entries are kept."""
    starts, ends = _from_few_sources(starts, ends, len(points))
    sources, slots = np.unique(starts, return_inverse=True)
    # Fields from sources that lie together settle in the same sweeps.
    order = _compact_order(points[sources])
    sources, slots = sources[order], np.argsort(order)[slots]
    found = np.empty(len(starts))
    for first in range(0, len(sources), SOURCES_AT_ONCE):
        batch = np.flatnonzero((slots >= first) & (slots < first + SOURCES_AT_ONCE))
        rows, row_of = np.unique(ends[batch], return_inverse=True)
        table = distance_table(graph, sources[first : first + SOURCES_AT_ONCE], rows)
        found[batch] = table[row_of, slots[batch] - first]
    return found


def _compact_order(points: np.ndarray) -> np.ndarray:
    """An order in which each run of BLOCK points is a cell of a k-d tree."""
    if len(points) <= BLOCK:
        return np.arange(len(points))
    order = np.argsort(points[:, np.ptp(points, axis=0).argmax()])
    halves = np.split(order, [BLOCK * max(round(len(points) / BLOCK / 2), 1)])
    return np.concatenate([half[_compact_order(points[half])] for half in halves])


def path_lengths(graph: Graph, points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(k,) from each start to its own end, inf where there is no path. `points` are those of a unit-area surface."""
    pairs, repeats = np.unique(starts * len(points) + ends, return_inverse=True)
    starts, ends = np.divmod(pairs, len(points))
    found, near = np.full(len(pairs), np.nan), link_lengths(points, np.c_[starts, ends]) < SEARCH_REACH
    found[near] = _searched(graph, points, starts[near], ends[near], int(SEARCH_SHARE * len(points)) + 16)
    far = np.flatnonzero(np.isnan(found))
    if len(far) > BLOCK // 4:
        found[far] = _from_fields(graph, points, starts[far], ends[far])
    else:
        found[far] = _searched(graph, points, starts[far], ends[far], len(points))
    return found[repeats]
