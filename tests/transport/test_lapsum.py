import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from transport_samples import four_index_loss, weighted

from shapematch.transport.lapsum import laplace_cdf, mass_below, soft_slots
from shapematch.transport.min_gsgw.training import slot_masses, soft_loss
from shapematch.transport.monotone import monotone_plan, north_west_corner


def scores_and_weights(count, seed):
    space = weighted(count, seed, 1)
    return torch.tensor(space.points[:, 0]), torch.tensor(space.weights)


def soft_plan(source, target, alpha):
    """With a slot for each entry of the hard plan."""
    mass = north_west_corner(*(weights[scores.argsort()].numpy() for scores, weights in (source, target)))[2]
    first, second = (soft_slots(*side, np.cumsum(mass)[:-1], alpha) * side[1] for side in (source, target))
    return (first.T / torch.tensor(mass) @ second).numpy()


@given(st.integers(1, 40), st.integers(0, 99), st.sampled_from([1e-5, 1e-2, 1.0, 1e3]))
def test_each_cut_leaves_its_share_of_the_mass_below(count, seed, alpha):
    scores, weights = scores_and_weights(count, seed)
    levels = np.array([[0.001, 0.3, 0.5, 0.999]])
    assert_allclose(mass_below(scores[None], weights[None], levels, alpha) @ weights, levels, atol=1e-8)


def test_a_cut_exactly_between_two_far_points_is_midway():
    below = mass_below(torch.tensor([[0.0, 1.0]]), torch.tensor([[0.5, 0.5]]), np.array([[0.5]]), 1e-4)
    assert_allclose(below[0, 0], [1, 0], atol=1e-12)


def test_the_gradient_is_right_in_scores_and_in_weights():
    scores, weights = (part[None].requires_grad_() for part in scores_and_weights(7, 0))
    assert torch.autograd.gradcheck(lambda s, w: mass_below(s, w, np.array([[0.2, 0.5]]), 0.3), (scores, weights))


def test_the_slope_at_zero_is_a_half():
    zero = torch.zeros(1, requires_grad=True)
    assert torch.autograd.grad(laplace_cdf(zero), zero)[0] == 0.5


def test_the_soft_plan_runs_from_the_monotone_plan_to_the_product():
    source, target = scores_and_weights(6, 0), scores_and_weights(9, 1)
    hard = monotone_plan(*(part.numpy() for part in (source[0], target[0], source[1], target[1])))
    assert_allclose(soft_plan(source, target, 1e-5), hard.toarray(), atol=1e-8)
    assert_allclose(soft_plan(source, target, 1e6), np.outer(source[1], target[1]), atol=1e-6)
    assert_allclose(soft_plan(source, target, 0.3).sum(axis=0), target[1], atol=1e-10)


def test_the_training_loss_is_the_gw_loss_of_a_feasible_soft_plan():
    spaces, fractions = (weighted(8, 0), weighted(11, 1)), np.array([0.4, 0.5, 0.7])
    slots = [slot_masses(torch.tensor(s.points.T), torch.tensor(s.weights), fractions, 0.2, False) for s in spaces]
    plan = (slots[0].T / slots[0].sum(1) @ slots[1]).numpy()
    assert_allclose(plan.sum(axis=1), spaces[0].weights, atol=1e-10)
    assert_allclose(plan.sum(axis=0), spaces[1].weights, atol=1e-10)
    constant = sum(space.weights @ space.between() ** 2 @ space.weights for space in spaces)
    varying = soft_loss(*slots, *(torch.tensor(space.between()) for space in spaces))
    assert constant + float(varying) == pytest.approx(four_index_loss(plan, *spaces))
