"""Concave polygons are covered once, and keep the corner order of their file."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from io_samples import loaded, rows
from numpy.testing import assert_allclose, assert_array_equal

from shapematch.io import as_shape, load
from shapematch.io.polygons import flip_faces, polygon_layout

OUTLINES = {
    "dart": [(0, 0), (2, 1), (4, 0), (2, 3)],
    "ell": [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)],
    "comb with corners in line": [
        (0, 0),
        (2, 0),
        (5, 0),
        (5, 3),
        (4, 3),
        (4, 1),
        (3, 1),
        (3, 3),
        (2, 3),
        (2, 1),
        (0, 1),
    ],
    "spiral": [(0, 0), (5, 0), (5, 5), (1, 5), (1, 2), (3, 2), (3, 3), (2, 3), (2, 4), (4, 4), (4, 1), (0, 1)],
    "keyhole": [(0, 0), (4, 0), (4, 4), (0, 4), (0, 0), (1, 1), (1, 3), (3, 3), (3, 1), (1, 1)],
}


def corners(shape):
    return shape.faces.ravel()[polygon_layout(shape)[2]].tolist()


def assert_covered_once(shape, outline):
    a, b, c = shape.vertices[shape.faces.T]
    x, y = np.transpose(outline)
    shoelace = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1))
    assert_allclose(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum(), shoelace)


@pytest.mark.parametrize("outline", OUTLINES.values(), ids=OUTLINES)
def test_from_any_corner_either_way_round(outline):
    points, numbers = np.unique(outline, axis=0, return_inverse=True)
    vertices = points @ np.array([[0, 0.6, 0.8], [1, 0, 0]])
    for start in range(len(outline)):
        order = np.roll(numbers.ravel(), start).tolist()
        shape = as_shape((vertices, [order]))
        for found, expected in (shape, order), (flip_faces(shape), [order[0], *order[:0:-1]]):
            assert_covered_once(found, outline)
            assert corners(found) == expected


@given(st.lists(st.integers(1, 9), min_size=4, max_size=30))
def test_stars(radii):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    outline = np.c_[np.cos(angles), np.sin(angles)] * np.c_[radii]
    shape = as_shape((np.c_[outline, np.zeros(len(radii))], [range(len(radii))]))
    assert_covered_once(shape, outline)
    assert corners(shape) == list(range(len(radii)))


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".off"])
def test_files_keep_the_corner_order_and_uvs(tmp_path, suffix):
    outline = np.array(OUTLINES["ell"])
    text = rows(np.c_[outline, [0] * 6], "v ") + rows(outline, "vt ") + "f 1/1 2/2 3/3 4/4 5/5 6/6\n"
    loaded(tmp_path, "a.obj", text).save(tmp_path / f"b{suffix}")
    back = load(tmp_path / f"b{suffix}")
    assert_covered_once(back, outline)
    assert corners(back) == list(range(6))
    if suffix != ".off":
        assert_array_equal(back.uvs, outline[back.faces])
