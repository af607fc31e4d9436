"""TOSCA's MATLAB files: a struct with X, Y, Z (or VERT), and TRIV counting from 1."""

from pathlib import Path

import numpy as np

from shapematch.io.checks import Unusable
from shapematch.io.isolated import run_isolated
from shapematch.shape import Shape


def read(path: Path) -> Shape:
    variables = read_variables(path)
    for struct in (name.removesuffix("TRIV") for name in variables if name.rpartition(".")[2] == "TRIV"):
        parts = [variables[name] for field in ("VERT", *"XYZ") if (name := struct + field) in variables]
        faces = np.atleast_2d(variables[struct + "TRIV"]) - 1.0
        if struct + "VERT" in variables:
            return Shape(parts[0], faces)
        if len(parts) == 3 and len({part.size for part in parts}) == 1:
            return Shape(np.column_stack([part.ravel() for part in parts]), faces)
    raise Unusable("has no struct with X, Y, Z and TRIV; save the mesh in TOSCA's layout, or as .ply")


def read_variables(path: Path) -> dict[str, np.ndarray]:
    """The file's arrays of real numbers, without axes of length 1. A struct's fields are named as in "surface.X"."""
    return run_isolated(_read_arrays, path)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    from scipy.io import loadmat

    try:
        variables = loadmat(path, simplify_cells=True)
    except NotImplementedError as error:
        raise Unusable("is in MATLAB's format 7.3; save it again with -v7") from error
    for name, struct in list(variables.items()):
        if isinstance(struct, dict):
            variables |= {f"{name}.{field}": value for field, value in struct.items()}
    arrays = {
        name: np.asarray(value) for name, value in variables.items() if isinstance(value, np.ndarray | int | float)
    }
    return {name: array for name, array in arrays.items() if array.dtype.kind in "fiu"}
