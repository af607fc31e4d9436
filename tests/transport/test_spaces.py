import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from transport_samples import cloud, four_index_loss, orthogonal, shuffled, weighted

from shapematch.errors import InputError
from shapematch.transport import Coupling, Space
from shapematch.transport.loss import estimated_loss
from shapematch.transport.marginals import checked_plan
from shapematch.transport.monotone import monotone_plan
from shapematch.transport.subsets import farthest_subset

sizes = st.integers(1, 9)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "nothing given"),
        ({"points": [1, 2, 3]}, "shape"),
        ({"points": np.empty((0, 3))}, "shape"),
        ({"points": [[1, 2], [3]]}, "equal length"),
        ({"points": [["a", "b"]]}, "real numbers"),
        ({"points": [[1j]]}, "real numbers"),
        ({"points": [[np.nan]]}, "NaN"),
        ({"points": [[1e200]]}, "rescale"),
        ({"distances": np.ones((2, 3))}, "square"),
        ({"distances": [[0, -1], [-1, 0]]}, "negative"),
        ({"distances": [[0, 1], [2, 0]]}, "symmetric"),
        ({"points": np.eye(3), "distances": np.eye(2)}, "same points"),
        ({"points": np.eye(3), "weights": [1, 1]}, "one weight"),
        ({"points": np.eye(2), "weights": [0, 0]}, "all zero"),
        ({"points": np.eye(2), "features": [1, 2, 3]}, "a row for each point"),
        ({"points": np.eye(2), "orientation": np.eye(3)}, "square table"),
    ],
)
def test_a_bad_space_is_refused_with_its_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        Space(**given)


def test_a_space_has_plain_distances_and_weights_that_sum_to_one():
    space = Space([[0, 0], [3, 4]], weights=[1, 3])
    assert_array_equal(space.between(), [[0, 5], [5, 0]])
    assert_array_equal(space.weights, [0.25, 0.75])


@given(sizes, sizes, st.integers(0, 99))
def test_the_loss_is_the_four_index_sum_for_dense_sparse_and_partial_plans(n, m, seed):
    source, target = weighted(n, seed), weighted(m, seed + 1, 2)
    plan = np.random.default_rng(seed).random((n, m)) / (n * m)
    for form in (plan, sparse.csr_array(plan)):
        assert Coupling(form, source, target).loss == pytest.approx(four_index_loss(plan, source, target), abs=1e-10)


def test_the_estimated_loss_is_near_the_exact_one():
    source, target = weighted(300, 0), weighted(200, 1)
    plan = monotone_plan(source.points[:, 2], target.points[:, 2], source.weights, target.weights)
    assert estimated_loss(plan, source, target) == pytest.approx(Coupling(plan, source, target).loss, rel=0.02)


@given(sizes, sizes, st.integers(0, 99))
def test_the_monotone_plan_is_one_dimensional_transport(n, m, seed):
    import ot

    source, target = weighted(n, seed, 1), weighted(m, seed + 1, 1)
    x, y = source.points[:, 0], target.points[:, 0]
    plan = monotone_plan(np.exp(x), np.exp(y), source.weights, target.weights)  # any increasing map of the scores
    assert plan.nnz <= n + m - 1
    assert_allclose(plan.toarray(), ot.emd_1d(x, y, source.weights, target.weights), atol=1e-12)


def test_uniform_weights_leave_no_slivers():
    assert monotone_plan(np.arange(3000), np.arange(4500), np.full(3000, 1 / 3000), np.full(4500, 1 / 4500)).nnz == 6000


@pytest.mark.parametrize("plan", [np.zeros((2, 2)), np.full((2, 2), np.nan), np.array([[0.5, 0], [0, 0]])])
def test_a_failed_plan_is_never_repaired_into_a_result(plan):
    with pytest.raises(InputError, match="did not reach"):
        checked_plan(plan, np.full(2, 0.5), np.full(2, 0.5), "")


def test_farthest_points_depend_on_neither_order_nor_frame():
    points = cloud(200, 0)
    moved, places = shuffled(points @ orthogonal(3, 0) + 5, 0)
    first, second = farthest_subset(Space(points), 20), farthest_subset(Space(moved), 20)
    assert_array_equal(places[first.indices], second.indices)
    assert_allclose(first.weights, second.weights)
