"""Shortest paths between many pairs of vertices, with no n × n table."""

import numpy as np

from shapematch.geometry.graph import Graph, link_lengths
from shapematch.geometry.heap import drop_first, push
from shapematch.geometry.paths import BLOCK, distance_table, new_frontier, spread
from shapematch.geometry.sampling import farthest_points
from shapematch.jit import kernel

SOURCES_AT_ONCE = 8 * BLOCK
# A search that has settled this share of the vertices has cost as much as a whole field does in a batch.
SEARCH_SHARE = 1 / 40
SEARCH_REACH = 0.15  # a search between points further apart than this would use up its share
SEARCH_EDGES = 30  # on a fine mesh, a first search is held to about this many edges, so that its cost is constant
MOST_FIELDS = 2500  # above this many, waypoints are cheaper than a field for each pair
FIRST_WAYPOINTS = 512
# A detour by way of a point δ off a path of length d adds about 2δ²/d. It is trusted from this many spacings on.
TRUSTED_SPACINGS = 6
SLACK = 0.007  # a shorter detour is taken too, where the triangle inequality shows that it adds no more than this
SEARCHED_AREA = 300  # the sum of squared lengths below which searching each pair is cheaper than more waypoints


@kernel
def _search_pairs(graph: Graph, points: np.ndarray, starts: np.ndarray, ends: np.ndarray, budget: int) -> np.ndarray:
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
def _share_starts(starts: np.ndarray, ends: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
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


def _read_fields(graph: Graph, points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whole distance fields, a batch at a time, of which only the wanted entries are kept."""
    sources, slots = np.unique(starts, return_inverse=True)
    # Fields from sources that lie together settle in the same sweeps.
    order = _kd_order(points[sources])
    sources, slots = sources[order], np.argsort(order)[slots]
    found = np.empty(len(starts))
    for first in range(0, len(sources), SOURCES_AT_ONCE):
        batch = np.flatnonzero((slots >= first) & (slots < first + SOURCES_AT_ONCE))
        rows, row_of = np.unique(ends[batch], return_inverse=True)
        table = distance_table(graph, sources[first : first + SOURCES_AT_ONCE], rows)
        found[batch] = table[row_of, slots[batch] - first]
    return found


def _kd_order(points: np.ndarray) -> np.ndarray:
    """An order in which each run of BLOCK points is a cell of a k-d tree."""
    if len(points) <= BLOCK:
        return np.arange(len(points))
    order = np.argsort(points[:, np.ptp(points, axis=0).argmax()])
    halves = np.split(order, [BLOCK * max(round(len(points) / BLOCK / 2), 1)])
    return np.concatenate([half[_kd_order(points[half])] for half in halves])


@kernel
def _triangle_bounds(table: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lower and upper bounds on the distances of (k, 2) pairs of rows, from those to the table's sources."""
    lower, upper = np.zeros(len(rows)), np.full(len(rows), np.inf)
    for pair in range(len(rows)):
        for column in range(table.shape[1]):
            a, b = table[rows[pair, 0], column], table[rows[pair, 1], column]
            if a + b < np.inf:
                lower[pair], upper[pair] = max(lower[pair], abs(a - b)), min(upper[pair], a + b)
    return lower, upper


def _via_waypoints(graph: Graph, edges: Graph, points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Lengths of (k, 2) pairs by the best path through one of some evenly spread waypoints; NaN for short pairs.

    Each round takes four times the waypoints, for the pairs that were too short for the last. Its fields reach half as
    far, so every round costs about the same.
    """
    found, least, waiting = np.full(len(pairs), np.inf), link_lengths(points, pairs), np.arange(len(pairs))
    count, reach, frontier = FIRST_WAYPOINTS, np.inf, new_frontier(edges)
    while count < len(points) / 2 and (np.minimum(found[waiting], 1) ** 2).sum() > SEARCHED_AREA:
        waypoints = farthest_points(edges, count, pairs[0, 0])
        for block in waypoints[_kd_order(points[waypoints])].reshape(-1, BLOCK):
            distances = np.full(len(points), reach, np.float32)
            spread(edges, frontier, distances, np.zeros(len(points), np.int64), block)
            is_near = distances < np.float32(reach)
            if len(served := waiting[is_near[pairs[waiting]].all(axis=1)]):
                places = np.cumsum(is_near) - 1
                table = distance_table(graph if is_near.all() else graph.within(is_near)[0], places[block])
                lower, upper = _triangle_bounds(table, places[pairs[served]])
                found[served] = np.minimum(found[served], upper)
                if reach == np.inf:  # distances within a part of the graph may be too long to bound any from below
                    least[served] = np.maximum(least[served], lower)
        shortest_trusted = TRUSTED_SPACINGS / np.sqrt(count)
        waiting = waiting[(found[waiting] < shortest_trusted) & (found[waiting] > (1 + SLACK) * least[waiting])]
        count, reach = 4 * count, 0.7 * shortest_trusted  # the best waypoints lie near a path's middle
    found[waiting] = np.nan
    return found


def path_lengths(
    graph: Graph, points: np.ndarray, starts: np.ndarray, ends: np.ndarray, edges: Graph | None = None
) -> np.ndarray:
    """(k,) from each start to its own end on a unit-area surface, inf where there is no path.

    Given the mesh's `edges`, thousands of long paths go by way of waypoints: a little longer, in about linear time.
    """
    keys, repeats = np.unique(starts * len(points) + ends, return_inverse=True)
    pairs, found = np.column_stack(np.divmod(keys, len(points))), np.full(len(keys), np.nan)

    def search(chosen: np.ndarray, budget: float) -> None:
        found[chosen] = _search_pairs(graph, points, pairs[chosen, 0], pairs[chosen, 1], int(budget))

    reach = min(SEARCH_REACH, SEARCH_EDGES / np.sqrt(len(points)))
    search(link_lengths(points, pairs) < reach, min(SEARCH_SHARE * len(points), SEARCH_EDGES**2 / 4) + 16)
    far = np.flatnonzero(np.isnan(found))
    if len(far) > BLOCK // 4:
        starts, ends = _share_starts(pairs[far, 0], pairs[far, 1], len(points))
        if edges is None or len(np.unique(starts)) <= MOST_FIELDS:
            found[far] = _read_fields(graph, points, starts, ends)
        else:
            found[far] = _via_waypoints(graph, edges, points, pairs[far])
    search(np.isnan(found), len(points))
    return found[repeats]
