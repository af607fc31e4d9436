"""Reading VTK's legacy (.vtk) and XML (.vtp) surfaces through VTK itself.

3D Slicer marks the coordinate system in a legacy file's title, and in a field named SPACE in an XML file.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.io.arrays import shape_from_arrays, shape_to_arrays
from shapematch.io.checks import Unusable, check_counts, check_indices, checked
from shapematch.io.conventions import marked_system, widened
from shapematch.io.isolated import run_isolated
from shapematch.io.polygons import kept_sizes, per_triangle, unstrip
from shapematch.io.text import CUT_SHORT, read_text
from shapematch.shape import Shape


def read(path: Path) -> Shape:
    return shape_from_arrays(run_isolated(_read_arrays, path))


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow
    from vtkmodules.vtkIOLegacy import vtkDataSetReader
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    # VTK reports a damaged file only by printing.
    vtkOutputWindow.SetInstance(messages := vtkStringOutputWindow())
    is_legacy = path.suffix.lower() == ".vtk"
    reader: Any = vtkDataSetReader() if is_legacy else vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    if is_legacy:
        reader.ReadAllScalarsOn()
        reader.ReadAllColorScalarsOn()
        reader.ReadAllFieldsOn()
        with path.open("rb") as stream:
            is_text = re.search(rb"(?im)^\s*ASCII\s*$", stream.read(1024))
        if is_text:
            # If text ends inside an array, VTK leaves the rest unset and says nothing. It does object to a keyword.
            text = read_text(path) + b"\n\nFIELD end 0\n"
            reader.SetBinaryInputString(text, len(text))
            reader.ReadFromInputStringOn()
    reader.Update()
    data = reader.GetOutput()
    if data is None or re.search("(?i)error|unexpected|incomplete", messages.GetOutput()):
        raise Unusable(f"is not a complete VTK surface: it is another format, or {CUT_SHORT}")
    if not (data.IsA("vtkPolyData") or data.IsA("vtkUnstructuredGrid")) or not data.GetNumberOfPoints():
        raise Unusable("holds a volume or nothing, not a surface; export a model of its surface")
    check_counts(data.GetNumberOfPoints(), data.GetNumberOfCells())
    field = data.GetFieldData().GetAbstractArray("SPACE")
    mark = f"SPACE={field.GetValue(0)}" if field and field.GetNumberOfValues() else is_legacy and reader.GetHeader()
    corners, sizes = _polygons(data) if data.IsA("vtkPolyData") else _grid_polygons(data)
    shape = Shape(
        _to_numpy(data.GetPoints().GetData()),
        per_triangle(corners, sizes),
        polygon_sizes=kept_sizes(sizes),
        system=marked_system(str(mark).encode()),
        **_point_data(data.GetPointData()),
    )
    return shape_to_arrays(checked(shape))


def _cells(cells: Any) -> tuple[np.ndarray, np.ndarray]:
    """All their corners in a row, and where each cell starts and the last ends."""
    corners, bounds = (_to_numpy(array) for array in (cells.GetConnectivityArray(), cells.GetOffsetsArray()))
    return corners.astype(np.int64), bounds.astype(np.int64)


def _polygons(data: Any) -> tuple[np.ndarray, np.ndarray]:
    """The corners and sizes of its polygons, followed by the triangles of its strips."""
    (corners, bounds), (strips, strip_bounds) = _cells(data.GetPolys()), _cells(data.GetStrips())
    triangles = unstrip(np.insert(strips, strip_bounds[1:], -1))
    return np.r_[corners, triangles.ravel()], np.r_[np.diff(bounds), np.full(len(triangles), 3)]


def _grid_polygons(grid: Any) -> tuple[np.ndarray, np.ndarray]:
    """An unstructured grid's polygons and the outer faces of its solid cells, in the grid's own vertex numbers."""
    from vtkmodules.vtkFiltersGeometry import vtkDataSetSurfaceFilter

    check_indices(_cells(grid.GetCells())[0], grid.GetNumberOfPoints())
    outside = vtkDataSetSurfaceFilter(pass_through_point_ids=True)
    outside.SetInputData(grid)
    outside.Update()
    corners, sizes = _polygons(surface := outside.GetOutput())
    return _to_numpy(surface.GetPointData().GetArray("vtkOriginalPointIds"))[corners], sizes


def _point_data(data: Any) -> dict[str, Any]:
    arrays = filter(None, map(data.GetArray, range(data.GetNumberOfArrays())))  # None for an array of strings
    named = {array.GetName() or "scalar": _to_numpy(array) for array in arrays}
    colors = (each[:, :3] / 255 for each in named.values() if each.dtype == np.uint8 and each.shape[1:] in ((3,), (4,)))
    return {
        "colors": next(colors, None),
        "scalars": {name: widened(values) for name, values in named.items() if values.ndim == 1},
    }


def _to_numpy(array: Any) -> np.ndarray:
    from vtkmodules.util.numpy_support import vtk_to_numpy

    return vtk_to_numpy(array)
