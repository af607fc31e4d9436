import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.errors import InputError
from shapematch.figures.objects import OBJECT_KINDS, object_cloud
from shapematch.figures.zoo import draw_pair
from shapematch.training.collection import TRAINED_SEEDS
from shapematch.transport import Space
from shapematch.transport.amortized import summary
from shapematch.transport.amortized.network import Network
from shapematch.transport.amortized.solver import couple_batch, solve
from shapematch.transport.amortized.weights import FORMAT, SHIPPED, save_network


def unseen(kind, number=0, points=256):
    return [object_cloud(kind, TRAINED_SEEDS + 2 * number + side, points) for side in (0, 1)]


def arrays(kind, number=0, points=256):
    return [cloud.shape.vertices for cloud in unseen(kind, number, points)]


@pytest.mark.parametrize("kind", OBJECT_KINDS)
def test_motion_size_and_order_change_nothing(kind):
    (x, y), order = arrays(kind), np.random.default_rng(0).permutation(256)
    moved = 40 * Rotation.random(random_state=1).apply(x[order]) + 1000
    plain, disguised = solve(Space(x), Space(y)), solve(Space(moved), Space(-y))
    assert (plain.assignment[order] == disguised.assignment).mean() > 0.97


def test_distances_alone_give_the_same_plan_as_points():
    x, y = arrays("chair")
    spaces = [Space(points) for points in (x, y)]
    tables = [Space(distances=cdist(points, points)) for points in (x, y)]
    assert (solve(*spaces).assignment == solve(*tables).assignment).mean() > 0.97


def test_a_turned_copy_is_recovered():
    x = arrays("chair", points=500)[0]
    found = solve(Space(x), Space(Rotation.random(random_state=2).apply(x)[::-1])).assignment
    assert (found == np.arange(500)[::-1]).mean() > 0.9


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 5), st.integers(1, 60), st.integers(0, 99))
def test_marginals_are_exact_for_any_sizes_repeats_and_weights(n, m, dimension, distinct, seed):
    random = np.random.default_rng(seed)
    source = Space(np.resize(random.normal(size=(distinct, dimension)), (n, dimension)))
    target = Space(
        random.normal(size=(m, 3)), weights=np.r_[1, random.random(m - 1) ** 8 * (random.random(m - 1) > 0.2)]
    )
    plan = solve(source, target).plan
    np.testing.assert_allclose(plan.sum(axis=1), source.weights, atol=1e-12)
    np.testing.assert_allclose(plan.sum(axis=0), target.weights, atol=1e-12)
    assert plan.nnz < n + m


def test_a_batch_gives_what_its_pairs_give_alone():
    pairs = [arrays(OBJECT_KINDS[number % 4], number, 60 + 9 * number) for number in range(18)]
    for (x, y), coupling in zip(pairs, couple_batch(pairs), strict=True):
        assert coupling.loss == pytest.approx(solve(Space(x), Space(y)).loss, rel=0.02)


def test_chunks_of_a_large_space_add_up_to_the_whole(monkeypatch):
    spaces = [Space(points) for points in arrays("lamp")]
    whole = solve(*spaces).assignment
    monkeypatch.setattr(summary, "_CHUNK", 100)
    assert (solve(*spaces).assignment == whole).mean() > 0.97


def test_the_shipped_weights_carry_labels_better_than_untrained_ones():
    clouds = [unseen(kind, number) for kind in OBJECT_KINDS for number in range(12)]

    def accuracy(weights):
        couplings = couple_batch([[cloud.shape.vertices for cloud in pair] for pair in clouds], weights=weights)
        return np.mean(
            [y.labels[found.assignment] == x.labels for (x, y), found in zip(clouds, couplings, strict=True)]
        )

    assert accuracy(None) > max(0.68, accuracy(Network()) + 0.05)
    assert SHIPPED.stat().st_size < 5e6


@pytest.mark.parametrize("plan", ["biped", "quadruped"])
def test_bodies_are_not_turned_round(plan):
    for seed in range(TRAINED_SEEDS, TRAINED_SEEDS + 3):
        pair = draw_pair(seed, plan, vertices=1500)
        found = shapematch.couple(pair.source.shape, pair.target.shape, "amortized", samples=256)
        images = pair.target.coordinates[found.target_samples[found.assignment]]
        assert np.median(np.linalg.norm(images - pair.source.coordinates[found.source_samples], axis=1)) < 0.25


def test_version_1_weights_open(tmp_path):
    """They are version 2 without the weights of features."""
    stored = {name: tensor for name, tensor in load_file(SHIPPED).items() if ".fusion." not in name}
    save_file(stored, tmp_path / "old.safetensors", {"format": FORMAT, "version": "1"})
    spaces = [Space(points) for points in arrays("table")]
    assert solve(*spaces, weights=tmp_path / "old.safetensors").loss == solve(*spaces).loss


def test_rewritten_weights_are_read_again(tmp_path):
    spaces, path = [Space(points) for points in arrays("table")], tmp_path / "weights.safetensors"
    for network in Network(1), Network(2):
        save_network(network, path)
        assert solve(*spaces, weights=path).loss == solve(*spaces, weights=network).loss


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: torch.save({"a": torch.ones(1)}, path), "no safetensors file"),
        (lambda path: path.write_bytes(SHIPPED.read_bytes()[:-9]), "damaged"),
        (lambda path: save_file({"a": torch.ones(1)}, path), "no weights of this network"),
        (lambda path: save_file({"a": torch.ones(1)}, path, {"format": FORMAT, "version": "9"}), "version '9'"),
    ],
)
def test_unusable_weights_are_named(tmp_path, write, cause):
    write(tmp_path / "weights")
    with pytest.raises(InputError, match=cause):
        couple_batch([], weights=tmp_path / "weights")
