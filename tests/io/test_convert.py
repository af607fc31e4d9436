from dataclasses import dataclass

import numpy as np
import pytest
import trimesh
from io_samples import POLYGONS, VERTICES, fans, house
from numpy.testing import assert_array_equal

from shapematch import InputError
from shapematch.io import as_shape
from shapematch.shape import Shape

FACES = fans(POLYGONS)


@pytest.mark.parametrize(
    "thing",
    [
        (VERTICES, FACES),
        [VERTICES.tolist(), FACES.tolist()],
        (np.asfortranarray(VERTICES), FACES.astype(float)),
        Shape(VERTICES, FACES.astype(np.uint8)),
        trimesh.Trimesh(VERTICES, FACES, process=False),
        trimesh.Scene(trimesh.Trimesh(VERTICES, FACES, process=False)),
    ],
)
def test_meshes(thing):
    shape = as_shape(thing)
    assert_array_equal(shape.vertices, VERTICES, strict=True)
    assert_array_equal(shape.faces, FACES, strict=True)
    assert shape.vertices.flags.c_contiguous


@pytest.mark.parametrize(
    "thing", [VERTICES[:2], VERTICES[:2].tolist(), (VERTICES[:2], None), trimesh.PointCloud(VERTICES[:2])]
)
def test_clouds(thing):
    shape = as_shape(thing)
    assert (shape.vertices.tolist(), shape.faces.shape) == (VERTICES[:2].tolist(), (0, 3))


def test_open3d_geometry():
    open3d = pytest.importorskip("open3d")
    points = open3d.utility.Vector3dVector(VERTICES)
    mesh = open3d.geometry.TriangleMesh(points, open3d.utility.Vector3iVector(FACES))
    for thing in mesh, open3d.t.geometry.TriangleMesh.from_legacy(mesh):
        assert_array_equal(as_shape(thing).faces, FACES)
    assert_array_equal(as_shape(open3d.geometry.PointCloud(points)).vertices, VERTICES)


def test_quads_stay_polygons():
    shape = as_shape((VERTICES, POLYGONS[:2]))
    assert (shape.faces.tolist(), shape.polygon_sizes.tolist()) == (FACES[:4].tolist(), [4, 4])


def test_a_subclass_passes_through_until_it_is_moved():
    @dataclass(frozen=True, eq=False)
    class Measured(Shape):
        area: float = 0

    measured = Measured(**house().attributes(), area=3)
    assert as_shape(measured) is measured
    moved = measured.with_vertices(2 * VERTICES)
    assert (type(moved), moved.skin) == (Shape, measured.skin)


@pytest.mark.parametrize(
    ("thing", "cause"),
    [
        (None, "not a shape"),
        (VERTICES.T, r"shape \(3, 9\)"),
        ([], "no vertices"),
        ([[1, 2, 3], [1, 2], [3]], "do not form an array"),
        (VERTICES * 1j, "not real"),
        ((VERTICES, FACES + 1), "numbering"),
        ((VERTICES, FACES - 1), "vertex -1"),
        ((VERTICES * np.inf, FACES), "not finite"),
        (Shape(VERTICES, FACES, name="source", colors=VERTICES[:3]), "colors does not fit"),
    ],
)
def test_refusals(thing, cause):
    with pytest.raises(InputError, match=f"^source: .*{cause}"):
        as_shape(thing, "source")
