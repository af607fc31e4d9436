"""The interactive viewer. Only `window` and its widgets import Open3D; the rest runs anywhere."""

from shapematch.viewer.launch import view

__all__ = ["view"]
