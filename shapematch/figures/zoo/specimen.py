"""A procedural shape with the truth about each of its vertices."""

from dataclasses import dataclass, replace

import numpy as np

from shapematch.geometry.measures import face_areas
from shapematch.shape import Shape


@dataclass(frozen=True, eq=False)
class ZooShape:
    plan: str  # one of PLANS
    vertices: np.ndarray  # (n, 3)
    faces: np.ndarray  # (m, 3); none for a cloud
    coordinates: np.ndarray  # (n, 3) on the plan's canonical body; meaningless on foreign vertices
    foreign: np.ndarray  # (n,) True for what is no part of the body: caps, props, floor and outliers
    share: float = 1.0  # of the whole body's area that is present

    @property
    def shape(self) -> Shape:
        return Shape(self.vertices, self.faces, name=self.plan)

    def with_faces(self, kept: np.ndarray) -> "ZooShape":
        """Only the faces that an (m,) mask marks, and their vertices."""
        areas, used = face_areas(self.vertices, self.faces), np.zeros(len(self.vertices), bool)
        used[self.faces[kept]] = True
        faces, share = (np.cumsum(used) - 1)[self.faces[kept]], self.share * areas[kept].sum() / areas.sum()
        return ZooShape(self.plan, self.vertices[used], faces, self.coordinates[used], self.foreign[used], share)

    def with_foreign(self, vertices: np.ndarray, faces: np.ndarray | None = None) -> "ZooShape":
        """With more vertices, numbered after its own, that are no part of the body."""
        return replace(
            self,
            vertices=np.concatenate([self.vertices, vertices]),
            faces=self.faces if faces is None else np.concatenate([self.faces, faces]),
            coordinates=np.concatenate([self.coordinates, np.zeros_like(vertices)]),
            foreign=np.concatenate([self.foreign, np.ones(len(vertices), bool)]),
        )
