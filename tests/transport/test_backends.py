import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations, product

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from transport_samples import assert_feasible, cloud, dense, four_index_loss, orthogonal, shuffled, weighted

from shapematch import couple
from shapematch.errors import InputError
from shapematch.transport import Space, sliced
from shapematch.transport.amortized.network import Network
from shapematch.transport.methods import METHODS, solve
from shapematch.transport.options import named_options

QUICK = {"sagrow": {"steps": 5}, "low-rank": {"steps": 20}, "invariant": {"steps": 5}, "min-gsgw": {"steps": 2}}
AWKWARD = {
    "unequal": (weighted(5, 0, 2), weighted(4, 1)),
    "one point": (Space([[1.0]]), weighted(4, 1)),
    "all in one place": (Space(np.ones((3, 2))), Space(np.zeros((4, 3)))),
    "repeats and zero weights": (
        Space(cloud(3, 0)[[0, 1, 1, 2]], weights=[0, 1, 1, 2]),
        Space(cloud(3, 1), None, [1, 0, 1]),
    ),
    "far scales": (Space(1e-9 * cloud(4, 0)), Space(1e9 * cloud(4, 1))),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", AWKWARD)
def test_every_plan_has_exact_marginals(method, case):
    for source, target in (AWKWARD[case], AWKWARD[case][::-1]):
        assert_feasible(solve(source, target, method, **QUICK.get(method, {})))


@pytest.mark.parametrize(("method", "share"), [("gw", 1e-9), ("sinkhorn", 0.02), ("low-rank", 0.1), ("sagrow", 0.02)])
def test_each_backend_removes_most_of_the_loss_on_a_copy(method, share):
    points = cloud(40, 0)
    source, target = Space(points), Space(shuffled(points @ orthogonal(3, 0), 0)[0])
    assert solve(source, target, method).loss < share * four_index_loss(np.full((40, 40), 1 / 1600), source, target)


@pytest.mark.parametrize("seed", range(3))
def test_gw_ends_at_pots_plan_even_where_steps_are_partial(seed):
    import ot

    tables = [table + table.T for table in np.random.default_rng(seed).random((2, 15, 15))]  # no metrics
    tables = [table / table.mean() for table in tables]
    found = solve(*(Space(distances=table) for table in tables), "gw")
    assert_allclose(found.plan, ot.gromov.gromov_wasserstein(*tables), atol=1e-6)


@pytest.mark.parametrize("epsilon", [1e-4, 1e-9])
def test_entropic_gw_stays_right_at_small_epsilon(epsilon):
    source, target = weighted(30, 0), weighted(40, 1)
    coupling = solve(source, target, "sinkhorn", epsilon=epsilon)
    assert_feasible(coupling)
    assert coupling.loss < 1.01 * solve(source, target, "gw", start=coupling.plan).loss


def test_entropic_gw_agrees_with_pot_where_that_works():
    import ot

    first, second = (space.between() / space.between().mean() for space in (Space(cloud(12, 0)), Space(cloud(15, 1))))
    expected = ot.gromov.entropic_gromov_wasserstein(first, second, epsilon=0.2)
    assert_allclose(
        solve(Space(distances=first), Space(distances=second), "sinkhorn", epsilon=0.2).plan, expected, atol=2e-4
    )


@pytest.mark.parametrize(("method", "options"), [("gw", {"restarts": 3}), ("sinkhorn", {}), ("min-gsgw", {})])
def test_integer_distances_of_a_cycle_do_not_stall(method, options):
    steps = np.abs(np.arange(12)[:, None] - np.arange(12))
    cycle = Space(distances=np.minimum(steps, 12 - steps))
    assert solve(cycle, cycle, method, **options).loss < 0.01


@pytest.mark.parametrize("method", [name for name in METHODS if METHODS[name].fused])
def test_features_decide_between_plans_of_equal_loss(method):
    line = np.linspace(0, 1, 30)[:, None]
    for features in line, line[::-1]:
        found = couple(line, line, method, features=(1000 * line + 5, 1000 * features + 5))
        assert np.abs(features[found.assignment] - line).mean() < 0.05


def test_fused_gw_ends_at_pots_plan():
    import ot

    tables = [Space(cloud(15, seed)).between() for seed in (0, 1)]
    spaces = [Space(distances=table / table.mean(), features=cloud(15, 2 + k, 2) / 4) for k, table in enumerate(tables)]
    costs = ot.dist(spaces[0].features, spaces[1].features)
    expected = ot.gromov.fused_gromov_wasserstein(costs, spaces[0].distances, spaces[1].distances, alpha=0.5)
    assert_allclose(solve(*spaces, "gw").plan, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"features": (np.ones(5), np.ones(4))}, "a row for each point"),
        ({"features": (np.ones(5), np.eye(5))}, "differ in their columns"),
        ({"features": np.ones(5)}, "a pair"),
        ({"features": (np.arange(5), np.arange(5)), "method": "sdp"}, "sdp takes none"),
        ({"feature_weight": -1}, "above 0"),
        ({"learned": True}, "only two shapes"),
    ],
)
def test_bad_features_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        couple(cloud(5, 0), cloud(5, 1), **options)


def test_the_sdp_bound_is_under_every_plan_and_certifies_the_best_permutation():
    source, target = Space(cloud(5, 0)), Space(cloud(5, 1, 2))
    best = min(four_index_loss(np.eye(5)[list(order)] / 5, source, target) for order in permutations(range(5)))
    certified = solve(source, target, "sdp")
    assert certified.loss == pytest.approx(best)
    assert certified.lower_bound <= best + 1e-12
    assert certified.gap < 1e-3 * best


def test_min_gsgw_is_an_upper_bound_where_the_sdp_is_a_lower_one():
    source, target = weighted(4, 2), weighted(7, 3)
    bound = solve(source, target, "sdp").lower_bound
    assert 0.7 * solve(source, target, "gw", restarts=5).loss < bound <= solve(source, target).loss


def test_sdp_subsamples_and_says_so(monkeypatch):
    monkeypatch.setitem(METHODS, "sdp", type(METHODS["sdp"])("sdp", 4))
    points = cloud(50, 0)
    with pytest.warns(UserWarning, match="4 farthest points"):
        coupling = solve(Space(points), Space(points[::-1]), "sdp")
    assert_array_equal(coupling.source_samples, 49 - coupling.target_samples[coupling.assignment])


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("sinkorn", {}, "choose from"),
        ("gw", {"epsilon": 1}, "not an option of gw"),
        ("gw", {"device": "tpu"}, "device"),
        ("gw", {"seed": -1}, "seed"),
        ("gw", {"start": np.eye(20)}, "sum to the weights"),
        ("sinkhorn", {"epsilon": 0}, "above 0"),
        ("low-rank", {"rank": 2.5}, "whole number"),
        ("sagrow", {"draws": 10**9}, "from 1 to 100,000"),
        ("sdp", {"samples": 20}, "150 pairs"),
        ("gw", {"start": "plan"}, "start: .*not real numbers"),
        ("gw", {"start": np.eye(20) / 10 - 1 / 400}, "no negative entry"),
        ("gw", {"device": 0}, "device"),
        ("min-gsgw", {"linear": "no"}, "True or False"),
        ("min-gsgw", {"anchor_plan": [[1, -2], [3, 4]]}, "none negative"),
        ("invariant", {"whiten": "no"}, "True or False"),
        ("invariant", {"epsilon": 1e-300}, "epsilon"),
        ("invariant", {"p": 0.5}, "from 1 to inf"),
    ],
)
def test_a_bad_option_is_named(method, options, cause):
    with pytest.raises(InputError, match=cause):
        solve(weighted(20, 0), weighted(20, 1), method, **options)


def test_options_are_read_from_a_methods_text():
    expected = {"p": math.inf, "weights": "my runs/a,b", "proper": True, "steps": 5}
    assert named_options("gw,p=inf, weights=my runs/a,b,proper=True,steps=5") == ("gw", expected)


def test_threads_get_what_calls_in_turn_get_and_no_global_state_changes():
    def outcome(job):
        method, seed = job
        options = {"weights": Network(seed % 7)} if method == "amortized" else QUICK.get(method, {})
        count = 3 if method == "sdp" else 20
        return dense(couple(cloud(count, seed), cloud(count, 9), method, seed=seed, **options).plan)

    jobs, state = list(product(METHODS, (0, 1, 2**70))), torch.get_rng_state()
    in_turn, filters = list(map(outcome, jobs)), list(warnings.filters)
    with ThreadPoolExecutor(3) as pool:
        assert all(map(np.array_equal, in_turn, pool.map(outcome, jobs)))
    assert torch.equal(state, torch.get_rng_state()) and filters == warnings.filters


def test_a_dense_method_refuses_a_huge_input_unless_it_is_sampled():
    space = Space(cloud(20_000, 0))
    with pytest.raises(InputError, match="samples="):
        solve(space, space, "gw")
    assert dense(solve(space, space, "gw", samples=30).plan).shape == (30, 30)


def test_sliced_gw_is_the_better_of_the_two_sorted_pairings():
    x, y = np.array([[-100, -3, -2, -1, 0, 1, 2, 100], [-100, -99, 0, 1, 2, 3, 4, 5]])[:, :, None]
    assert sliced.sliced_gw(x, y, directions=1) == pytest.approx(60365546.97)


def test_sliced_gw_ignores_shifts_but_not_rotations_and_takes_weights():
    x, y = cloud(50, 0), cloud(30, 1, 2)
    assert sliced.sliced_gw(x, 3 - x) < 1e-15 < 1 < sliced.sliced_gw(x, x @ orthogonal(3, 0))
    counts = np.arange(50) % 3 + 1
    assert sliced.sliced_gw(Space(x, weights=counts), y) == pytest.approx(sliced.sliced_gw(x.repeat(counts, 0), y))
    assert sliced.max_sliced_gw(Space(x, weights=counts), y) == pytest.approx(
        sliced.max_sliced_gw(x.repeat(counts, 0), y)
    )


def test_the_rotation_invariant_value_sees_through_a_reflection_and_never_exceeds_sgw():
    x, y = cloud(50, 0), cloud(30, 1, 2)
    assert sliced.rotation_invariant_sliced_gw(x, x @ orthogonal(3, 0, -1)) < 1e-12
    started = sliced.rotation_invariant_sliced_gw(x, y, steps=0)
    assert sliced.rotation_invariant_sliced_gw(x, y) < started <= sliced.sliced_gw(x, y, directions=50)


def test_the_max_sliced_value_is_symmetric_and_zero_on_equal_sets():
    x, y = cloud(50, 0), cloud(30, 1, 2)
    assert sliced.max_sliced_gw(x, y) == pytest.approx(sliced.max_sliced_gw(y, x))
    assert sliced.max_sliced_gw(x, x) < 1e-15 < 1 < sliced.max_sliced_gw(x, y)
