"""The interactive viewer. Only `window`, `viewport`, `panel` and `dialogs` import Open3D; the rest runs anywhere."""

from shapematch.viewer.launch import view

__all__ = ["view"]
