"""Vertices that are not finite keep their numbers, and nothing after loading meets a NaN."""

import numpy as np
import pytest
from io_samples import POLYGONS, VERTICES, fans, loaded, pcd_header
from numpy.testing import assert_allclose, assert_array_equal

from shapematch.io import as_shape, load

FACES = fans(POLYGONS)


def spoiled(value=np.nan):
    vertices = VERTICES.copy()
    vertices[8, 1] = value
    return vertices


@pytest.mark.parametrize("value", [np.nan, -np.inf, np.finfo(np.float32).max])
def test_a_missing_vertex_stands_on_a_neighbour(value):
    shape = as_shape((given := spoiled(value), FACES))
    assert np.flatnonzero(shape.missing).tolist() == [8]
    assert_array_equal(shape.vertices[:8], VERTICES[:8])
    assert shape.vertices[8].tolist() in VERTICES[4:8].tolist()
    assert_array_equal(shape.faces, FACES)
    assert_array_equal(given, spoiled(value))
    assert as_shape(shape) is shape


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".off", ".vtk", ".gii"])
def test_it_is_still_missing_after_saving(tmp_path, suffix):
    as_shape((spoiled(), FACES)).save(tmp_path / f"a{suffix}")
    back = load(tmp_path / f"a{suffix}")
    assert np.flatnonzero(back.missing).tolist() == [8]
    assert_allclose(back.vertices[:8], VERTICES[:8], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pcd", pcd_header("ascii", 3) + "nan nan nan\n1 2 3\n4 5 inf\n"),
        ("a.csv", "#N/A,#N/A,#N/A\n1,2,3\n4,5,NaN\n"),
        ("a.xyz", "0 -nan(ind) 0\n1 2 3\n4 5 -1.#IND00\n"),
    ],
)
def test_a_depth_cameras_cloud(tmp_path, name, text):
    shape = loaded(tmp_path, name, text)
    assert (shape.missing.tolist(), shape.vertices.tolist()) == ([True, False, True], [[1, 2, 3]] * 3)
