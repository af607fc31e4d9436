from dataclasses import replace

import bodies
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reliefs import blob, blob_points, directions, folds, gaps

import shapematch
from shapematch import Match
from shapematch.geometry.closest import closest_points
from shapematch.geometry.measures import face_normals
from shapematch.geometry.topology import OPEN, side_twins, sides_where
from shapematch.matching.upsample.fine import refine_match, smooth_match
from shapematch.matching.upsample.projection import project_without_folds

EDGE = 0.085  # of a blob


def slid(source, target, points):
    """A fitted match, as if its registration had put the source at these points."""
    matrix, ones = closest_points(target.vertices, target.faces, points), np.ones(len(points))
    return Match(source, target, matrix, points, ones, ones > 0, refined=True)


def error(points, true):
    return np.linalg.norm(points - true, axis=1).mean()


def boundary(shape):
    return np.unique(sides_where(shape.faces, side_twins(shape.faces, len(shape.vertices)) == OPEN))


def test_both_directions_are_smooth_and_undo_each_other():
    source, target, result, _ = bodies.horses()
    back = result.inverse()
    assert folds(source, result.points) < 4 and folds(target, back.points) < 6
    assert error(result.matrix @ back.points, source.vertices) < 0.003 * bodies.size(source)
    assert_allclose(result.matrix.sum(axis=1), 1)


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize("seed", range(3))
def test_a_tangled_map_is_untangled_but_for_its_fixed_vertices(flip, seed):
    source, target = bodies.sheet(30, 0.2, seed), bodies.sheet(23, 0.2)
    places = 0.1 + 0.8 * source.vertices + np.random.default_rng(seed).normal(size=(900, 3)) * 0.012
    places[:, 0] = 0.5 + flip * (places[:, 0] - 0.5)
    fixed, starts = np.arange(900) == 465, np.zeros(900, int)
    meshes = (source.vertices, source.faces), (target.vertices, target.faces)
    points = project_without_folds(*meshes, places, starts, np.ones(900, bool), fixed, 1.0) @ target.vertices
    before, after = (flip * face_normals(each, source.faces)[:, 2] for each in (places, points))
    assert (before < 0).sum() > 50 and after.min() > 0
    assert_allclose(points[465, :2], places[465, :2])
    assert error(points[:, :2], places[:, :2]) < 0.02


@pytest.mark.parametrize("cuts", [(-0.3, -0.2), (-0.2, -0.28)])
def test_boundaries_that_correspond_meet(cuts):
    def cap(meshing, cut):
        at = directions(meshing).vertices.copy()
        kept = at[:, 2] > cut - 0.04
        shape, used = bodies.piece(directions(meshing), kept)
        at[used[boundary(shape)], 2] = cut - 0.04
        return shape.replace(vertices=blob_points(at[used]))

    source, target = cap(0, cuts[0]), cap(1, cuts[1])
    result = shapematch.match(source, target, init="aligned")
    on_boundary = np.isin(np.arange(len(target.vertices)), boundary(target))
    assert np.median(result.matrix[boundary(source)] @ on_boundary) > 0.8
    assert folds(source, result.points) < 4


@pytest.mark.parametrize("cue", ["curvature", "colour"])
def test_the_fine_stage_aligns_details_along_the_surface(cue):
    def sheet(side, seed):
        flat = bodies.sheet(side, 0.2, seed)
        x, y, _ = flat.vertices.T
        pattern = np.sin(45 * x + 3 * np.sin(5 * y)) * np.sin(40 * y + 3 * x * x)
        if cue == "colour":
            return flat.replace(colors=np.outer(0.5 + 0.4 * pattern, [1, 1, 1]))
        return flat.replace(vertices=np.c_[x, y, 0.002 * pattern])

    source, target = sheet(80, 0), sheet(90, 1)
    shift = np.sin(np.pi * source.vertices[:, :2]).prod(axis=1, keepdims=True) * [0.015, 0.01, 0]
    result = slid(source, target, source.vertices + shift)
    fine = refine_match(result)
    assert error(fine.points, source.vertices) < 0.4 * error(result.points, source.vertices)
    assert refine_match(result) is fine is refine_match(fine)


def test_the_fine_stage_keeps_pins_and_leaves_a_given_map_alone():
    source, target = blob(0), blob(1, stretch=(1, 1.1, 1))
    images = (directions(0).vertices @ directions(1).vertices.T).argmax(axis=1)
    pins = np.stack([source.vertices[:5], target.vertices[images[:5]]], axis=1)
    result = replace(slid(source, target, blob_points(directions(0).vertices, (1, 1.1, 1))), pins=pins)
    assert_array_equal(refine_match(result).vertex_map[:5], images[:5])
    given = Match.from_map(source, target, images)
    assert refine_match(given) is given


def test_a_rough_torn_map_is_smoothed():
    source, target = blob(0), blob(1)
    images = (directions(0).vertices @ directions(1).vertices.T).argmax(axis=1)
    images[::40] = images[::40][::-1].copy()
    rough = Match.from_map(source, target, images)
    points = smooth_match(rough).points
    assert folds(source, rough.points) > 50 and folds(source, points) == 0
    assert error(points, source.vertices) < 0.3 * EDGE and gaps(points, target).max() < 1e-9


def test_the_inverse_does_not_land_on_a_hidden_part():
    skin, tooth = blob(0, 3), bodies.sphere(3)
    inside = 0.85 * blob_points(np.array([[0, 0.6, 0.8]])) + 0.08 * tooth.vertices
    head = shapematch.Shape(np.r_[skin.vertices, inside], np.r_[skin.faces, tooth.faces + len(skin.vertices)])
    assert slid(head, blob(1), head.vertices).inverse().vertex_map.max() < len(skin.vertices)
