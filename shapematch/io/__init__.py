"""Mesh and landmark files, to records and arrays and back."""

from shapematch.io.arrays import shape_from_arrays, shape_to_arrays
from shapematch.io.convert import as_shape
from shapematch.io.files import load, save

__all__ = ["as_shape", "load", "save", "shape_from_arrays", "shape_to_arrays"]
