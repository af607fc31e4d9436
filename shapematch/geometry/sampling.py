"""Evenly spread vertices of a graph."""

import numpy as np

from shapematch.geometry.graph import Graph
from shapematch.geometry.heap import drop_first, push
from shapematch.geometry.paths import new_frontier, spread
from shapematch.jit import Index, kernel


@kernel
def farthest_points(graph: Graph, count: int, first: int) -> np.ndarray:
    """`first`, then each time the vertex farthest along the graph from those chosen: every prefix is evenly spread."""
    total = len(graph.indptr) - 1
    samples = np.full(min(count, total), first, np.int64)
    distances, owners = np.full(total, np.inf, np.float32), np.zeros(total, np.int64)
    frontier = new_frontier(graph)
    spread(graph, frontier, distances, owners, samples[:1])
    # Distances only fall, so an entry here is an upper bound, and is renewed when it comes to the top.
    keys, items = np.empty(total, np.float32), np.empty(total, np.int64)
    size: Index = np.int64(0)
    for vertex in range(total):
        if vertex != first:
            size = push(keys, items, size, -distances[vertex], vertex)
    for chosen in range(1, len(samples)):
        while -keys[0] > distances[items[0]]:
            vertex = items[0]
            size = push(keys, items, drop_first(keys, items, size), -distances[vertex], vertex)
        samples[chosen] = items[0]
        size = drop_first(keys, items, size)
        spread(graph, frontier, distances, owners, samples[chosen : chosen + 1])
    return samples


@kernel
def poisson_disk_cells(graph: Graph, order: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Take, in order, each vertex that is `radius` from all those taken. Returns their Voronoi cells, and them."""
    distances, cells = np.full(len(order), radius, np.float32), np.full(len(order), -1)
    frontier, centres, count = new_frontier(graph), np.empty(len(order), np.int64), 0
    for vertex in order:
        if cells[vertex] < 0:
            cells[vertex], centres[count] = count, vertex
            spread(graph, frontier, distances, cells, centres[count : count + 1])
            count += 1
    return cells, centres[:count]
