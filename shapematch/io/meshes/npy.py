"""A point cloud as a NumPy array."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from shapematch.io.checks import Unusable, check_counts
from shapematch.shape import Shape


def read_array(path: Path) -> np.ndarray:
    """Mapped, so that the header's claim is checked against the file before anything is read. It loads no pickles."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, SyntaxError, TypeError, OverflowError, TokenError) as error:
        raise Unusable("is not a complete array of numbers; write it again with numpy.save") from error
    if array.dtype.kind not in "fiu":
        raise Unusable(f"holds {array.dtype}; save an array of real numbers")
    return array


def read(path: Path) -> Shape:
    points = read_array(path)
    if points.ndim != 2 or points.shape[1] not in (3, 6):
        raise Unusable(f"has shape {points.shape}; give (n, 3) points, or (n, 6) with the points first")
    check_counts(len(points))
    return Shape(np.array(points[:, :3]))
