"""Vertices with no finite position, as scanners and depth cameras leave them.

In memory each has a finite stand-in and is marked in `Shape.missing`, so that no later step meets a NaN.
"""

import numpy as np

from shapematch.shape import Shape


def with_stand_ins(shape: Shape, missing: np.ndarray) -> Shape:
    """Move each missing vertex onto a corner of one of its faces, or else onto the last usable vertex before it."""
    stand_ins = np.maximum.accumulate(np.where(missing, missing.argmin(), np.arange(len(missing))))
    for shift in 1, 2:
        others = np.roll(shape.faces, shift, axis=1)
        borders = missing[shape.faces] & ~missing[others]
        stand_ins[shape.faces[borders]] = others[borders]
    marked = missing if shape.missing is None else missing | shape.missing
    return shape.replace(vertices=shape.vertices[stand_ins], missing=marked)


def without_stand_ins(shape: Shape) -> Shape:
    """For writing: NaN again at the missing vertices."""
    if shape.missing is None:
        return shape
    return shape.replace(vertices=np.where(shape.missing[:, None], np.nan, shape.vertices))
