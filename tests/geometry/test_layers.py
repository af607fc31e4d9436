import numpy as np
import pytest
import trimesh
from bodies import piece, sphere
from numpy.testing import assert_allclose

from shapematch import Shape, match
from shapematch.geometry.measures import dots, face_normals, lengths_of, unit
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.surface import surface_of
from shapematch.geometry.visibility import cast_rays


def assembled(*shells):
    """One shape of (vertices, faces) shells; and the shell of each vertex."""
    counts = [len(vertices) for vertices, _ in shells]
    faces = [faces + start for (_, faces), start in zip(shells, np.cumsum([0, *counts]), strict=False)]
    return Shape(np.vstack([v for v, _ in shells]), np.vstack(faces)), np.repeat(np.arange(len(shells)), counts)


def ball(radii, centre=(0, 0, 0), subdivisions=3):
    return sphere(subdivisions).vertices * radii + centre, sphere(subdivisions).faces


def lumpy(scale):
    points, faces = ball(1, subdivisions=4)
    lumps = np.exp(8 * (points @ unit(np.array([[1.0, 1, 0], [0, -1, 1], [-1, 0, 0.3]])).T - 1)) @ [0.5, 0.3, 0.2]
    return points * (1 + lumps)[:, None] * [1.4, 1, 0.8] * scale, faces


def test_rays_stop_at_the_first_face():
    shape, shell = assembled(ball(0.05, subdivisions=1), ball(0.15, subdivisions=2), ball(0.3, subdivisions=2))
    origins = np.flatnonzero(shell == 0)
    rays = cast_rays(shape.vertices, shape.faces, origins)
    cosines, met = rays.directions @ unit(shape.vertices[origins]).T, shell[shape.faces[rays.hits, 0]]
    assert (met[cosines > 0] == 1).all()
    assert (met[cosines < -0.5] == 0).mean() > 0.99


def test_skin_under_clothes_is_hidden_and_a_hem_is_no_boundary():
    shirt = piece(sphere(4), sphere(4).vertices[:, 2] > 0)[0]
    shape, shell = assembled(ball(1, subdivisions=4), (1.04 * shirt.vertices, shirt.faces))
    surface, heights = surface_of(shape), shape.vertices[:, 2]
    assert surface.hidden[(shell == 0) & (heights > 0.2)].all()
    assert not surface.hidden[(shell == 1) | (heights < 0)].any()
    assert surface.taking_part.all() and surface.openness == 0
    top, bottom = surface.proxy_of[[heights.argmax(), heights.argmin()]]
    assert_allclose(nearest_sources(surface.geodesic, [top])[0][bottom] / surface.frame.scale, np.pi, rtol=0.08)


def test_paths_cross_joints_but_not_between_limbs_that_touch():
    def leg(x):
        capsule = trimesh.creation.capsule(3, 0.3, count=[16, 16])
        vertices, faces = trimesh.remesh.subdivide(*trimesh.remesh.subdivide(capsule.vertices, capsule.faces))
        return vertices + np.outer(x * (0.5 + 0.13 * vertices[:, 2]), [1, 0, 0]), faces

    shape, shell = assembled(leg(-1), leg(1), ball([1.3, 0.7, 0.7], [0, 0, 1.8]))
    surface = surface_of(shape)
    left, right = surface.proxy_of[[np.where(shell == k, shape.vertices[:, 2], 9).argmin() for k in (0, 1)]]
    assert 5.5 < nearest_sources(surface.geodesic, [left])[0][right] / surface.frame.scale < 8


@pytest.mark.parametrize("inside_out", [False, True])
def test_an_inner_wall_faces_its_cavity(inside_out):
    inner, faces = ball(0.95)
    shape, shell = assembled(ball(1), (inner, faces[:, ::-1]))
    surface = surface_of(Shape(shape.vertices, shape.faces[:, ::-1].copy()) if inside_out else shape)
    outward = dots(face_normals(shape.vertices, surface.faces), shape.vertices[surface.faces[:, 0]]) > 0
    assert (outward == (shell[surface.faces[:, 0]] == 0)).all()
    assert (surface.hidden == (shell == 1)).all()


def test_hidden_shells_go_to_their_counterparts_or_keep_their_shape():
    def head(scale, apart, eyes):
        inner, faces = lumpy(0.96 * scale)
        eyes = [ball(0.12, [0.7, y, 0], 2) for y in (apart, -apart)[:eyes]]
        return assembled(lumpy(scale), (inner, faces[:, ::-1]), *eyes)

    (source, ours), (target, theirs) = head(1, 0.3, 2), head(np.array([1.1, 0.95, 1]), 0.38, 1)
    result = match(source, target)
    assert (theirs[result.vertex_map] == ours)[ours < 3].mean() > 0.99
    lone = result.deformed[ours == 3]
    assert_allclose(lone.mean(axis=0), [0.77, -0.285, 0], atol=0.08)
    assert np.ptp(lengths_of(lone - lone.mean(axis=0))) < 1e-3
