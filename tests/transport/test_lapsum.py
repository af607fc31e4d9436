import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.stats import laplace
from transport_samples import cloud, four_index_loss, weighted

from shapematch.transport.lapsum import soft_cut, soft_sort
from shapematch.transport.loss import squared_gaps
from shapematch.transport.min_gsgw.training import LossTerms, soft_gradient

SPACES = weighted(8, 0), weighted(11, 1)


def slots_of(source_points, alpha, depth=3):
    weights = [space.weights for space in SPACES]
    return soft_sort((source_points, SPACES[1].points), weights, depth, alpha, np.random.default_rng(0))


def plan_of(source, target):
    return source.masses.T / target.masses.sum(axis=1) @ target.masses


@given(st.integers(1, 40), st.integers(0, 99), st.sampled_from([0.01, 1, 25]), st.sampled_from([0.001, 0.3, 0.5, 0.99]))
def test_a_cut_is_the_quantile_of_the_laplace_mixture(count, seed, reach, level):
    scores, weights = reach * np.random.default_rng(seed).uniform(-1, 1, count), weighted(count, seed).weights
    cut = brentq(lambda t: weights @ laplace.cdf(t - scores) - level, -99, 99)
    below, density = soft_cut(np.exp(scores)[None], weights[None], np.array([level]))
    assert_allclose(below[0], laplace.cdf(cut - scores), atol=1e-8)
    assert_allclose(density[0], weights * laplace.pdf(cut - scores), atol=1e-8)


@pytest.mark.parametrize("alpha", [0.01, 0.3, 1e4])
def test_the_soft_plan_has_exact_marginals(alpha):
    plan = plan_of(*slots_of(SPACES[0].points, alpha))
    assert_allclose(plan.sum(axis=1), SPACES[0].weights, atol=1e-10)
    assert_allclose(plan.sum(axis=0), SPACES[1].weights, atol=1e-10)


def test_a_wide_blur_gives_the_product_plan():
    assert_allclose(plan_of(*slots_of(SPACES[0].points, 1e7)), np.outer(*(s.weights for s in SPACES)), atol=1e-6)


def test_the_gradient_is_that_of_the_fused_gw_loss_of_the_soft_plan():
    features, points = (cloud(8, 2, 2), cloud(11, 3, 2)), SPACES[0].points

    def loss(moved):
        plan = plan_of(*slots_of(moved, 0.5))
        return four_index_loss(plan, *SPACES) + (plan * squared_gaps(*features)).sum()

    terms = (LossTerms.of(space.between(), each) for space, each in zip(SPACES, features, strict=True))
    steps = 1e-6 * np.eye(points.size).reshape(-1, *points.shape)
    differences = [(loss(points + step) - loss(points - step)) / 2e-6 for step in steps]
    assert_allclose(soft_gradient(*slots_of(points, 0.5), *terms).ravel(), differences, rtol=1e-4, atol=1e-6)
