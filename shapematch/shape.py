"""A mesh or point cloud as its file holds it."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Shape:
    """(n, 3) float64 vertices in file order and units, and (m, 3) int64 triangles, empty for a cloud."""

    vertices: np.ndarray
    faces: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    name: str = field(default="shape", kw_only=True)
