"""A match between two models, and what the viewer derives from it when first needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from shapematch.evaluation import geodesic_error
from shapematch.geometry.closest import closest_points
from shapematch.geometry.measures import lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.rigid import fit_similarity
from shapematch.geometry.topology import side_twins
from shapematch.matching import Match
from shapematch.matching.upsample.detail import matched_surface
from shapematch.matching.upsample.untangling import area_ratio, find_folds
from shapematch.render.layout import following_frame
from shapematch.shape import Shape
from shapematch.tools.interpolation.morph import morph_of
from shapematch.tools.transfer import transfer, wrap
from shapematch.viewer.model import REFLECTION, SOURCE, TARGET, Model

_REACH = 0.04  # of the target's radius: a point farther than this from the source's image has no counterpart
_CANDIDATES = 8  # vertices, among whose faces a closest point is looked for


def fit_heading(models: tuple[Model, Model], ends: np.ndarray, mirrored: bool) -> np.ndarray:
    """(3, 3) turns the staged target to face as the source does, from (k, 2, 3) corresponding points.

    A mirror image is turned to face the source's reflection.
    """
    if len(ends) < 3:
        return np.eye(3)
    source, target = models
    standing = source.stage(ends[:, SOURCE]) * (REFLECTION if mirrored else 1)
    return following_frame(standing, ends[:, TARGET], target.frame) @ target.frame.T


@dataclass(frozen=True, eq=False)
class Correspondence:
    result: Match
    models: tuple[Model, Model]

    @cached_property
    def drawn_match(self) -> Match:
        """The match of the source's drawn vertices alone."""
        result, source = self.result, self.models[SOURCE]
        rows = (values[source.drawn] for values in (result.deformed, result.confidence, result.matched))
        matrix = sparse.csr_array(result.matrix[source.drawn])
        return Match(source.light, result.target, matrix, *rows, mirrored=result.mirrored, refined=result.refined)

    @cached_property
    def heading(self) -> np.ndarray:
        drawn = self.drawn_match
        ends = np.stack([drawn.source.vertices, drawn.points], axis=1)[drawn.matched]
        return fit_heading(self.models, ends[:: len(ends) // 5000 + 1], drawn.mirrored)

    def find_partner(self, side: int, point: np.ndarray) -> np.ndarray | None:
        """Where a point of one surface is on the other, both in their files' coordinates; None for no counterpart.

        It looks only at nearby triangles of the source, or of its image, and so is quick enough for hovering.
        """
        drawn = self.drawn_match
        here, there = (drawn.source.vertices, drawn.points)[:: 1 if side == SOURCE else -1]
        gaps = lengths_of(here - point)
        if side == TARGET:
            gaps[~drawn.matched] = np.inf
        is_near = gaps <= np.partition(gaps, count := min(_CANDIDATES, len(gaps) - 1))[count]
        faces = drawn.source.faces[is_near[drawn.source.faces].any(axis=1)]
        corners = np.unique(faces) if len(faces) else np.flatnonzero(is_near)
        weights = closest_points(here[corners], np.searchsorted(corners, faces), point).toarray()[0]
        is_reached = np.linalg.norm(weights @ here[corners] - point) < _REACH * self.models[side].radius
        return weights @ there[corners] if is_reached and weights @ drawn.matched[corners] > 0.5 else None

    def transfer_points(self, points: np.ndarray) -> np.ndarray:
        """(k, 3) points of the source, on the target; NaN where they are missing or have no counterpart."""
        usable = np.isfinite(points).all(axis=1)
        if usable.any() and not self.result.matched.all():
            usable[usable] = self.result.matched[nearest_points(self.result.source.vertices, points[usable])[1]]
        return self.result.transfer_points(np.where(usable[:, None], points, np.nan))

    def morph(self, t: float) -> np.ndarray:
        """(k, 3) the source's drawn vertices, staged, from its own shape at t = 0 to the target's at 1."""
        source, target = self.models
        result, rows = (self.drawn_match, slice(None)) if source.large else (self.result, source.drawn)
        between = morph_of(result, align=True).vertices(t)[rows]
        if self.result.mirrored:  # no motion ends in the target's own place
            return source.stage(between)
        roughly = (1 - t) * source.staged + t * target.stage(self.drawn_match.deformed) @ self.heading.T
        return fit_similarity(between, roughly)(between)

    def measure_errors(self, truth: np.ndarray) -> np.ndarray:
        """(k,) geodesic error of the source's drawn vertices, as fractions; NaN where the truth is negative."""
        drawn, target = self.models[SOURCE].drawn, self.models[TARGET]
        known, errors = truth[drawn] >= 0, np.full(len(drawn), np.nan)
        ends = np.array([self.result.vertex_map[drawn[known]], truth[drawn[known]]])
        if target.large:  # along the lighter mesh, which is as good to the eye
            ends = target.nearest_drawn(target.shape.vertices[ends.ravel()]).reshape(2, -1)
        errors[known] = geodesic_error(target.light if target.large else target.shape, ends[0], ends[1])
        return errors

    @cached_property
    def folds(self) -> np.ndarray:
        """The source's vertices at which the map of its outer surface folds or collapses."""
        result, surface = self.result, matched_surface(self.result.source)
        rest, is_outer = result.source.vertices, result.matched & ~surface.hidden
        faces = np.ascontiguousarray(surface.faces[is_outer[surface.faces].all(axis=1)], np.int64)
        twins, scale = side_twins(faces, len(rest)), area_ratio(rest, result.points, faces)
        return np.flatnonzero(find_folds(rest, faces, twins, result.points, scale, is_outer))

    @cached_property
    def transferred(self) -> Shape:
        """The target with the source's texture, or else its colours."""
        return transfer(self.result, only=["colors" if self.result.source.texture is None else "uvs"])

    @cached_property
    def wrapped(self) -> Shape:
        return wrap(self.result)
