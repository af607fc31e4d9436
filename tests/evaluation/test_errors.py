import igl
import numpy as np
import pytest
from bench_samples import map_between, mirror_image, sheet
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import shapematch
from shapematch import InputError, Match, Shape, geodesic_error
from shapematch.evaluation import Truth, score_map, shortest_paths
from shapematch.geometry.measures import face_areas, mesh_edges


@pytest.fixture(scope="module")
def cat():
    return shapematch.figures.figure("cat", 1, vertices=1500).shape


def root_area(shape):
    return np.sqrt(face_areas(shape.vertices, shape.faces).sum())


@given(st.integers(0, 10**6), st.sampled_from([1, 20, 1400]), st.booleans())
def test_remeshed_errors_are_edge_paths(cat, seed, count, near):
    random, edges = np.random.default_rng(seed), mesh_edges(cat.faces)
    lengths = np.linalg.norm(cat.vertices[edges[:, 0]] - cat.vertices[edges[:, 1]], axis=1)
    true = random.integers(len(cat.vertices), size=count)
    fields = dijkstra(csr_array((lengths, edges.T), (len(cat.vertices),) * 2), False, true[:40])
    predicted = random.integers(len(cat.vertices), size=count)
    if near:
        predicted[:40] = np.argsort(fields, axis=1)[:, random.integers(80)]
    expected = fields[np.arange(len(fields)), predicted[:40]] / root_area(cat)
    assert geodesic_error(cat, predicted, true, "remeshed")[:40] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("stretch", [1, 8])
def test_princeton_errors_are_close_to_exact_geodesics(cat, stretch):
    cat = cat.with_vertices(cat.vertices * [1, 1, stretch])  # stretching makes slivers
    everyone = np.arange(len(cat.vertices))
    for true in 0, 500, 1000:
        exact = igl.exact_geodesic(cat.vertices, cat.faces, VS=np.array([true]), VT=everyone) / root_area(cat)
        ratios = geodesic_error(cat, everyone, np.full_like(everyone, true))[exact > 0] / exact[exact > 0]
        assert 0.9999 < ratios.min() <= ratios.max() < 1.015


def test_waypoints_lengthen_paths_by_little(monkeypatch):
    square = sheet(70, bend=0.5)[0]
    two = Shape(np.r_[square.vertices, square.vertices[[0, 1, 70]] + 5], np.r_[square.faces, [[4900, 4901, 4902]]])
    random = np.random.default_rng(0)
    starts = random.integers(4900, size=20_000)
    ends = np.clip(starts + random.integers(-2000, 2000, len(starts)), 0, 4901)
    exact = geodesic_error(two, starts[:300], ends[:300])
    monkeypatch.setattr(shortest_paths, "MOST_FIELDS", 0)
    ratios = geodesic_error(two, starts, ends)[:300][exact > 0] / exact[exact > 0]
    assert (exact == 2).any()
    assert 0.9999 < ratios.min() < ratios.max() < 1.01
    assert 1 < ratios.mean() < 1.001


def test_known_distances_on_a_square():
    square, _ = sheet(11)
    assert geodesic_error(square, [0, 10, 120, 110], [0, 0, 0, 10]) == pytest.approx([0, 1, 2**0.5, 2**0.5], rel=1e-5)
    assert geodesic_error(square, [120, 110], [0, 10], "remeshed") == pytest.approx([2**0.5, 2], rel=1e-5)


@given(st.floats(1e-6, 1e6), st.sampled_from(["princeton", "remeshed"]))
def test_size_and_place_do_not_matter(scale, protocol):
    shape, ends = sheet(bend=0.5)[0], np.random.default_rng(0).integers(144, size=(2, 60))
    moved = shape.with_vertices((shape.vertices + 1000) * scale)
    assert geodesic_error(moved, *ends, protocol) == pytest.approx(geodesic_error(shape, *ends, protocol), rel=1e-4)


def test_seams_are_no_obstacle():
    shape = sheet(bend=0.5)[0]
    soup = Shape(shape.vertices[shape.faces.ravel()], np.arange(shape.faces.size).reshape(-1, 3))
    ends = np.random.default_rng(0).integers(shape.faces.size, size=(2, 60))
    assert geodesic_error(soup, *ends) == pytest.approx(geodesic_error(shape, *shape.faces.ravel()[ends]), rel=1e-4)


def test_another_piece_or_no_image_is_a_miss():
    square = sheet()[0]
    two = Shape(
        np.r_[square.vertices, square.vertices + np.array([0, 0, 0.01])], np.r_[square.faces, square.faces + 144]
    )
    assert geodesic_error(two, [144, -1, 5], [0, 0, 5]).tolist() == [2, 2, 0]
    assert (geodesic_error(two, np.arange(144), np.arange(144, 288)[::-1]) == 2).all()
    assert geodesic_error(two, [], []).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0], [144]), "0 to 143"),
        (([-2], [0]), "0 to 143"),
        (([0], [-1]), "0 to 143"),
        (([0.5], [0]), "whole numbers"),
        (([[0], [1, 2]], [0]), "equal length"),
        (([0, 1], [0]), "one for each"),
        (([0], [0], "exact"), "princeton, remeshed"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        geodesic_error(sheet()[0], *arguments)


def test_a_cloud_can_be_the_source_only():
    square = sheet()[0]
    assert score_map(square.vertices, square, np.arange(144), np.arange(144)).strict.mean == 0
    with pytest.raises(InputError, match="no surface"):
        geodesic_error(square.vertices, [0], [1])


@pytest.mark.parametrize("protocol", ["princeton", "remeshed", "diffusionnet"])
def test_the_true_map_is_perfect(protocol):
    (source, ours), (target, theirs) = sheet(seed=1), sheet(seed=2)
    target, true = target.with_vertices(7 * target.vertices), map_between(ours, theirs)
    score = score_map(
        source, target, Match.from_map(source, target, true), true, back=np.argsort(true), protocol=protocol
    )
    assert (score.strict.mean, score.round_trip, score.distortion) == pytest.approx((0, 0, 0), abs=1e-6)
    assert (score.strict.auc, score.coverage, score.smoothness) == pytest.approx((1, 1, 1))
    assert f"error ({protocol}, strict): mean 0.00" in score.summary()


def test_curve_and_auc_of_a_known_error():
    square, starts = sheet(21)[0], np.arange(420)
    shifted = np.minimum(np.arange(441) + 21, 440)  # 0.05 along x
    found = score_map(square, square, shifted, Truth(starts, starts), protocol="remeshed").strict
    assert found.mean == pytest.approx(0.05)
    assert found.curve == (0,) * 20 + (1,) * 20
    assert found.auc == pytest.approx(19.5 / 39)


def test_the_flip_is_allowed_once_a_pair_and_not_once_a_point():
    square, same = sheet()[0], np.arange(144)
    flipped = mirror_image(square, square)
    truth = Truth(same, same, Truth(same, flipped))
    wholly = score_map(square, square, flipped, truth)
    assert (wholly.flip_allowed.mean, wholly.strict.mean) == pytest.approx((0, 6 / 11))
    for share, expected in (3, 6 / 11 / 4), (9, 6 / 11 / 4):
        partly = score_map(square, square, np.where(same % 12 < share, flipped, same), truth)
        assert partly.flip_allowed.mean == pytest.approx(expected)
        assert partly.flip_allowed.mean <= partly.strict.mean


def test_measures_that_need_no_truth():
    square, same = sheet(21)[0], np.arange(441)
    stretched = score_map(square, square.with_vertices(square.vertices * [4, 1, 1]), same)
    assert stretched.smoothness == pytest.approx((4 + 1 / 4) / 2)
    assert stretched.distortion > 0.1
    assert stretched.strict is None
    folded = np.minimum(same, mirror_image(square, square))
    assert score_map(square, square, folded).coverage == pytest.approx(0.525)
    assert score_map(square, square, folded, back=same).round_trip == pytest.approx(0.25)
    collapsed = score_map(square, square, np.zeros(441, int))
    assert collapsed.coverage < 0.01
    assert collapsed.distortion > 0.5


def test_a_part_on_its_whole_has_no_distortion():
    square = sheet(21)[0]
    part = Shape(square.vertices, square.faces[(square.faces < 231).all(axis=1)])
    assert score_map(part, square, np.arange(441)).distortion == pytest.approx(0, abs=1e-6)


def test_leaving_points_out_does_not_pay():
    square, same = sheet()[0], np.arange(144)
    score = score_map(square, square, np.where(same < 36, np.nan, same), same)
    assert (score.unmapped, score.strict.mean, score.strict.auc) == pytest.approx((36, 0.5, 0.75))
    assert score_map(square, square, np.full(144, -1), same).strict.mean == 2
