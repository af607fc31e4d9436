"""Ground truth: vertices of two shapes that are known to correspond."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.nearest import nearest_points
from shapematch.io import as_shape
from shapematch.io.maps import FORWARD, MapFile


@dataclass(frozen=True, eq=False)
class Truth:
    """Source vertex `source[i]` is target vertex `target[i]`. `mirrored` is the same with left and right exchanged.

    `overlap` marks the (n_source,) vertices that have a counterpart, where the shapes only overlap.
    """

    source: np.ndarray
    target: np.ndarray
    mirrored: "Truth | None" = None
    overlap: np.ndarray | None = None

    @classmethod
    def between(cls, source: np.ndarray, target: np.ndarray, blame: object = "truth") -> "Truth":
        """From two lists of vertices in the same order. Points that are -1 in either are left out."""
        if len(source) != len(target):
            raise InputError(f"{blame}: list {len(source)} and {len(target)} points; give the same points on both")
        known = (source >= 0) & (target >= 0)
        if not known.any():
            raise InputError(f"{blame}: no point is known on both shapes; give at least one")
        return cls(source, target) if known.all() else cls(source[known], target[known])

    @classmethod
    def from_map(cls, true_map: np.ndarray, blame: object = "truth") -> "Truth":
        """Vertices that are -1 lie outside the overlap."""
        truth = cls.between(np.arange(len(true_map)), true_map, blame)
        return replace(truth, overlap=true_map >= 0) if (true_map < 0).any() else truth

    @classmethod
    def from_landmarks(
        cls, source: object, target: object, source_landmarks: object, target_landmarks: object
    ) -> "Truth":
        """Each landmark (a file, a record or points) stands for its nearest vertex."""
        from shapematch.tools.landmarks import landmark_pins

        source, target = as_shape(source, "source"), as_shape(target, "target")
        pins = landmark_pins(source, target, source_landmarks, target_landmarks)
        return cls(nearest_points(source.vertices, pins[:, 0])[1], nearest_points(target.vertices, pins[:, 1])[1])

    @classmethod
    def from_map_file(cls, file: MapFile, direction: str, base: int) -> "Truth":
        truth = cls.from_map(file.vertex_map(direction, base), file.path)
        if file.table.shape[1] == 2 and len(file.table) < file.source_count:  # a list of some known points
            truth = replace(truth, overlap=None)
        return truth if direction == FORWARD else truth.reversed()

    def with_mirror(self, mirrored: "Truth | None" = None) -> "Truth":
        return replace(self, mirrored=mirrored)

    def reversed(self) -> "Truth":
        return Truth(self.target, self.source, self.mirrored and self.mirrored.reversed())

    def images(self, vertices: np.ndarray) -> np.ndarray:
        """The true target vertex of each of some source vertices, or -1."""
        table = np.full(max(self.source.max(), vertices.max()) + 1, -1)
        table[self.source] = self.target
        return table[vertices]


def mirrored_template(path: Path) -> Path:
    """NAME.sym.vts lists the mirror image of each point of NAME.vts."""
    return path.with_name(f"{path.stem}.sym{path.suffix}")
