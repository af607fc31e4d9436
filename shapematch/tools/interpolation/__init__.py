"""Poses between two matched shapes, or through several."""

from shapematch.tools.interpolation.morph import METHODS, Morph, interpolate

__all__ = ["METHODS", "Morph", "interpolate"]
