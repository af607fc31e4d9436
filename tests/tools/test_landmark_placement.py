from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from io_samples import POLYGONS, VERTICES, fans
from numpy.testing import assert_allclose, assert_array_equal

from shapematch import InputError, Shape
from shapematch.io import Landmarks
from shapematch.tools.landmarks import landmark_pins, place_landmarks, snap_to_vertices
from shapematch.tools.landmarks.consensus import disagreement, geometric_median
from shapematch.tools.landmarks.pairing import in_order_of

HOUSE = Shape(VERTICES + np.array([3, 1, 5]), fans(POLYGONS), name="house")
POINTS = np.array([0.7, 0.2, 0.1]) @ HOUSE.vertices[HOUSE.faces[[1, 3, 5, 6, 9, 13]]]  # inside faces
TURNED = POINTS * [-1, -1, 1]


@pytest.mark.parametrize(
    ("points", "system", "mesh_system"),
    [
        (POINTS, None, None),
        (POINTS, None, "RAS"),
        (POINTS, "LPS", "LPS"),
        (TURNED, "RAS", "LPS"),
        (TURNED, "LPS", "RAS"),
        (TURNED, "RAS", None),
        (POINTS, "RAS", None),  # saved by Slicer before 2020
        (TURNED, "LPS", None),
    ],
)
def test_ras_and_lps_land_alike(points, system, mesh_system):
    placed = place_landmarks(Landmarks(points, system=system), HOUSE.replace(system=mesh_system))
    assert_array_equal(placed.points, POINTS)
    assert placed.system == mesh_system


def test_a_shape_that_fits_both_ways_follows_the_convention():
    centre = np.array([4.1, 2.6, 0])
    placed = place_landmarks(Landmarks(POINTS - centre, system="LPS"), HOUSE.with_vertices(HOUSE.vertices - centre))
    assert_array_equal(placed.points, POINTS - centre)


@pytest.mark.parametrize("written", [POINTS, POINTS / 8])
def test_a_tps_scale_applies_only_if_the_mesh_needs_it(written):
    assert_array_equal(place_landmarks(Landmarks(written, scale=8), HOUSE).points, POINTS)


@pytest.mark.parametrize(
    ("landmarks", "cause"),
    [
        (Landmarks(TURNED, system="LPS"), "RAS and LPS"),
        (TURNED, "RAS and LPS"),
        (POINTS * 1000, "multiplied by 0.001"),
        (POINTS / 25.4, "multiplied by 25.4"),
        (POINTS * [-1, 1, 1], "x is negated"),
        (POINTS[:, [0, 2, 1]] * [1, 1, -1], "up axis"),
        (POINTS + 17, "another specimen's"),
        (np.r_[POINTS, [[-1, -1, -1]]], "stands for missing"),
        (np.r_[POINTS, [[9, 8, 7]]], "landmark '7' is"),
        (POINTS * np.nan, "every landmark is missing"),
        (Landmarks([[np.nan] * 3], vertices=np.array([9])), "counts from 1"),
    ],
)
def test_landmarks_off_the_mesh_name_the_cause(landmarks, cause):
    with pytest.raises(InputError, match=cause):
        place_landmarks(landmarks, HOUSE.replace(system="LPS"))


def test_through_a_vertex_list(tmp_path):
    snap_to_vertices(np.r_[POINTS[:2], [[np.nan] * 3]], HOUSE).save(tmp_path / "a.vts")
    nearest = np.linalg.norm(POINTS[:2, None] - HOUSE.vertices, axis=2).argmin(axis=1)
    assert_array_equal(
        place_landmarks(tmp_path / "a.vts", HOUSE).points, np.r_[HOUSE.vertices[nearest], [[np.nan] * 3]]
    )


def test_the_specimen_is_chosen_by_the_meshs_name(tmp_path):
    Landmarks(POINTS).save(tmp_path / "house.tps")
    (tmp_path / "all.tps").write_text("LM3=1\n0 0 0\nID=hut\n" + (tmp_path / "house.tps").read_text())
    assert_array_equal(place_landmarks(tmp_path / "all.tps", HOUSE).points, POINTS)


def test_pins_pair_by_label_or_else_by_order():
    large, here = HOUSE.with_vertices(2 * HOUSE.vertices), Landmarks(POINTS, tuple("abcdef"))
    pins = landmark_pins(HOUSE, large, here, Landmarks(2 * POINTS[[4, 0, 2]], tuple("eac")))
    assert_array_equal(pins, np.stack([POINTS, 2 * POINTS], axis=1)[[0, 2, 4]])
    there = Landmarks(np.r_[[[np.nan] * 3], 2 * POINTS[1:]], tuple("uvwxyz"))
    assert_array_equal(landmark_pins(HOUSE, large, here, there)[:, 1], 2 * POINTS[1:])
    with pytest.raises(InputError, match="same landmarks"):
        landmark_pins(HOUSE, large, here, replace(there, points=there.points[:3], labels=()))


@given(st.integers(0, 999), st.floats(10, 1e6))
def test_one_wild_template_cannot_drag_the_consensus(seed, distance):
    opinions = np.random.default_rng(seed).uniform(-1, 1, (3, 4, 3))
    opinions[0] += distance
    assert np.abs(geometric_median(opinions)).max() < 3


def test_consensus_of_two_one_and_none():
    opinions = np.full((2, 3, 3), np.nan)
    opinions[:, 0], opinions[1, 1] = [[0, 0, 0], [4, 0, 0]], [1, 2, 3]
    centre = geometric_median(opinions)
    assert_allclose(centre, [[2, 0, 0], [1, 2, 3], [np.nan] * 3])
    assert_allclose(disagreement(opinions, centre), [2, np.nan, np.nan])


@pytest.mark.parametrize(
    ("ours", "theirs", "order"),
    [
        (["é", "nose", "c"], ["C", "Nose", "e\u0301"], [2, 1, 0]),
        (["a", "A", "c"], ["c", "A", "a"], [2, 1, 0]),
        (["F-1", "F-2", "F-3"], ["F-1", "F-3", "F-4"], [0, 1, 2]),
        (["a", "b", "nose"], ["noze", "b", "a"], None),
    ],
)
def test_labels_pair_landmarks_and_a_misspelt_one_cannot_shuffle_them(ours, theirs, order):
    sets = Landmarks(np.eye(3), ours), Landmarks(np.eye(3), theirs)
    if order:
        assert in_order_of(*sets).points.argmax(axis=1).tolist() == order
    else:
        with pytest.raises(InputError, match=r"another order.*'noze'"):
            in_order_of(*sets)
