import igl
import numpy as np
from bodies import made, sheet, sphere
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from shapematch.geometry.closest import closest_points
from shapematch.geometry.fields import bending_sums, slope_weights, slopes, smoothed
from shapematch.geometry.graph import edge_graph
from shapematch.geometry.rigid import fit_similarity
from shapematch.geometry.rotations import nearest_rotations

seeds = st.integers(0, 999)


@given(seeds)
def test_closest_points_agree_with_an_exact_search(seed):
    shape, rng = made("cat", 3).shape, np.random.default_rng(seed)
    points = shape.vertices[rng.integers(2900, size=100)] + 0.01 * rng.normal(size=(100, 3))
    weights = closest_points(shape.vertices, shape.faces, points)
    exact = np.sqrt(igl.point_mesh_squared_distance(points, shape.vertices, shape.faces)[0])
    assert_allclose(weights.sum(axis=1), 1)
    assert_allclose(np.linalg.norm(weights @ shape.vertices - points, axis=1), exact, atol=1e-4)


@given(seeds, st.booleans())
def test_the_rotation_of_a_stretched_matrix_is_found(seed, mirrored):
    rng = np.random.default_rng(seed)
    turns = np.r_[Rotation.from_quat(rng.normal(size=(20, 4))).as_matrix(), [np.diag([1.0, -1, -1])]]
    turns *= -1 if mirrored else 1
    matrices = turns @ np.diag([rng.uniform(0.5, 2), 1, 0])
    assert_allclose(nearest_rotations(matrices, mirrored), turns, atol=1e-3)


@given(seeds, st.booleans())
def test_a_similarity_is_recovered_and_undone(seed, mirror):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(9, 3))
    onto = (-3 if mirror else 3) * Rotation.from_quat(rng.normal(size=4)).apply(points) + rng.normal(size=3)
    motion = fit_similarity(points, onto, rng.random(9) + 0.1, mirror=mirror)
    assert_allclose(motion(points), onto, atol=1e-9)
    assert_allclose(motion.inverse()(onto), points, atol=1e-9)
    assert np.linalg.det(fit_similarity(points, onto).rotation) > 0


def test_slopes_curvature_and_smoothing_on_known_fields():
    flat = sheet(9, 0.2)
    graph, up = edge_graph(flat.vertices, flat.faces), np.tile([0.0, 0, 1], (81, 1))
    found = slopes(graph, slope_weights(graph, flat.vertices, up), flat.vertices @ [[2.0], [-1], [0]])
    assert_allclose(found[:, 0], np.tile([2, -1, 0], (81, 1)), atol=0.25)
    assert_allclose(smoothed(graph, np.tile([1.0, 2, 3, 4], (81, 1)), 3), np.tile([1, 2, 3, 4], (81, 1)), rtol=1e-6)
    ball = sphere()
    sums = bending_sums(edge_graph(ball.vertices, ball.faces), 4 * ball.vertices, ball.vertices)
    assert_allclose(sums[:, 0] / sums[:, 1], 1 / 4)
