"""What the user has made so far. A Work never changes: an action returns a new one, or fails and leaves the old."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse

from shapematch.evaluation import geodesic_error
from shapematch.geometry.measures import lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.rigid import fit_similarity
from shapematch.io import Landmarks
from shapematch.matching import Match
from shapematch.render.layout import moved
from shapematch.shape import Shape
from shapematch.tools.interpolation import interpolate
from shapematch.viewer.model import Model

SOURCE, TARGET = 0, 1
_REACHED = 0.05  # of the target's radius


@dataclass(frozen=True)
class Pin:
    """Each field is a pair: the source's, and the target's."""

    points: tuple[tuple[float, ...], ...]
    vertices: tuple[int, ...]  # the nearest


@dataclass(frozen=True, eq=False)
class Outcome:
    """A match between two models, and what the viewer derives from it when first needed."""

    result: Match
    models: tuple[Model, Model]

    @cached_property
    def drawn_matrix(self) -> sparse.csr_array:
        """The map's rows for the source's drawn vertices."""
        return self.result.matrix[self.models[SOURCE].drawn]

    def partner(self, side: int, vertex: int) -> np.ndarray | None:
        """Where a vertex is on the other shape, in that file's frame; None where it has no counterpart."""
        result, (source, target) = self.result, self.models
        if side == TARGET and source.large:  # inverting the whole map takes seconds, and so fine a one lands everywhere
            gaps = np.where(result.matched, lengths_of(result.points - target.shape.vertices[vertex]), np.inf)
            is_reached = gaps.min() * np.linalg.norm(target.placement[0, :3]) < _REACHED
            return source.shape.vertices[gaps.argmin()] if is_reached else None
        result = result if side == SOURCE else result.inverse()
        return result.points[vertex] if result.matched[vertex] else None

    def carried(self, points: np.ndarray) -> np.ndarray:
        """(k, 3) points of the source, on the target; NaN where they are missing or have no counterpart."""
        usable = np.isfinite(points).all(axis=1)
        if usable.any() and not self.result.matched.all():
            usable[usable] = self.result.matched[nearest_points(self.result.source.vertices, points[usable])[1]]
        return self.result.transfer_points(np.where(usable[:, None], points, np.nan))

    def morphed(self, t: float) -> np.ndarray:
        """(k, 3) the source's drawn vertices on the stage, from its own shape at t = 0 to the target's at 1."""
        source, target = self.models
        between = interpolate(self._drawn_match, t, align=True).vertices
        if self.result.mirrored:  # no motion ends in the target's own place
            return moved(between, source.placement)
        roughly = (1 - t) * source.staged + t * moved(self._drawn_match.deformed, target.placement)
        return fit_similarity(between, roughly)(between)

    @cached_property
    def _drawn_match(self) -> Match:
        result, source = self.result, self.models[SOURCE]
        rows = (values[source.drawn] for values in (result.deformed, result.confidence, result.matched))
        return Match(source.light, result.target, self.drawn_matrix, *rows, mirrored=result.mirrored)


@dataclass(frozen=True, eq=False)
class Work:
    models: tuple[Model, Model]
    ready: tuple[Shape, Shape]  # the models' shapes, prepared once they have been matched
    outcome: Outcome | None = None
    found: Match | None = None  # the best match; the outcome shows it or one of its alternatives
    choice: int = 0  # which: 0 is the best
    pins: tuple[Pin, ...] = ()
    landmarks: Landmarks | None = None  # on the source
    landmarks_edited: bool = False
    truth: np.ndarray | None = None  # (n_source,) target vertices, negative where unknown
    read: tuple[Path, ...] = ()  # files besides the shapes' that no output may replace

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        return self.models[SOURCE].shape, self.models[TARGET].shape

    @cached_property
    def transferred(self) -> Landmarks | None:
        """The source's landmarks on the target."""
        if self.landmarks is None or self.outcome is None:
            return None
        target, points = self.models[TARGET].shape, self.outcome.carried(self.landmarks.points)
        return replace(self.landmarks, points=points, system=target.system, name=target.name, vertices=None)

    @cached_property
    def errors(self) -> np.ndarray:
        """(k,) geodesic error of the source's drawn vertices, as fractions; NaN where the truth is unknown."""
        assert self.outcome and self.truth is not None
        drawn, target = self.models[SOURCE].drawn, self.models[TARGET]
        known, errors = self.truth[drawn] >= 0, np.full(len(drawn), np.nan)
        ends = np.array([self.outcome.result.vertex_map[drawn[known]], self.truth[drawn[known]]])
        if target.large:  # along the lighter mesh, which is as good to the eye
            ends = nearest_points(target.light.vertices, target.shape.vertices[ends.ravel()])[1].reshape(2, -1)
        errors[known] = geodesic_error(target.light if target.large else target.shape, ends[0], ends[1])
        return errors
