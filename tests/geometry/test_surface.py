import numpy as np
import pytest
import trimesh
from bodies import disguised, glued, made, piece, sheet, size, sphere
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from shapematch import InputError, Shape
from shapematch.geometry.measures import face_normals, face_sides
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.repair import repair
from shapematch.geometry.surface import PROXY_VERTICES, surface_of
from shapematch.geometry.topology import CROWDED, OPEN, side_twins


@given(st.integers(0, 999), st.floats(0, 1))
def test_any_soup_of_a_ball_repairs_to_the_outward_ball(seed, share):
    ball, rng = sphere(1), np.random.default_rng(seed)
    faces = np.r_[ball.faces, ball.faces[rng.integers(80, size=9)], ball.faces[:3, [0, 1, 1]]]
    faces = np.where(rng.random((len(faces), 1)) < share, faces[:, ::-1], faces)
    vertices = ball.vertices[faces.ravel()]
    mended = repair(vertices, np.arange(faces.size).reshape(-1, 3))
    assert (len(mended.faces), len(np.unique(mended.faces)), len(mended.boundary)) == (80, 42, 0)
    assert ((face_normals(vertices, mended.faces) * vertices[mended.faces[:, 0]]).sum(axis=1) > 0).all()


def test_double_sided_faces_count_once():
    ball = sphere(1)
    assert len(repair(ball.vertices, np.r_[ball.faces, ball.faces[:, ::-1]]).faces) == 80


def test_a_flat_sheet_keeps_the_side_its_file_gave_it():
    flat = sheet(6)
    for faces in (flat.faces, flat.faces[:, ::-1].copy()):
        assert_array_equal(repair(flat.vertices, faces).faces, faces)


def test_a_clean_mesh_needs_no_repair_and_leaves_no_trace_of_its_file():
    shape = made("cat", 3).shape
    other, order = disguised(shape, 1)
    one, two = surface_of(shape), surface_of(other)
    assert one.repairs == two.repairs == ()
    assert_allclose(one.proxy.areas.sum(), 1)
    assert_allclose(one.proxy.points[one.proxy_of[order]], two.proxy.points[two.proxy_of], atol=1e-6)


def test_debris_is_set_aside_and_a_touching_part_is_kept():
    ball, small = sphere(), sphere(1)
    eye, speck = 0.1 * small.vertices + [0, 0, 1.12], 0.05 * small.vertices + [3, 0, 0]
    found = surface_of(
        Shape(np.r_[ball.vertices, eye, speck, [[7, 7, 7]]], np.r_[ball.faces, small.faces + 642, small.faces + 684])
    )
    assert_array_equal(found.taking_part, np.arange(727) < 684)
    assert np.isfinite(nearest_sources(found.geodesic, [0])[0]).all()
    assert ball.vertices[found.proxy.origin[found.proxy_of[700]], 0] > 0.95


def test_a_small_hole_is_crossed_and_a_cut_is_a_boundary():
    ball = sphere(4)
    assert surface_of(piece(ball, ball.vertices[:, 2] < 0.99)[0]).openness == 0
    half = piece(ball, ball.vertices[:, 2] < 1e-9)[0]
    assert_allclose(surface_of(half).openness, 2 * np.pi / size(half), rtol=0.1)


def test_a_thin_bridge_is_cut_and_a_true_handle_is_not():
    person = made("person", 0)
    soles = person.landmark_points[np.argsort(person.landmark_points[:, 1])[:2]]
    spans = []
    for shape in (person.shape, glued(person.shape, *soles)):
        surface = surface_of(shape)
        left, right = surface.proxy_of[[np.linalg.norm(shape.vertices - sole, axis=1).argmin() for sole in soles]]
        spans.append(nearest_sources(surface.geodesic, [left])[0][right])
    assert_allclose(spans[1], spans[0], rtol=0.1)
    assert "cut 1 bridge" in surface.repairs[-1]
    ring = trimesh.creation.torus(1, 0.3)
    assert surface_of(Shape(np.array(ring.vertices), np.array(ring.faces))).repairs == ()


@given(st.integers(0, 999))
def test_twins_are_the_sides_on_one_edge(seed):
    faces = np.random.default_rng(seed).permuted(np.tile(np.arange(9), (14, 1)), axis=1)[:, :3].copy()
    edges = np.sort(face_sides(faces), axis=1)
    for side, twin in enumerate(side_twins(faces, 9)):
        others = np.setdiff1d(np.flatnonzero((edges == edges[side]).all(axis=1)), side)
        assert twin == (OPEN if not len(others) else others[0] if len(others) == 1 else CROWDED)


def test_a_wide_weld_is_cut_along_its_crease():
    """A ring that is pinched to a groove at one place, where it is still far thicker than a bridge."""
    ring = trimesh.creation.torus(1, 0.4, major_sections=120, minor_sections=40)
    angles = np.arctan2(ring.vertices[:, 1], ring.vertices[:, 0])
    axis = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    points = axis + (ring.vertices - axis) * np.minimum(0.6 + 4 * abs(angles), 1)[:, None]
    surface = surface_of(Shape(points, np.array(ring.faces)))
    before, after = surface.proxy_of[[abs(angles - 0.3).argmin(), abs(angles + 0.3).argmin()]]
    assert nearest_sources(surface.geodesic, [before])[0][after] / surface.frame.scale > 3


def test_a_broken_off_fragment_stays():
    ball, small = sphere(), sphere(1)
    found = surface_of(
        Shape(np.r_[ball.vertices, 0.1 * small.vertices + [2, 0, 0]], np.r_[ball.faces, small.faces + 642])
    )
    assert found.taking_part.all() and not found.hidden.any()


def test_a_single_views_paths_go_round_the_gap_between_two_limbs():
    flat = sheet(61)
    x, y, _ = flat.vertices.T
    legs = piece(flat, (abs(x - 0.5) > 0.02) | (y > 0.8))[0]
    surface = surface_of(legs)
    left, right = surface.proxy_of[[np.linalg.norm(legs.vertices - [x, 0, 0], axis=1).argmin() for x in (0.45, 0.55)]]
    assert nearest_sources(surface.geodesic, [left])[0][right] > 1.2


def test_a_large_mesh_gets_a_small_proxy_that_holds_every_vertex():
    ball = disguised(sphere(6), 0)[0]
    surface = surface_of(ball)
    assert_allclose(surface.frame(ball.vertices[surface.proxy.origin]), surface.proxy.points, atol=1e-6)
    assert_array_equal(np.unique(surface.faces, axis=0), np.unique(ball.faces, axis=0))
    assert len(surface.proxy) == pytest.approx(PROXY_VERTICES, rel=0.2)
    assert np.linalg.norm(surface.proxy.points[surface.proxy_of] - surface.frame(ball.vertices), axis=1).max() < 0.025


@pytest.mark.parametrize("points", [np.zeros((9, 3)), np.eye(3), np.outer(np.arange(50), [1.0, 2, 3])])
def test_points_that_span_no_surface_are_refused(points):
    with pytest.raises(InputError, match="no surface"):
        surface_of(Shape(points))


def test_holes_that_lie_on_each_other_make_no_shortcut():
    flat = sheet(41)
    x, y, _ = flat.vertices.T
    folded = flat.with_vertices(np.c_[np.abs(x - 0.5), y, 0.02 * np.sign(x - 0.5)])
    holed = piece(folded, np.hypot(np.abs(x - 0.5) - 0.3, y - 0.5) > 0.04)[0]
    surface = surface_of(holed)
    points, links = holed.vertices[surface.proxy.origin], surface.proxy.links
    beside_holes = links[(np.hypot(points[links, 0] - 0.3, points[links, 1] - 0.5) < 0.1).all(axis=1)]
    assert len(beside_holes)
    assert (points[beside_holes[:, 0], 2] == points[beside_holes[:, 1], 2]).all()
