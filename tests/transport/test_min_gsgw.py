import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from transport_samples import assert_feasible, cloud, orthogonal, shuffled, weighted

from shapematch.errors import InputError
from shapematch.transport import Space
from shapematch.transport.methods import solve
from shapematch.transport.min_gsgw.growth import grow_tree, no_cuts
from shapematch.transport.min_gsgw.slicer import tree_scores
from shapematch.transport.monotone import monotone_plan


@settings(max_examples=10)
@given(st.integers(1, 60), st.integers(1, 60), st.integers(1, 4), st.booleans(), st.booleans())
def test_the_plan_is_the_sort_of_the_scores_with_exact_marginals(n, m, dimension, linear, dependent):
    source, target = weighted(n, n, dimension), weighted(m, m + 1)
    coupling = solve(source, target, linear=linear, dependent=dependent, steps=2, trials=2)
    assert_feasible(coupling)
    assert coupling.plan.nnz <= n + m - 1
    by_sorting = monotone_plan(coupling.source_scores, coupling.target_scores, source.weights, target.weights)
    assert (coupling.plan != by_sorting).nnz == 0


def test_a_shuffled_reflected_copy_is_recovered():
    points = cloud(300, 0)
    moved, places = shuffled(points @ orthogonal(3, 0, -1) + 4, 0)
    coupling = solve(Space(points), Space(moved))
    assert_array_equal(coupling.assignment, places)
    assert coupling.loss < 1e-10


def test_one_run_is_invariant_to_rigid_motion_of_either_input():
    source, target = cloud(150, 0, 2), cloud(120, 1)
    still = solve(Space(source), Space(target))
    moved = solve(Space(source @ orthogonal(2, 1, -1) + 3), Space(target @ orthogonal(3, 2) - 7))
    assert_allclose(moved.plan.toarray(), still.plan.toarray(), atol=1e-12)


def test_its_loss_is_near_that_of_conditional_gradient_and_each_part_helps():
    source, target = weighted(200, 0), weighted(240, 1)
    full = solve(source, target).loss
    assert full < 1.5 * solve(source, target, "gw").loss
    assert full < solve(source, target, trials=0).loss < solve(source, target, trials=0, steps=0).loss
    assert full < solve(source, target, linear=True).loss / 2


def test_one_function_keeps_both_sides_in_step_even_where_their_masses_differ():
    rng = np.random.default_rng(0)
    points = rng.random((512, 2), np.float32) ** 2, rng.random((512, 2), np.float32)
    weights = np.full(512, 1 / 512)
    source_scores, target_scores = tree_scores(grow_tree(points, (weights, weights), no_cuts(2))[0], *points)
    assert_array_equal(np.sort(source_scores).round(), np.sort(target_scores).round())


def test_a_trained_slicer_couples_more_points_than_it_saw():
    points, turn = np.random.default_rng(0).random((140_000, 2)) ** [1, 2] * [3, 1], orthogonal(3, 0)[:2]
    slicer = solve(Space(points[:300]), Space(points[:300] @ turn)).slicer
    coupling = slicer.couple(points[:70_000], points[70_000:] @ turn)
    assert_feasible(coupling)
    assert np.linalg.norm(points[:70_000] - points[70_000:][coupling.assignment], axis=1).mean() < 0.05
    with pytest.raises(InputError, match="dimensions"):
        slicer.couple(points @ turn, points)


def test_a_slicer_trained_on_distances_takes_larger_tables_but_no_coordinates():
    points = cloud(300, 0)
    few, many = (Space(distances=Space(rows).between()) for rows in (points[:100], points))
    slicer = solve(few, few).slicer
    assert (solve(many, many, slicer=slicer).assignment == np.arange(300)).mean() > 0.9
    with pytest.raises(InputError, match="trained on distances"):
        slicer.couple(points, points)


def test_it_trains_where_the_caller_has_turned_gradients_off():
    expected = solve(weighted(40, 0), weighted(40, 1)).loss
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert solve(weighted(40, 0), weighted(40, 1)).loss == expected
