"""GIFTI, the surface format of brain imaging, through NiBabel."""

import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from nibabel.gifti import GiftiDataArray, GiftiImage, GiftiMetaData

from shapematch.io.checks import Unusable
from shapematch.io.conventions import is_far, marked_system, widened
from shapematch.io.sidecars import SidecarWriter
from shapematch.shape import Shape


def read(path: Path) -> Shape:
    data = path.read_bytes()  # given bytes, NiBabel opens no other file that this one names
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            image = GiftiImage.from_bytes(data)
        points, triangles = image.get_arrays_from_intent("pointset"), image.get_arrays_from_intent("triangle")
    except Exception as error:  # whatever the XML, base64 and zlib decoders raise
        raise Unusable("is not complete GIFTI with its data inside it; copy or export it again") from error
    if len(points) != 1 or len(triangles) > 1:
        raise Unusable(f"holds {len(points)} surfaces; give a file with one, such as a .surf.gii")
    scalars = {
        array.meta.get("Name") or f"array{number}": widened(array.data)
        for number, array in enumerate(image.darrays)
        if np.ndim(array.data) == 1 and np.shape(array.data) == np.shape(points[0].data)[:1]
    }
    shape = Shape(points[0].data, scalars=scalars, system=marked_system(f"SPACE={image.meta.get('SPACE')}".encode()))
    return shape.replace(faces=triangles[0].data) if triangles else shape


def write(shape: Shape, stream: BinaryIO, sidecars: SidecarWriter) -> None:
    # The standard has only single precision, which NiBabel can be forced past.
    precision = "float64" if is_far(shape.vertices) else "float32"
    arrays = [GiftiDataArray(shape.vertices.astype(precision), "pointset", precision)]
    arrays += [GiftiDataArray(shape.faces.astype(np.int32), "triangle")] if len(shape.faces) else []
    meta = GiftiMetaData({"SPACE": shape.system} if shape.system else {})
    stream.write(GiftiImage(meta=meta, darrays=arrays).to_bytes(mode="force"))
