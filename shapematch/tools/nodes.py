"""A deformation graph bound to a file's vertices, with the means to read its nodes' motion off two poses."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import weight_matrix
from shapematch.geometry.deformation_graph import blend_weights, build_deformation_graph
from shapematch.geometry.graph import Graph
from shapematch.geometry.measures import lengths_of, mean_by, sum_by
from shapematch.geometry.rotations import nearest_rotations
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.surface import Surface

NODES = 1500


@dataclass(frozen=True)
class Nodes:
    graph: Graph  # nodes are neighbours where their cells touch
    cells: np.ndarray  # (proxy,) the node nearest to each proxy vertex along the surface
    origin: np.ndarray  # (proxy,) the file's vertex at each proxy vertex
    areas: np.ndarray  # (proxy,) all above 0
    steering: np.ndarray  # (n, INFLUENCES) nodes for each vertex of the file
    weights: np.ndarray  # (n, INFLUENCES), rows sum to 1; a vertex that is a node follows that node alone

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


def nodes_at(surface: Surface, vertices: np.ndarray, chosen: np.ndarray) -> Nodes:
    """Nodes at the (k,) chosen ones of the file's vertices."""
    graph, points = surface.proxy.graph(), surface.frame(vertices)
    _, cells, _, between = build_deformation_graph(surface.proxy.points, graph.links(), graph, surface.proxy_of[chosen])
    steering, weights = blend_weights(between, points[chosen], cells[surface.proxy_of], points)
    return Nodes(between, cells, surface.proxy.origin, surface.proxy.areas + 1e-12, steering, weights)


def spread_nodes(surface: Surface, vertices: np.ndarray) -> Nodes:
    """Up to NODES of them, evenly along the surface."""
    proxy = surface.proxy
    return nodes_at(surface, vertices, proxy.origin[farthest_points(proxy.graph(), NODES, 0)])
