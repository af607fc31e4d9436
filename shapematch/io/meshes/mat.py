"""TOSCA's MATLAB files: a struct with X, Y, Z (or VERT), and TRIV counting from 1."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat

from shapematch.io.checks import Unusable
from shapematch.shape import Shape


def read(path: Path) -> Shape:
    try:
        variables = loadmat(path, simplify_cells=True)
    except NotImplementedError as error:
        raise Unusable("is in MATLAB's format 7.3; save it again with -v7") from error
    for found in (*variables.values(), variables):
        if isinstance(found, dict) and "TRIV" in found and ("VERT" in found or {"X", "Y", "Z"} <= set(found)):
            vertices = found["VERT"] if "VERT" in found else np.column_stack([found[axis] for axis in "XYZ"])
            return Shape(vertices, np.atleast_2d(found["TRIV"]) - 1.0)
    raise Unusable("has no struct with X, Y, Z and TRIV; save the mesh in TOSCA's layout, or as .ply")
