"""Procedural horses, cats, elephants and people, with true correspondence, landmarks and part labels."""

from shapematch.figures.anatomy import PARTS
from shapematch.figures.making import KINDS, Figure, figure, true_map

__all__ = ["KINDS", "PARTS", "Figure", "figure", "true_map"]
