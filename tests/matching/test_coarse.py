import numpy as np
import pytest
import trimesh
from bodies import disguised, size
from numpy.testing import assert_allclose

from shapematch import Shape, match
from shapematch.geometry.repair import repair
from shapematch.geometry.subdivision import subdivide_if_coarse
from shapematch.geometry.surface import surface_of


def bracket(subdivisions=0):
    """An L whose one side leans, so that it has no symmetry, in the fewest triangles."""
    outline = np.array([[0, 0], [3, 0], [3, 0.6], [0.8, 0.6], [0.8, 2], [0, 2]])
    vertices = np.r_[np.c_[outline, np.zeros(6)], np.c_[outline, 1 + outline[:, 0] / 5]]
    fan = np.array([[0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 5]])
    walls = [face for a in range(6) for b in [(a + 1) % 6] for face in ([a, b, b + 6], [a, b + 6, a + 6])]
    faces = np.r_[fan[:, ::-1], fan + 6, walls]
    for _ in range(subdivisions):
        vertices, faces = trimesh.remesh.subdivide(vertices, faces)
    return Shape(vertices, faces)


@pytest.mark.parametrize("stretch", [1, 300])
def test_splitting_keeps_the_surface_and_leaves_no_cracks(stretch):
    coarse = bracket().with_vertices(bracket().vertices * [stretch, 1, 1] / 7)
    fine = subdivide_if_coarse(coarse.vertices, coarse.faces, size(coarse) ** 2)
    assert size(fine) == pytest.approx(size(coarse))
    assert 1000 < len(fine.faces) < 200_000
    assert not len(repair(fine.vertices, fine.faces).boundary)
    assert_allclose(np.einsum("nk,nkd->nd", fine.weights, coarse.vertices[fine.corners]), fine.vertices, atol=1e-9)
    assert subdivide_if_coarse(bracket(5).vertices, bracket(5).faces, size(bracket()) ** 2) is None


def test_every_corner_of_a_mesh_with_hard_edges_takes_part_in_a_fine_proxy():
    corners = bracket().vertices[bracket().faces.ravel()]
    surface = surface_of(Shape(corners, np.arange(len(corners)).reshape(-1, 3)))
    assert surface.taking_part.all() and surface.subdivided
    assert surface.proxy.graph().lengths.max() < 0.04
    assert_allclose(surface.frame(surface.at_proxy(corners)), surface.proxy.points, atol=1e-9)
    assert_allclose(surface.proxy.points[surface.proxy_of], surface.frame(corners), atol=0.02)


def test_a_cad_part_and_its_scan_match_both_ways():
    for source, target in ((bracket(), bracket(4)), (bracket(4), bracket())):
        other, order = disguised(target, 1)
        result = match(source, other)
        assert np.linalg.norm(result.matrix @ target.vertices[order] - source.vertices, axis=1).mean() < 0.03
        assert result.matched.all() and not result.poor
        assert result.coupling.source_samples.max() < len(source.vertices)
        assert result.alternatives[0].matrix.shape == result.matrix.shape


def test_pins_on_a_coarse_mesh_are_met():
    part = bracket()
    assert_allclose(match(part, part, pins=[[0, 6]]).points[0], part.vertices[6], atol=1e-9)
