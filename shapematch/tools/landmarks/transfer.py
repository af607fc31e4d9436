"""Landmarks for one specimen, from one template or the consensus of several."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shapematch import matching
from shapematch.arguments import as_list
from shapematch.errors import InputError
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.repair import weld
from shapematch.geometry.topology import OPEN, sides_where
from shapematch.io import Landmarks, as_shape
from shapematch.matching.prepare.prepared import prepare
from shapematch.shape import Shape
from shapematch.tools.landmarks.consensus import disagreement, geometric_median
from shapematch.tools.landmarks.pairing import in_order_of
from shapematch.tools.landmarks.placement import diagonal, on_surface, place_landmarks
from shapematch.tools.landmarks.settling import Patches, cut_patches, settle

_ON_RIM, _TRIMMED = 0.03, 0.12  # as fractions of the diagonal of the template's bounding box


@dataclass(frozen=True, eq=False)
class Template:
    """A shape with landmarks in its coordinates, in the order that all templates share."""

    shape: Shape
    landmarks: Landmarks

    @cached_property
    def prepared(self) -> Shape:
        return prepare(self.shape)

    @cached_property
    def nearest_vertices(self) -> np.ndarray:
        """Of the landmarks that are present."""
        return nearest_points(self.shape.vertices, self.landmarks.points[self.landmarks.present])[1]

    @cached_property
    def on_rim(self) -> np.ndarray:
        """Which of the landmarks that are present lie where the surface ends, as at the neck of a tooth's crown."""
        faces, _, twins = weld(self.shape.vertices, self.shape.faces)
        return self._are_near(np.unique(sides_where(faces, twins == OPEN)), _ON_RIM)

    def with_counterpart(self, matched: np.ndarray) -> np.ndarray:
        """Which of those that are present a specimen has, given which of the (n,) vertices it has.

        No two specimens are trimmed alike, so one whose rim lies a little further in still has the rim's landmarks.
        """
        found = matched[self.nearest_vertices]
        return found if found.all() else found | (self.on_rim & self._are_near(np.flatnonzero(matched), _TRIMMED))

    def _are_near(self, vertices: np.ndarray, reach: float) -> np.ndarray:
        points = self.landmarks.points[self.landmarks.present]
        if not len(vertices):
            return np.zeros(len(points), bool)
        return nearest_points(self.shape.vertices[vertices], points)[0] < reach * diagonal(self.shape)

    @cached_property
    def patches(self) -> Patches:
        return cut_patches(self.shape, self.landmarks.points[self.landmarks.present])


@dataclass(frozen=True, eq=False)
class Estimate:
    """A specimen's k landmarks, in its own coordinates and units."""

    landmarks: Landmarks  # on its surface; missing where the specimen has no such part
    uncertainty: np.ndarray  # (k,) root mean square distance to the templates' opinions; NaN with only one
    confidence: np.ndarray  # (k,) in [0, 1]: the matches' own, averaged over the templates
    opinions: np.ndarray  # (templates, k, 3): where each template alone puts them


def as_templates(pairs: Iterable[Any]) -> list[Template]:
    """From (shape, landmarks) pairs. The one with the most landmarks gives the order and labels."""
    placed = []
    for pair in as_list(pairs, "templates"):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError("templates: give a list of (shape, landmarks) pairs, even for one")
        shape = as_shape(pair[0], "template")
        placed.append((shape, place_landmarks(pair[1], shape)))
    if not placed:
        raise InputError("templates: is empty; give at least one (shape, landmarks) pair")
    reference = max((landmarks for _, landmarks in placed), key=len)
    return [Template(shape, in_order_of(reference, own)) for shape, own in placed]


def transfer_landmarks(templates: Iterable[Any], target: Any, **options: Any) -> Estimate:
    """Landmark `target` from a list of (shape, landmarks) templates. `options` go to `match`, as `mirror=True` does."""
    return estimate(as_templates(templates), as_shape(target, "target"), options)


def leave_one_out(templates: Iterable[Any], **options: Any) -> np.ndarray:
    """(templates, k) distances from each template's landmarks to where the others put them, in its units."""
    known = as_templates(templates)
    if len(known) < 2:
        raise InputError("templates: leaving one out needs two or more; add another")
    return np.array([left_out_errors(known, template, options) for template in known])


def left_out_errors(templates: Sequence[Template], left_out: Template, options: dict[str, Any]) -> np.ndarray:
    found = estimate([template for template in templates if template is not left_out], left_out.prepared, options)
    return np.linalg.norm(found.landmarks.points - left_out.landmarks.points, axis=1)


def estimate(templates: Sequence[Template], target: Shape, options: dict[str, Any]) -> Estimate:
    target = prepare(target)
    labels = templates[0].landmarks.labels
    opinions = np.full((len(templates), len(labels), 3), np.nan)
    confidence, is_matched = np.zeros(opinions.shape[:2]), np.zeros(opinions.shape[:2], bool)
    has_landmark = np.array([template.landmarks.present for template in templates])
    for row, (template, present) in enumerate(zip(templates, has_landmark, strict=True)):
        result = matching.match(template.prepared, target, **options)
        found = result.transfer_points(template.landmarks.points[present])
        # A cloud has no normals to fit by, and pins are to be met exactly.
        if len(template.shape.faces) and len(target.faces) and options.get("pins") is None:
            found = settle(template.patches, result.points, found, target, result.mirrored)
        opinions[row, present] = found
        confidence[row, present] = result.confidence[template.nearest_vertices]
        is_matched[row, present] = template.with_counterpart(result.matched)
    opinions[~is_matched] = np.nan
    opinions = on_surface(target, opinions.reshape(-1, 3)).reshape(opinions.shape)
    points = geometric_median(opinions)
    points[2 * is_matched.sum(axis=0) < has_landmark.sum(axis=0)] = np.nan  # most say that the part is not there
    if len(templates) > 1:
        points = on_surface(target, points)
    return Estimate(
        Landmarks(points, labels, target.system, name=target.name),
        disagreement(opinions, points),
        confidence.sum(axis=0) / np.maximum(has_landmark.sum(axis=0), 1),
        opinions,
    )
