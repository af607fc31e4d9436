"""Writing VTK's legacy (.vtk) and XML (.vtp) surfaces, with 3D Slicer's mark of the coordinate system."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from shapematch.io.conventions import byte_colors, narrowed
from shapematch.io.polygons import polygon_layout
from shapematch.io.sidecars import SidecarWriter
from shapematch.io.text import one_line
from shapematch.shape import Shape

_COLORS = "RGB"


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
