from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from transport_samples import assert_feasible, cloud, dense

from shapematch import InputError, couple, match, prepare
from shapematch.figures import figure
from shapematch.figures.zoo import draw_pair
from shapematch.matching.handedness import handedness
from shapematch.training.collection import TRAINED_SEEDS

SAMPLES = 120


@cache
def horse(mirrored=False, scale=1.0):
    shape = figure("horse", 2, vertices=1500).shape
    return prepare(
        (shape.vertices * [-1, 1, 1], shape.faces[:, ::-1]) if mirrored else (scale * shape.vertices, shape.faces)
    )


def agreement(coupling, source, target):
    return handedness(coupling.plan, source.sampled(SAMPLES), target.sampled(SAMPLES))


@pytest.mark.parametrize("method", ["min-gsgw", "gw", "sinkhorn", "low-rank", "invariant"])
def test_every_method_keeps_handedness_against_an_exact_mirror_image(method):
    coupling = couple(horse(), horse(mirrored=True), method, samples=SAMPLES)
    assert_feasible(coupling)
    least = 0 if method == "low-rank" else 0.2  # low-rank GW mirrors some limbs and not others
    assert agreement(coupling, horse(), horse(mirrored=True)) > least


@pytest.mark.parametrize("method", ["min-gsgw", "gw", "invariant"])
def test_mirror_allows_the_mirror_image(method):
    coupling = couple(horse(), horse(mirrored=True), method, samples=SAMPLES, mirror=True)
    assert agreement(coupling, horse(), horse(mirrored=True)) < -0.7


def test_a_baseline_that_is_right_handed_is_left_as_pot_gave_it():
    import ot

    other = prepare(figure("horse", 1, vertices=1500).shape)
    for source in (horse(), horse(mirrored=True)):
        free = couple(source, other, "gw", samples=SAMPLES, mirror=True)
        spaces = free.source, free.target
        expected = ot.gromov.gromov_wasserstein(*(s.distances for s in spaces), *(s.weights for s in spaces))
        assert_allclose(free.plan, expected, atol=1e-6)
        kept = couple(source, other, "gw", samples=SAMPLES)
        assert np.array_equal(kept.plan, free.plan) == (agreement(free, source, other) >= 0)


def test_the_size_of_a_shape_does_not_matter_and_samples_are_its_vertices():
    coupling = couple(horse(), horse(scale=64.0), samples=SAMPLES)
    assert coupling.loss < 1e-6
    assert_array_equal(coupling.source_samples, coupling.target_samples[coupling.assignment])
    assert_array_equal(coupling.source.points, horse().vertices[coupling.source_samples])


def test_invariant_transport_gives_the_motion_between_shapes_in_their_own_units():
    coupling = couple(horse(), horse(scale=64.0), "invariant", samples=SAMPLES)
    assert_allclose(coupling.linear, 64 * np.eye(3), atol=0.1)


def test_the_learned_embedding_matches_far_species_and_says_when_it_does_not_apply():
    pair = draw_pair(TRAINED_SEEDS, "quadruped", vertices=1500)
    found = couple(pair.source.shape, pair.target.shape, samples=SAMPLES, learned=True)
    assert_feasible(found)
    images = pair.target.coordinates[found.target_samples[found.assignment]]
    assert np.median(np.linalg.norm(images - pair.source.coordinates[found.source_samples], axis=1)) < 0.25
    unknown = replace(horse(), embedding=replace(horse().embedding, known=0.0))
    with pytest.warns(UserWarning, match="does not know"):
        assert couple(horse(), unknown, samples=20, learned=True).source.features is None


def test_match_gives_its_features_to_a_solver_that_takes_them():
    heights = horse().vertices[:, 1]
    found = match(horse(), horse(), "gw", False, features=(heights, heights), samples=20).coupling
    assert abs(np.corrcoef(found.source.features[:, 0], heights[found.source_samples])[0, 1]) > 0.99


def test_a_shape_couples_with_an_array():
    coupling = couple(cloud(20, 0, 2), (horse().vertices, horse().faces), "gw", samples=30)
    assert coupling.plan.shape == (20, 30)
    assert_array_equal(coupling.target.points, horse().vertices[coupling.target_samples])


def test_lists_and_embedding_files_are_arrays(tmp_path):
    points = cloud(2, 0)
    np.save(tmp_path / "a.npy", points)
    (tmp_path / "a.VEC").write_text("".join(f"word {x} {y} {z}\n" for x, y, z in points))
    for given in (points.tolist(), tmp_path / "a.npy", str(tmp_path / "a.VEC")):
        coupling = couple(given, points, "gw")
        assert_allclose(coupling.source.points, points, rtol=1e-6)
        assert dense(coupling.plan).max() == 0.5


def test_arrays_have_no_handedness_to_keep():
    with pytest.raises(InputError, match="only two shapes"):
        couple(cloud(5, 0), cloud(5, 1), mirror=False)
