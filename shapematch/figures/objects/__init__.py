"""Procedural chairs, tables, aeroplanes and lamps, as point clouds with part labels."""

from shapematch.figures.objects.making import OBJECT_KINDS, LabelledCloud, object_cloud

__all__ = ["OBJECT_KINDS", "LabelledCloud", "object_cloud"]
