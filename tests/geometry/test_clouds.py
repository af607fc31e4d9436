import numpy as np
import pytest
from bodies import made, scattered, size, sphere
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from shapematch import Shape
from shapematch.geometry.measures import dots, face_normals, unit, vertex_normals
from shapematch.geometry.neighbours import NeighbourGraph
from shapematch.geometry.surface import surface_of


def share_facing_outward(surface, normals):
    true = normals[surface.proxy.origin] @ surface.frame.rotation.T
    return (dots(unit(surface.proxy.facing), true) > 0.5).mean()


def side_view(count):
    """Points of a standing horse that face +x, on its near half; and their normals."""
    horse = made("horse", 0).shape
    seen = (face_normals(horse.vertices, horse.faces)[:, 0] > 0) & (horse.vertices[horse.faces[:, 0], 0] > 0)
    cloud, corners = scattered(Shape(horse.vertices, horse.faces[seen]), count)
    return cloud.vertices, vertex_normals(horse.vertices, horse.faces)[corners]


@given(st.integers(0, 999))
def test_planes_and_subsets_agree_with_the_plain_computation(seed):
    rng = np.random.default_rng(seed)
    points, kept = rng.normal(size=(60, 3)) * [3, 1, 0.2], rng.random(60) < 0.7
    cloud = NeighbourGraph(points)
    variances, axes = np.linalg.eigh([np.cov(points[near].T, bias=True) for near in cloud.near])
    assert_allclose(cloud.planes().variances, variances, atol=1e-4)
    assert_allclose(abs(dots(cloud.planes().normals, axes[:, :, 0])), 1, atol=1e-4)
    assert_array_equal(cloud.subset(kept).near, NeighbourGraph(points[kept]).near)


@pytest.mark.parametrize(("count", "noise"), [(12_000, 0), (50_000, 0), (12_000, 0.004)])
def test_a_closed_cloud_faces_outward_and_has_its_area_and_no_boundary(count, noise):
    shape = made("horse", 2).shape
    cloud, corners = scattered(shape, count)
    surface = surface_of(Shape(np.random.default_rng(0).normal(cloud.vertices, noise * size(shape))))
    assert share_facing_outward(surface, vertex_normals(shape.vertices, shape.faces)[corners]) > 0.92 - 10 * noise
    assert_allclose(1 / surface.frame.scale, size(shape), rtol=0.1)
    assert surface.openness < 0.8
    assert surface.taking_part.mean() > 0.995


def test_a_single_view_loses_its_outliers_and_faces_the_camera():
    points, normals = side_view(6000)
    outliers = np.random.default_rng(0).uniform(points.min(axis=0) - 0.2, points.max(axis=0) + 0.2, (300, 3))
    surface = surface_of(Shape(np.r_[points, outliers]))
    assert surface.taking_part[:6000].mean() > 0.99
    assert surface.taking_part[6000:].mean() < 0.15
    assert share_facing_outward(surface, np.r_[normals, 0 * outliers]) > 0.93
    assert surface.openness > 3
    assert "outliers" in surface.repairs[0]


def test_a_noisy_view_of_a_limb_that_bends_towards_the_camera_faces_it():
    rng = np.random.default_rng(0)
    along, around = rng.uniform(-1, 1, (2, 6000))
    normals = np.c_[0 * along, np.sin(around), np.cos(around)]
    depth_noise = np.outer(rng.normal(0, 0.015, 6000), [0, 0, 1])
    surface = surface_of(Shape(0.2 * normals + np.c_[along, 0 * along, 0.3 * along**2] + depth_noise))
    assert share_facing_outward(surface, normals) > 0.95
    assert "smoothed its noise" in surface.repairs


def test_the_floor_under_a_single_view_is_no_part_of_its_surface():
    points, _ = side_view(5000)
    floor = np.random.default_rng(0).uniform(1.2 * points.min(axis=0) - 0.1, 1.2 * points.max(axis=0), (1500, 3))
    floor[:, 1] = points[:, 1].min()
    surface = surface_of(Shape(np.r_[points, floor]))
    assert surface.proxy.origin.max() < 5000
    assert len(surface.proxy) > 4500
    assert not any("floor" in note for note in surface_of(Shape(points)).repairs)


def test_a_filled_volume_gets_its_outer_surface():
    points = np.random.default_rng(0).uniform(-1, 1, (12_000, 3))
    points = points[np.linalg.norm(points, axis=1) < 1]
    surface = surface_of(Shape(points))
    assert np.quantile(np.linalg.norm(points[surface.proxy.origin], axis=1), 0.05) > 0.6
    assert share_facing_outward(surface, unit(points)) > 0.9


@pytest.mark.parametrize("failed", [[[1e7, 0, 0]], [[0, 0, 5]] * 3000])
def test_a_depth_cameras_failed_pixels_change_nothing(failed):
    surface = surface_of(Shape(np.r_[sphere().vertices, failed]))
    assert_array_equal(np.sort(surface.proxy.origin), np.arange(642))
    assert surface.taking_part.sum() == 642


def test_scan_lines_make_one_surface():
    heights, angles = (each.ravel() for each in np.meshgrid(np.linspace(-1, 1, 30), np.linspace(0, 3, 600)))
    normals = np.c_[0 * angles, np.cos(angles), np.sin(angles)]
    surface = surface_of(Shape(normals + np.outer(heights, [1, 0, 0])))
    assert share_facing_outward(surface, normals) > 0.99
    assert_allclose(surface.frame.scale**-2, 6, rtol=0.25)


def test_points_that_are_not_finite_keep_their_numbers_and_take_no_part():
    missing = np.arange(642) % 7 == 0
    surface = surface_of(Shape(sphere().vertices * ~missing[:, None], missing=missing))
    assert_array_equal(surface.taking_part, ~missing)
    assert surface.repairs == ("left out 92 vertices that are not finite",)
