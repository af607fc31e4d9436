"""VTK, GIFTI and MATLAB files, which other libraries parse."""

import subprocess

import nibabel
import numpy as np
import pytest
import scipy
from io_samples import POLYGONS, VERTICES, fans, foreign_files, house, loaded, rows, saved
from numpy.testing import assert_allclose, assert_array_equal

from shapematch import InputError
from shapematch.io import isolated, load
from shapematch.io.meshes.mat import read_variables
from shapematch.shape import Shape

LEGACY = "# vtk DataFile Version 4.2\n3D Slicer output. SPACE=LPS\nASCII\nDATASET {}\nPOINTS 9 double\n" + rows(
    VERTICES
)


@pytest.mark.parametrize("suffix", [".vtk", ".vtp"])
def test_vtk_round_trip(tmp_path, suffix):
    shape = house().replace(scalars={**house().scalars, "épaisseur 2": np.ones(9) / 3})
    shape.save(path := tmp_path / f"crâne{suffix}")
    back = load(path)
    for name in "vertices", "faces", "polygon_sizes", "colors", "scalars", "system":
        np.testing.assert_equal(getattr(back, name), getattr(shape, name))
    assert back.scalars["part"].dtype == np.int64
    path.write_bytes(path.read_bytes()[: -300 if suffix == ".vtp" else 400])
    with pytest.raises(InputError, match=r"cut short|damaged"):
        load(path)


def test_slicers_strips_and_mark(tmp_path):
    shape = loaded(tmp_path, "a.vtk", LEGACY.format("POLYDATA") + "TRIANGLE_STRIPS 2 9\n4 0 1 2 3\n3 5 6 7\n")
    assert (shape.faces.tolist(), shape.system) == ([[0, 1, 2], [1, 3, 2], [5, 6, 7]], "LPS")
    assert_array_equal(shape.vertices, VERTICES)


def test_an_unstructured_grid_keeps_its_numbering(tmp_path):
    cells = "CELLS 2 9\n3 8 5 6\n4 0 1 3 4\nCELL_TYPES 2\n5\n10\n"  # a triangle and a tetrahedron
    shape = loaded(tmp_path, "a.vtk", LEGACY.format("UNSTRUCTURED_GRID") + cells)
    assert sorted(np.sort(shape.faces).tolist()) == [[0, 1, 3], [0, 1, 4], [0, 3, 4], [1, 3, 4], [5, 6, 8]]
    assert_array_equal(shape.vertices, VERTICES)


def test_vtk_text_that_ends_inside_an_array_is_refused(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        loaded(tmp_path, "a.vtk", LEGACY.format("POLYDATA")[:-20])


def test_a_vtk_volume_is_refused(tmp_path):
    volume = LEGACY.partition("DATASET")[0] + "DATASET STRUCTURED_POINTS\nDIMENSIONS 2 2 2\n"
    with pytest.raises(InputError, match="not a surface"):
        loaded(tmp_path, "a.vtk", volume)


def test_matlab_variables_beside_what_is_not_numbers(tmp_path):
    given = {"file": [[1], [2]], "one": 3, "note": "hi", "sparse": scipy.sparse.eye(2), "s": {"a": [4.5, 6], "b": {}}}
    found = loaded(tmp_path, "a.mat", saved(scipy.io.savemat, given), read_variables)
    assert {name: array.tolist() for name, array in found.items()} == {"file": [1, 2], "one": 3, "s.a": [4.5, 6]}


def test_a_damaged_matlab_file(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        loaded(tmp_path, "a.mat", foreign_files()["a.mat"][:-50])


@pytest.mark.parametrize(
    ("program", "cause"), [("import os; os.abort()", "crashed"), ("import time; time.sleep(60)", "too long")]
)
def test_a_reader_that_crashes_or_hangs_gives_an_error(tmp_path, monkeypatch, program, cause):
    def run(command, real=subprocess.run, **options):
        limit = {"timeout": 0.1} if cause == "too long" else {}
        return real([command[0], "-c", program], cwd=tmp_path, **options | limit)

    monkeypatch.setattr(isolated.subprocess, "run", run)
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, "a.vtk", "?")


def test_gifti_is_what_nibabel_expects(tmp_path):
    Shape(VERTICES, fans(POLYGONS), system="RAS").save(tmp_path / "a.surf.gii")
    image = nibabel.load(tmp_path / "a.surf.gii")
    points, triangles = image.agg_data(("pointset", "triangle"))
    assert (points.dtype, triangles.tolist()) == (np.float32, fans(POLYGONS).tolist())
    image.add_gifti_data_array(nibabel.gifti.GiftiDataArray(np.ones(9, np.float32), "shape", meta={"Name": "depth"}))
    back = loaded(tmp_path, "b.gii", image.to_bytes())
    assert_allclose(back.vertices, VERTICES, atol=1e-6)
    assert (back.scalars["depth"].tolist(), back.system) == ([1] * 9, "RAS")
