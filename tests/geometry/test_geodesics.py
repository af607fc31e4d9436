import igl
import numpy as np
import pytest
from bodies import made, sheet, sphere
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from shapematch import InputError, geodesic_matrix
from shapematch.geometry.graph import _unfolded_chords, geodesic_graph, link_graph
from shapematch.geometry.paths import distance_table, nearest_sources
from shapematch.geometry.sampling import farthest_points, poisson_disk_cells
from shapematch.geometry.topology import side_twins


def random_graph(seed, count):
    rng = np.random.default_rng(seed)
    graph = link_graph(rng.random((count, 3)), rng.integers(count, size=(2 * count, 2)))
    return graph, dijkstra(csr_array((graph.lengths, graph.indices, graph.indptr), (count, count)))


@given(st.integers(0, 999), st.integers(2, 200))
def test_every_search_agrees_with_dijkstra(seed, count):
    graph, expected = random_graph(seed, count)
    sources = np.random.default_rng(seed).integers(count, size=150)
    assert_allclose(distance_table(graph, sources), expected[:, sources], rtol=1e-5)
    assert_allclose(nearest_sources(graph, sources[:3])[0], expected[sources[:3]].min(axis=0), rtol=1e-5)


@given(st.integers(0, 999), st.integers(2, 60))
def test_each_sample_is_the_farthest_left(seed, count):
    graph, distances = random_graph(seed, count)
    samples = farthest_points(graph, 100, 0)
    assert sorted(samples) == list(range(count))
    for k in range(1, count):
        nearest = distances[samples[:k]].min(axis=0)
        assert_allclose(nearest[samples[k]], nearest.max(), rtol=1e-5)


@given(st.integers(0, 999), st.integers(2, 60))
def test_poisson_disks_lie_apart_and_cover_the_graph(seed, count):
    graph, distances = random_graph(seed, count)
    cells, centres = poisson_disk_cells(graph, np.arange(count), 0.7)
    assert (distances[np.ix_(centres, centres)] + np.eye(len(centres)) > 0.6999).all()
    assert_allclose(distances[centres[cells], np.arange(count)], distances[centres].min(axis=0), rtol=1e-5)
    assert distances[centres].min(axis=0).max() < 0.7001


def test_flipped_diagonals_are_the_first_level_of_unfolding():
    vertices, faces = made("cat", 3).shape.vertices, made("cat", 3).shape.faces
    chords, lengths = _unfolded_chords(vertices, faces, side_twins(faces, len(vertices)), 1, 0.0)
    found, expected = geodesic_graph(vertices, faces, faces[:0, :2], depth=1), link_graph(vertices, chords, lengths)
    assert_allclose(found.lengths.sum(), expected.lengths.sum(), rtol=1e-3)


@given(st.integers(0, 999))
def test_on_a_plane_paths_are_nearly_straight_and_never_shorter(seed):
    flat = sheet(12, 0.25, seed)
    found, straight = geodesic_matrix(flat), cdist(flat.vertices, flat.vertices)
    assert (found >= straight - 1e-6).all()
    assert found.sum() < 1.015 * straight.sum()


@pytest.mark.parametrize("method", ["graph", "heat", "fast-marching"])
def test_great_circles_in_the_files_units(method):
    ball, chosen = sphere(), np.arange(0, 642, 20)
    expected = 250 * np.arccos(np.clip(ball.vertices[chosen] @ ball.vertices[chosen].T, -1, 1))
    found = geodesic_matrix((250 * ball.vertices + 1e6, ball.faces), chosen, method)
    assert np.abs(found - expected).mean() < 0.025 * expected.mean()


def test_within_a_percent_of_exact_on_a_figure():
    shape, none, chosen = made("cat", 3).shape, np.empty(0, np.int64), np.arange(0, 2900, 29)
    exact = igl.exact_geodesic(shape.vertices, shape.faces, chosen[:1], none, chosen[1:], none)
    assert 0 < (geodesic_matrix(shape, chosen)[0, 1:] / exact - 1).mean() < 0.01


@pytest.mark.parametrize("method", ["graph", "heat", "fast-marching"])
def test_seams_are_crossed_and_separate_pieces_are_not(method):
    ball = sphere(2)
    soup = ball.vertices[ball.faces].reshape(-1, 3)
    vertices, count = np.r_[soup, soup + 5, [[9, 9, 9]]], len(soup)
    found = geodesic_matrix(
        (vertices, np.arange(2 * count).reshape(-1, 3)), [0, 500, count, count + 500, 2 * count], method
    )
    assert_allclose([found[0, 1], found[2, 3]], np.arccos(soup[0] @ soup[500]), rtol=0.05)
    assert np.isinf([found[0, 2], found[0, 4]]).all()
    assert not found.diagonal().any()


def test_a_cloud_is_measured_along_itself():
    points = sphere().vertices
    poles = [points[:, 2].argmin(), points[:, 2].argmax()]
    assert_allclose(geodesic_matrix(points, poles)[0, 1], np.pi, rtol=0.03)


@pytest.mark.parametrize("options", [{"vertices": [642]}, {"vertices": [-1]}, {"vertices": [0.5]}, {"method": "exact"}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(InputError):
        geodesic_matrix(sphere(), **options)


@pytest.mark.parametrize("stretch", [1, 30])
def test_rough_distances_are_good_to_a_thousandth(stretch):
    ball = sphere(4)
    graph, sources = geodesic_graph(ball.vertices * [stretch, 1, 1], ball.faces), np.arange(0, 2000, 13)
    exact = distance_table(graph, sources)
    assert_allclose(distance_table(graph, sources, rough=True), exact, atol=1e-3 * exact.max())
