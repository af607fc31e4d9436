import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from shapematch.geometry.deformation_graph import blend_weights, build_deformation_graph, extend_motion, move_points
from shapematch.geometry.graph import edge_graph
from shapematch.geometry.sampling import farthest_points


@pytest.mark.parametrize("hand", [1, -1])
def test_a_similarity_known_at_one_end_moves_every_vertex(hand):
    ball = trimesh.creation.icosphere(3)
    points = np.array(ball.vertices) * [3, 1, 1]
    edges = edge_graph(points, np.array(ball.faces))
    _, cells, rest, graph = build_deformation_graph(points, edges.links(), edges, farthest_points(edges, 150, 0))
    linear = 1.7 * hand * Rotation.from_rotvec([0.3, 2.0, -1.0]).as_matrix()
    known = rest[:, 0] > 2
    given = (rest @ linear.T + 5) * known[:, None], linear * known[:, None, None]
    blend = blend_weights(graph, rest, cells, points)
    moved = move_points(blend, rest, *extend_motion(graph, rest, *given, known), points)
    np.testing.assert_allclose(moved, points @ linear.T + 5, atol=1e-5)
