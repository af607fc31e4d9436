import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from transport_samples import assert_feasible, cloud, orthogonal, shuffled, weighted

from shapematch.errors import InputError
from shapematch.transport import Space
from shapematch.transport.invariant.retrieval import csls_neighbours
from shapematch.transport.invariant.schatten import best_map
from shapematch.transport.invariant.solver import solve


def schatten_norm(matrices, p):
    return np.linalg.norm(np.linalg.svd(matrices, compute_uv=False), p, axis=-1)


@given(st.sampled_from([1, 1.5, 2, 4, np.inf]), st.integers(1, 4), st.integers(1, 4))
def test_the_closed_form_attains_the_dual_norm_and_no_feasible_map_beats_it(p, d, e):
    moments, *others = np.random.default_rng(d + e).normal(size=(200, e, d))
    radius, dual = min(d, e) ** (1 / p), np.inf if p == 1 else 1 / (1 - 1 / p)
    best = best_map(torch.tensor(moments), p).numpy()
    assert schatten_norm(best, p) == pytest.approx(radius)
    assert (best * moments).sum() == pytest.approx(radius * schatten_norm(moments, dual))
    assert (
        (others * moments).sum(axis=(1, 2)) * radius / schatten_norm(others, p) <= (best * moments).sum() + 1e-9
    ).all()


def test_p_2_is_inner_product_gw():
    source, target = weighted(30, 0, 2), weighted(40, 1)
    coupling = solve(source, target, p=2, whiten=False)
    x, y = (space.points - space.weights @ space.points for space in (source, target))
    x, y = x / np.sqrt(source.weights @ (x * x).sum(1)), y / np.sqrt(target.weights @ (y * y).sum(1))
    plan = coupling.plan.toarray()
    assert coupling.objective**2 / 2 == pytest.approx(np.sum(x @ x.T @ plan @ y @ y.T * plan), rel=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_a_shuffled_rotated_or_reflected_cloud_is_recovered_where_classic_transport_fails(seed):
    points, turn = np.random.default_rng(seed).normal(size=(80, 3)), orthogonal(3, seed + 50, (-1) ** seed)
    moved, places = shuffled(points @ turn.T, seed)
    assert_array_equal(solve(Space(points), Space(moved)).assignment, places)
    assert (linear_sum_assignment(cdist(points, moved, "sqeuclidean"))[1] == places).mean() < 0.5


@pytest.mark.parametrize("options", [{"p": 2}, {"whiten": True}])
def test_whitening_recovers_any_linear_map_in_the_units_of_the_input(options):
    points, linear = cloud(100, 0), orthogonal(3, 1) * [3, 1, 0.5] @ orthogonal(3, 2)
    moved, places = shuffled(points @ linear.T + [1, 2, 3], 0)
    coupling = solve(Space(points), Space(moved), **options)
    assert_allclose(coupling.linear, linear, atol=0.01)
    assert_allclose(coupling.transform(points), moved[places], atol=0.05)


def test_a_flat_set_is_found_in_space_either_way_round():
    flat = cloud(60, 0, 2)
    solid, places = shuffled(flat @ orthogonal(3, 0)[:2], 0)
    assert_array_equal(solve(Space(flat), Space(solid)).assignment, places)
    assert_array_equal(solve(Space(solid), Space(flat)).assignment, np.argsort(places))


def test_proper_forbids_the_reflection():
    points = cloud(60, 0)
    for proper, sign in ((False, -1), (True, 1)):
        assert np.linalg.det(solve(Space(points), Space(-points), proper=proper).matrix) == pytest.approx(sign)


@pytest.mark.parametrize("dimension", [3, 12])
def test_the_order_of_the_items_does_not_leak(dimension):
    source, target = cloud(150, 0, dimension), cloud(130, 1, dimension)
    (x, rows), (y, columns) = shuffled(source, 2), shuffled(target, 3)
    plans = [solve(Space(a), Space(b), first_stage=50, steps=4).plan.toarray() for a, b in ((source, target), (x, y))]
    assert_allclose(plans[0], plans[1][np.ix_(rows, columns)], atol=1e-9)


def test_the_second_stage_finishes_a_large_nearly_symmetric_set():
    points = np.random.default_rng(0).random((5000, 3))
    moved, places = shuffled(points @ orthogonal(3, 0), 0)
    coupling = solve(Space(points), Space(moved), first_stage=100)
    assert_feasible(coupling)
    assert_array_equal(coupling.assignment, places)


def test_noisy_embeddings_are_translated_from_a_first_stage_on_a_part():
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(8, 40))[rng.geometric(0.3, 600) % 8] + rng.normal(size=(600, 40))) / np.arange(
        1, 41
    ) ** 0.5
    other, places = shuffled((vectors + 0.03 * rng.normal(size=vectors.shape)) @ orthogonal(40, 1), 0)
    assert (solve(Space(vectors), Space(other), first_stage=300).retrieve()[:, 0] == places).mean() > 0.99


def test_csls_is_its_definition():
    x, y = (np.random.default_rng(seed).normal(size=(40 + seed, 6)) + 1 for seed in (0, 1))
    cosines = 1 - cdist(x, y, "cosine")
    scores = 2 * cosines - np.sort(cosines, axis=0)[-10:].mean(axis=0) - np.sort(cosines)[:, -10:].mean(axis=1)[:, None]
    assert_array_equal(csls_neighbours(x, y, 3), np.argsort(-scores)[:, :3])


def test_distances_alone_are_refused():
    with pytest.raises(InputError, match="give its points"):
        solve(Space(distances=1 - np.eye(3)), Space(np.eye(3)))
