"""Mesh and landmark files, to records and arrays and back."""

from shapematch.io.arrays import shape_from_arrays, shape_to_arrays
from shapematch.io.convert import as_shape
from shapematch.io.files import READ_SUFFIXES, WRITE_SUFFIXES, check_shape_output, load, lost_attributes, save
from shapematch.io.gltf.writer import save_animation
from shapematch.io.landmarks.files import load_landmarks, load_specimens, save_landmarks
from shapematch.io.landmarks.record import Landmarks

__all__ = [
    "READ_SUFFIXES",
    "WRITE_SUFFIXES",
    "Landmarks",
    "as_shape",
    "check_shape_output",
    "load",
    "load_landmarks",
    "load_specimens",
    "lost_attributes",
    "save",
    "save_animation",
    "save_landmarks",
    "shape_from_arrays",
    "shape_to_arrays",
]
