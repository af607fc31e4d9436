"""VTK's legacy (.vtk) and XML (.vtp) surfaces, through cvista, a build of VTK that leaves out rendering.

3D Slicer marks the coordinate system in a legacy file's title, and in a field named SPACE in an XML file.
"""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from cvista.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from cvista.vtkCommonCore import vtkOutputWindow, vtkPoints, vtkStringArray, vtkStringOutputWindow
from cvista.vtkCommonDataModel import vtkCellArray, vtkPolyData
from cvista.vtkIOLegacy import vtkDataSetReader, vtkPolyDataWriter
from cvista.vtkIOXML import vtkXMLPolyDataReader, vtkXMLPolyDataWriter

from shapematch.io.checks import Unusable, check_counts, check_indices
from shapematch.io.conventions import byte_colors, marked_system, narrowed, widened
from shapematch.io.polygons import kept_sizes, per_triangle, polygon_layout, unstrip
from shapematch.io.sidecars import SidecarWriter
from shapematch.io.text import CUT_SHORT, one_line
from shapematch.shape import Shape

_COLORS = "RGB"


def read(path: Path) -> Shape:
    """Takes over VTK's messages for good, so it is called only in a child process."""
    vtkOutputWindow.SetInstance(messages := vtkStringOutputWindow())
    is_legacy = path.suffix.lower() == ".vtk"
    reader: Any = vtkDataSetReader() if is_legacy else vtkXMLPolyDataReader()
    if is_legacy:
        reader.ReadAllScalarsOn()
        reader.ReadAllColorScalarsOn()
        reader.ReadAllFieldsOn()
    reader.SetFileName(str(path))
    reader.Update()
    data = reader.GetOutput()
    if data is None or any(word in messages.GetOutput().lower() for word in ("error", "unexpected", "incomplete")):
        raise Unusable(f"is not a complete VTK surface: it is another format, or {CUT_SHORT}")
    if not (data.IsA("vtkPolyData") or data.IsA("vtkUnstructuredGrid")) or not data.GetNumberOfPoints():
        raise Unusable("holds a volume or nothing, not a surface; export a model of its surface")
    check_counts(data.GetNumberOfPoints(), data.GetNumberOfCells())
    field = data.GetFieldData().GetAbstractArray("SPACE")
    mark = f"SPACE={field.GetValue(0)}" if field and field.GetNumberOfValues() else is_legacy and reader.GetHeader()
    corners, sizes = _polygons(data) if data.IsA("vtkPolyData") else _grid_polygons(data)
    return Shape(
        vtk_to_numpy(data.GetPoints().GetData()),
        per_triangle(corners, sizes),
        polygon_sizes=kept_sizes(sizes),
        system=marked_system(str(mark).encode()),
        **_point_data(data.GetPointData()),
    )


def _cells(cells: Any) -> tuple[np.ndarray, np.ndarray]:
    """All their corners in a row, and where each cell starts and the last ends."""
    corners, bounds = (vtk_to_numpy(array) for array in (cells.GetConnectivityArray(), cells.GetOffsetsArray()))
    return corners.astype(np.int64), bounds.astype(np.int64)


def _polygons(data: Any) -> tuple[np.ndarray, np.ndarray]:
    """The corners and sizes of its polygons, followed by the triangles of its strips."""
    (corners, bounds), (strips, strip_bounds) = _cells(data.GetPolys()), _cells(data.GetStrips())
    triangles = unstrip(np.insert(strips, strip_bounds[1:], -1))
    return np.r_[corners, triangles.ravel()], np.r_[np.diff(bounds), np.full(len(triangles), 3)]


def _grid_polygons(grid: Any) -> tuple[np.ndarray, np.ndarray]:
    """An unstructured grid's polygons and the outer faces of its solid cells, in the grid's own vertex numbers."""
    from cvista.vtkFiltersGeometry import vtkDataSetSurfaceFilter

    check_indices(_cells(grid.GetCells())[0], grid.GetNumberOfPoints())
    outside = vtkDataSetSurfaceFilter(pass_through_point_ids=True)
    outside.SetInputData(grid)
    outside.Update()
    corners, sizes = _polygons(surface := outside.GetOutput())
    return vtk_to_numpy(surface.GetPointData().GetArray("vtkOriginalPointIds"))[corners], sizes


def _point_data(data: Any) -> dict[str, Any]:
    arrays = filter(None, map(data.GetArray, range(data.GetNumberOfArrays())))  # None for an array of strings
    named = {array.GetName() or "scalar": vtk_to_numpy(array) for array in arrays}
    colors = (each[:, :3] / 255 for each in named.values() if each.dtype == np.uint8 and each.shape[1:] in ((3,), (4,)))
    return {
        "colors": next(colors, None),
        "scalars": {name: widened(values) for name, values in named.items() if values.ndim == 1},
    }


def write(shape: Shape, stream: BinaryIO, sidecars: SidecarWriter) -> None:
    writer: Any
    data = _poly_data(shape)
    if Path(stream.name).suffix.lower() == ".vtk":
        writer = vtkPolyDataWriter(header=f"shapematch SPACE={shape.system}" if shape.system else "shapematch")
        writer.SetFileTypeToBinary()
        writer.SetFileVersion(42)  # programs built on VTK 8 or older cannot read the newer layout
    else:
        writer = vtkXMLPolyDataWriter()
        if shape.system:
            mark = vtkStringArray(name="SPACE")
            mark.InsertNextValue(shape.system)
            data.GetFieldData().AddArray(mark)
    writer.SetInputData(data)
    writer.WriteToOutputStringOn()
    writer.Write()
    text = writer.GetOutputStdString() if writer.IsA("vtkDataWriter") else writer.GetOutputString()
    stream.write(text.encode() if isinstance(text, str) else text)  # it is a str whenever it happens to be UTF-8


def _poly_data(shape: Shape) -> Any:
    data, points, cells = vtkPolyData(), vtkPoints(), vtkCellArray()
    points.SetData(numpy_to_vtk(narrowed(shape.vertices), deep=True))
    data.SetPoints(points)
    sizes, _, places = polygon_layout(shape)
    corners, bounds = shape.faces.ravel()[places], np.r_[0, np.cumsum(sizes)]
    if not len(sizes):  # points that are in no cell are not drawn
        corners, bounds = np.arange(len(shape.vertices)), np.arange(len(shape.vertices) + 1)
    cells.SetData(*(numpy_to_vtk(values.astype(np.int32), deep=True) for values in (bounds, corners)))
    (data.SetPolys if len(sizes) else data.SetVerts)(cells)
    for name, values in shape.scalars.items():
        array = numpy_to_vtk(narrowed(values), deep=True)
        array.SetName(one_line(name) or "scalar")
        data.GetPointData().AddArray(array)
    if shape.colors is not None:
        colors = numpy_to_vtk(byte_colors(shape.colors), deep=True)
        colors.SetName(_COLORS + "_" * (_COLORS in shape.scalars))
        data.GetPointData().SetScalars(colors)
    return data
