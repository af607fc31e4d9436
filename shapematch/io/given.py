"""Validation of the arrays that callers pass. `name` is the argument's name, which starts any error message."""

import numpy as np

from shapematch.errors import InputError
from shapematch.io.checks import blaming, real_array
from shapematch.shape import Shape


def numbers(values: object, name: str, *shapes: tuple[int, ...]) -> np.ndarray:
    """Real numbers, with one of the `shapes` if any are given. In those, -1 is any length."""
    with blaming(name):
        array = real_array(values, "values")
    if shapes and not any(_has_shape(array, shape) for shape in shapes):
        wanted = " or ".join(map(str, shapes)).replace("-1", "k")
        raise InputError(f"{name}: has shape {array.shape}; give an array of shape {wanted}")
    return array


def _has_shape(array: np.ndarray, shape: tuple[int, ...]) -> bool:
    return array.ndim == len(shape) and all(want in (-1, got) for want, got in zip(shape, array.shape, strict=True))


def vertex_numbers(values: object, shape: Shape, name: str, gaps: bool = False) -> np.ndarray:
    """(k,) int64 vertices of the shape. With `gaps`, -1 and NaN stand for none, and both come back as -1."""
    array = numbers(values, name)
    if gaps and array.dtype.kind == "f":
        array = np.where(np.isnan(array), -1, array)
    if array.ndim != 1 or array.dtype.kind == "b" or (array != np.round(array)).any():
        raise InputError(f"{name}: is not a flat list of whole numbers; give vertices of {shape.name}")
    least = -1 if gaps else 0
    if len(array) and not least <= array.min() <= array.max() < len(shape.vertices):
        raise InputError(f"{name}: {shape.name} has the vertices 0 to {len(shape.vertices) - 1} only; count from 0")
    return array.astype(np.int64)


def checked_map(vertex_map: object, source: Shape, target: Shape, name: str, gaps: bool = False) -> np.ndarray:
    """(n_source,) target vertices, from an array or a Match. `gaps` is as in `vertex_numbers`."""
    images = vertex_numbers(getattr(vertex_map, "vertex_map", vertex_map), target, name, gaps)
    if len(images) != (count := len(source.vertices)):
        raise InputError(f"{name}: has {len(images)} entries; give one for each of {source.name}'s {count} vertices")
    return images
