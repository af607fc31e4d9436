import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from shapematch.geometry.nearest import nearest_points


@given(st.integers(0, 999), st.integers(1, 300), st.integers(1, 7), st.integers(1, 20), st.sampled_from([0, 1, 9]))
def test_the_tree_finds_what_a_full_search_does(seed, count, dims, wanted, decimals):
    rng, wanted = np.random.default_rng(seed), min(wanted, count)
    points, queries = rng.normal(size=(count, dims)).round(decimals), 3 * rng.normal(size=(40, dims))
    distances, found = (each.reshape(40, wanted) for each in nearest_points(points, queries, wanted))
    table = cdist(queries, points)
    assert_allclose(distances, np.sort(table, axis=1)[:, :wanted])
    assert_allclose(np.take_along_axis(table, found, axis=1), distances)
    assert (np.diff(np.sort(found, axis=1)) > 0).all()


def test_threads_share_the_queries_in_order(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    points = np.random.default_rng(0).normal(size=(20_000, 3))
    assert (nearest_points(points, points)[1] == np.arange(20_000)).all()
