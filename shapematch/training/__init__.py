"""Train the amortized slicer on a collection of shapes, with no labels."""

from shapematch.training.collection import Group, folder_groups, procedural_groups
from shapematch.training.run import Settings, Training, train

__all__ = ["Group", "Settings", "Training", "folder_groups", "procedural_groups", "train"]
