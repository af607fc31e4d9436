"""Poses between two matched shapes, or through several."""

from shapematch.tools.interpolation.morph import METHODS, Morph, interpolate, morph_of
from shapematch.tools.interpolation.outputs import check_morph_output, save_morph

__all__ = ["METHODS", "Morph", "check_morph_output", "interpolate", "morph_of", "save_morph"]
