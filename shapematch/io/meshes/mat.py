"""TOSCA's MATLAB files: a struct with X, Y, Z (or VERT), and TRIV counting from 1."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat

from shapematch.io.checks import Unusable
from shapematch.shape import Shape


def read(path: Path) -> Shape:
    try:
        variables = loadmat(path, simplify_cells=True)
    except Exception as error:  # a damaged file raises nearly anything
        raise Unusable("is damaged or in MATLAB's 7.3 format; save it again with -v7") from error
    for struct in (*variables.values(), variables):
        if isinstance(struct, dict) and "TRIV" in struct and ("VERT" in struct or {"X", "Y", "Z"} <= set(struct)):
            try:
                vertices = struct["VERT"] if "VERT" in struct else np.column_stack([struct[axis] for axis in "XYZ"])
                return Shape(vertices, np.atleast_2d(struct["TRIV"]).astype(np.float64) - 1)
            except (ValueError, TypeError) as error:
                raise Unusable("its X, Y, Z and TRIV are not arrays that fit together; save it again") from error
    raise Unusable("has no struct with X, Y, Z and TRIV; save the mesh in TOSCA's layout, or as .ply")
