"""A bounded number of nodes that steer every vertex, whatever the shape's size and state of repair."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import weight_matrix
from shapematch.geometry.graph import Graph, link_graph
from shapematch.geometry.measures import lengths_of, mean_by, sum_by
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.rotations import nearest_rotations
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.surface import Surface
from shapematch.jit import kernel

NODES = 1500
STEERING = 4  # nodes to a vertex


@dataclass(frozen=True)
class Nodes:
    graph: Graph  # nodes are neighbours where their cells touch
    cells: np.ndarray  # (proxy,) the node nearest to each proxy vertex along the surface
    origin: np.ndarray  # (proxy,) the file's vertex at each proxy vertex
    areas: np.ndarray  # (proxy,) all above 0
    steering: np.ndarray  # (n, STEERING) nodes for each vertex of the file
    weights: np.ndarray  # (n, STEERING), rows sum to 1; a vertex that is a node follows that node alone

    def blend(self) -> sparse.csr_array:
        """(n, k): from values at the nodes to values at the file's vertices."""
        return weight_matrix(self.steering, self.weights, self.graph.size)

    def neighbours(self) -> sparse.csr_array:
        """(k, k) ones between the nodes that are linked."""
        indptr, indices, _ = self.graph
        return sparse.csr_array((np.ones(len(indices)), indices, indptr), (self.graph.size,) * 2)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(k,) sums of (proxy,) values over each node's cell."""
        return np.bincount(self.cells, values, self.graph.size)

    def centres(self, pose: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """(k, 3) the middle of each node's cell in an (n, 3) pose, with the proxy vertices weighed by `areas`."""
        return mean_by(self.cells, pose[self.origin], areas, self.graph.size)

    def rotations(self, start: np.ndarray, end: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """(k, 3, 3) the best turn between two (n, 3) poses, over each node's cell and its neighbours'."""
        count, ones = self.graph.size, np.ones(len(areas))
        start, end = (np.column_stack([pose[self.origin], ones]) for pose in (start, end))
        own = sum_by(self.cells, np.einsum("n,na,nb->nab", areas, end, start), count).reshape(count, 16)
        sums = (own + self.neighbours() @ own).reshape(count, 4, 4)
        covariances = sums[:, :3, :3] - sums[:, :3, 3:] * sums[:, 3:, :3] / sums[:, 3:, 3:]
        return nearest_rotations(covariances / (lengths_of(covariances.reshape(count, 9))[:, None, None] + 1e-300))


@kernel
def _shepard_weights(
    graph: Graph, places: np.ndarray, owners: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(1/d − 1/r)² for the nearest of each point's own node and its neighbours, with r the distance to the next one.

    A node's weight has fallen to zero by the time that another takes its place, so the blend has no steps.
    """
    indptr, indices, _ = graph
    steering, weights = np.empty((len(points), STEERING), np.int32), np.empty((len(points), STEERING))
    nearest, closeness = np.empty(STEERING + 2, np.int32), np.empty(STEERING + 2)
    for point in range(len(points)):
        own = owners[point]
        nearest[:], closeness[:] = own, 0.0
        for slot in range(indptr[own] - 1, indptr[own + 1]):
            node = own if slot < indptr[own] else indices[slot]
            gap = 1e-24
            for axis in range(3):
                gap += (points[point, axis] - places[node, axis]) ** 2
            value, rank = 1 / np.sqrt(gap), STEERING + 1
            while rank and closeness[rank - 1] < value:
                nearest[rank], closeness[rank] = nearest[rank - 1], closeness[rank - 1]
                rank -= 1
            nearest[rank], closeness[rank] = node, value
        total = 0.0
        for rank in range(STEERING):
            steering[point, rank] = nearest[rank]
            weights[point, rank] = (closeness[rank] - closeness[STEERING]) ** 2 + 1e-30
            total += weights[point, rank]
        for rank in range(STEERING):
            weights[point, rank] /= total
    return steering, weights


def nodes_at(surface: Surface, vertices: np.ndarray, chosen: np.ndarray) -> Nodes:
    """Nodes at the (k,) chosen ones of the file's vertices."""
    graph, points = surface.proxy.graph(), surface.frame(vertices)
    cells = nearest_sources(graph, surface.proxy_of[chosen])[1]
    between = link_graph(points[chosen], cells[graph.links()])
    steering, weights = _shepard_weights(between, points[chosen], cells[surface.proxy_of], points)
    return Nodes(between, cells, surface.proxy.origin, surface.proxy.areas + 1e-12, steering, weights)


def spread_nodes(surface: Surface, vertices: np.ndarray) -> Nodes:
    """Up to NODES of them, evenly along the surface."""
    proxy = surface.proxy
    return nodes_at(surface, vertices, proxy.origin[farthest_points(proxy.graph(), NODES, 0)])
