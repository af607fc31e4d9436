"""Where each of the target's polygons lies on the source."""

from functools import cached_property

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import weight_matrix
from shapematch.geometry.nearest import nearest_points
from shapematch.io.polygons import polygon_layout, spread
from shapematch.matching import Match
from shapematch.shape import Groups
from shapematch.tools.transfer.blending import voted
from shapematch.tools.transfer.locating import SurfacePoints, WeldedMesh

NO_GROUP = "unmatched"


class PolygonMap:
    """For two meshes. A polygon is treated whole, as files give its triangles one group and one UV a corner."""

    def __init__(self, result: Match, matched: np.ndarray) -> None:
        self.source, self.target, self.welded_source = result.source, result.target, WeldedMesh(result.source)
        back, used = result.inverse(), np.flatnonzero(self.welded_source.used)
        self.corners = self.welded_source.spots(back.matrix)  # of the target's vertices
        if (off_faces := ~self.corners.weights.any(axis=1)).any():
            points = back.points[off_faces]
            starts = self.welded_source.welded[used[nearest_points(self.source.vertices[used], points)[1]]]
            found = self.welded_source.closest(points, starts[:, None])
            self.corners.faces[off_faces], self.corners.weights[off_faces] = found.faces, found.weights
        self.points = self.corners.blend_vertices(self.source.faces, self.source.vertices)
        self.starts = self.corners.nearest(self.welded_source.faces)

        self._sizes, self._first_triangles, places = polygon_layout(self.target)
        rows = np.r_[0, np.cumsum(self._sizes)]
        self._means = sparse.csr_array(
            (np.repeat(1 / self._sizes, self._sizes), self.target.faces.ravel()[places], rows),
            (len(self._sizes), len(self.target.vertices)),
        )
        self.polygon_of = spread(np.arange(len(self._sizes)), self._sizes)  # (m_target,)
        self.matched = (self._means @ matched.astype(np.float64) >= 0.5)[self.polygon_of]  # (m_target,)

    def middles(self, polygons: np.ndarray) -> SurfacePoints:
        """Where the middles of these polygons lie."""
        starts = self.starts[self.target.faces[self._first_triangles[polygons]]]
        return self.welded_source.closest(self._means[polygons] @ self.points, starts)

    @cached_property
    def groups(self) -> Groups:
        """By a vote of each polygon's middle and corners. The middle decides unless all the corners are against it."""
        assert self.source.groups is not None
        ids, names, count = self.source.groups.ids, self.source.groups.names, len(self.source.faces)
        middles = self.middles(np.arange(len(self._sizes))).faces[:, None]
        corners = self._means @ weight_matrix(self.corners.faces[:, None], np.ones((len(self.points), 1)), count)
        ballots = corners + weight_matrix(middles, np.full(middles.shape, 0.9), count)
        chosen = voted(ballots, ids)[self.polygon_of]
        if self.matched.all():
            return Groups(chosen, names)
        names = tuple(dict.fromkeys((*names, NO_GROUP)))
        return Groups(np.where(self.matched, chosen, names.index(NO_GROUP)), names)

    def within(self, faces: np.ndarray, weights: np.ndarray) -> SurfacePoints:
        """Where points on the target, given as (k,) faces and (k, 3) weights, lie."""
        spots = SurfacePoints(faces, weights)
        points = spots.blend_vertices(self.target.faces, self.points)
        return self.welded_source.closest(points, self.starts[spots.nearest(self.target.faces)][:, None])
