import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from transport_samples import assert_feasible, cloud, orthogonal, shuffled, weighted

from shapematch.errors import InputError
from shapematch.transport import Space
from shapematch.transport.methods import solve
from shapematch.transport.min_gsgw.growth import grow_partition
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


def bent_sheets(count, seed):
    """Independent samples of a flat, lopsided sheet and of the same sheet rolled up; and the second one unrolled."""
    flat, unrolled = np.random.default_rng(seed).random((2, count, 2)) ** [1.5, 1.3] * [2, 1]
    return flat, roll(unrolled), unrolled


def roll(flat):
    return np.c_[2 * np.sin(flat[:, 0] / 2), flat[:, 1], 2 * np.cos(flat[:, 0] / 2)]


@pytest.fixture(scope="module")
def sheets():
    return solve(*map(Space, bent_sheets(600, 0)[:2]))


def test_the_scores_are_one_function_f_of_h_x_and_of_y(sheets):
    slicer = sheets.slicer
    assert slicer.source_f is None and slicer.f.thresholds.ndim == 1
    assert_allclose(slicer.f(slicer.h(sheets.source)), sheets.source_scores, rtol=0, atol=1e-9)
    assert_array_equal(slicer.f(slicer.coordinates(sheets.target)), sheets.target_scores)


def test_h_is_a_continuous_map_of_each_point_and_no_lookup_of_target_points(sheets):
    slicer, unseen = sheets.slicer, bent_sheets(300, 1)[0]
    images, places = slicer.h(unseen), slicer.coordinates(sheets.target)
    assert_allclose(np.vstack([slicer.h(point[None]) for point in unseen[:20]]), images[:20], atol=1e-4)
    assert np.linalg.norm(slicer.h(unseen + 1e-5) - images, axis=1).max() < 2e-3
    assert pdist(images).min() > 0 and cdist(images, places).min() > 1e-4
    spacing = np.sort(cdist(places, places))[:, 1].mean()
    assert np.linalg.norm(images - slicer.lift(unseen), axis=1).mean() < 2 * spacing


def test_h_takes_unseen_points_as_near_their_true_images_as_trained_ones(sheets):
    slicer, unseen = sheets.slicer, bent_sheets(300, 1)[0]
    nearest = cdist(slicer.h(unseen), slicer.coordinates(roll(unseen))).argmin(axis=1)
    flat, _, unrolled = bent_sheets(600, 0)
    on_trained = np.linalg.norm(flat - unrolled[sheets.assignment], axis=1).mean()
    assert np.linalg.norm(unseen - unseen[nearest], axis=1).mean() < 1.2 * on_trained < 0.2  # at random, 0.8


def test_fixed_f_and_h_couple_unseen_points_and_refitting_does_better(sheets):
    flat, rolled, unrolled = bent_sheets(3000, 2)
    fixed, refitted = (sheets.slicer.couple(flat, rolled, refit=refit) for refit in (False, True))
    assert fixed.slicer is sheets.slicer
    assert_array_equal(fixed.source_scores, sheets.slicer.f(sheets.slicer.h(flat)))
    misses = [np.linalg.norm(flat - unrolled[each.assignment], axis=1).mean() for each in (fixed, refitted)]
    by_chance = np.linalg.norm(flat - unrolled, axis=1).mean()
    assert misses[1] < misses[0] < by_chance / 2


@settings(max_examples=15)
@given(st.integers(1, 200), st.integers(1, 200), st.integers(0, 99))
def test_the_correction_makes_one_tree_sort_as_the_partition_does(n, m, seed):
    source, target = weighted(n, seed), weighted(m, seed + 1)
    coupling = solve(source, target, steps=0, trials=2, gw_start=False, seed=seed)
    lifted = coupling.slicer.lift(source), coupling.slicer.coordinates(target)
    partition = grow_partition(lifted, (source.weights, target.weights), 2, seed)
    assert (np.diff(coupling.source_scores[partition.source.order]) >= 0).all()
    assert (np.diff(coupling.target_scores[partition.target.order]) >= 0).all()


def test_its_loss_is_near_that_of_conditional_gradient_and_each_part_lowers_it():
    pairs = [(weighted(200, seed), weighted(240, seed + 1)) for seed in (0, 2, 4)]

    def loss(method="min-gsgw", **options):
        return np.exp(np.mean([np.log(solve(*pair, method, **options).loss) for pair in pairs]))

    full = loss()
    assert full < 1.5 * loss("gw")
    assert full < min(loss(gw_start=False), loss(trials=0), loss(linear=True) / 2)
    assert loss(gw_start=False) < 0.8 * loss(gw_start=False, steps=0)


def test_the_independent_ablation_keeps_the_gw_start(sheets):
    independent = solve(sheets.source, sheets.target, dependent=False)
    assert independent.slicer.correction is None
    assert independent.loss < 1.5 * sheets.loss


def test_a_trained_slicer_couples_more_points_than_it_saw():
    points, turn = np.random.default_rng(0).random((60_000, 2)) ** [1, 2] * [3, 1], orthogonal(3, 0)[:2]
    slicer = solve(Space(points[:300]), Space(points[:300] @ turn)).slicer
    coupling = slicer.couple(points[:30_000], points[30_000:] @ turn)
    assert_feasible(coupling)
    assert np.linalg.norm(points[:30_000] - points[30_000:][coupling.assignment], axis=1).mean() < 0.05
    with pytest.raises(InputError, match="dimensions"):
        slicer.couple(points @ turn, points)


def test_a_slicer_trained_on_distances_takes_larger_tables_but_no_coordinates():
    points = cloud(300, 0)
    few, many = (Space(distances=Space(rows).between()) for rows in (points[:100], points))
    slicer = solve(few, few).slicer
    assert (solve(many, many, slicer=slicer).assignment == np.arange(300)).mean() > 0.9
    with pytest.raises(InputError, match="trained on distances"):
        slicer.couple(points, points)
