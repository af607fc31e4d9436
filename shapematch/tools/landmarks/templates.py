"""Specimens whose landmarks are known."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from shapematch.arguments import as_list, as_path
from shapematch.errors import InputError
from shapematch.geometry.graph import link_lengths
from shapematch.geometry.measures import lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.repair import weld
from shapematch.geometry.topology import OPEN, sides_where
from shapematch.io import Landmarks, as_shape
from shapematch.matching.prepare.masks import resolve_mask
from shapematch.matching.result import Match
from shapematch.shape import Shape
from shapematch.tools.landmarks.local_icp import Neighbourhoods, sample_neighbourhoods
from shapematch.tools.landmarks.pairing import in_order_of
from shapematch.tools.landmarks.placement import diagonal, place_landmarks
from shapematch.tools.study.folders import find_landmarks, find_specimens
from shapematch.tools.study.options import prepare_masked

_ON_BOUNDARY, _TRIMMED, _AT_BREAK, _OFF_SURFACE = 0.03, 0.12, 0.015, 0.01  # over the diagonal of the bounding box
_SMALLEST_BREAK, _LEAST_CONFIDENCE = 0.03, 0.55  # a share of the vertices, and of the median confidence


@dataclass(frozen=True, eq=False)
class Template:
    """A shape with landmarks in its coordinates, in the order that all templates share."""

    shape: Shape
    landmarks: Landmarks
    mask: object = None

    @cached_property
    def prepared(self) -> Shape:
        return prepare_masked(self.shape, self.mask)

    @cached_property
    def points(self) -> np.ndarray:
        """The landmarks that are present. What follows is about these alone."""
        return self.landmarks.points[self.landmarks.present]

    @cached_property
    def nearest_vertices(self) -> np.ndarray:
        return nearest_points(self.shape.vertices, self.points)[1]

    @cached_property
    def has_feature(self) -> np.ndarray:
        """False for surface semilandmarks, which mark no feature that could be fitted."""
        return self.landmarks.kinds[self.landmarks.present] != "surface"

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return sample_neighbourhoods(self.shape, self.points[self.has_feature])

    @cached_property
    def on_boundary(self) -> np.ndarray:
        """Which lie where the surface ends, as at the neck of a tooth's crown. A pinhole is no such end."""
        faces, _, twins = weld(self.shape.vertices, self.shape.faces)
        sides, vertices = sides_where(faces, twins == OPEN), self.shape.vertices
        loops = connected_components(coo_array((np.ones(len(sides)), sides.T), (len(vertices),) * 2), directed=False)[1]
        lengths = np.bincount(loops[sides[:, 0]], link_lengths(vertices, sides), len(vertices))
        return self._are_near(np.flatnonzero(lengths[loops] > diagonal(self.shape) / 4), _ON_BOUNDARY)

    def with_counterpart(self, result: Match) -> np.ndarray:
        """Which the target of a match from this template has.

        Beside a break, a fit pulls some of what is lost onto the edge or the cap: there, one that fits badly is absent.
        No two specimens are trimmed alike, so one whose boundary lies a little further in still has those on it.
        """
        matched, own = result.matched, self.nearest_vertices
        found = matched[own]
        lost = np.flatnonzero(~matched & (self.mask is None or resolve_mask(self.mask, self.shape)))
        if found.any() and len(lost) > _SMALLEST_BREAK * len(matched):
            is_unsure = result.confidence[own] < _LEAST_CONFIDENCE * np.median(result.confidence[matched])
            is_off = lengths_of(result.deformed - result.points)[own] > _OFF_SURFACE * diagonal(result.target)
            found &= ~(self._are_near(lost, _AT_BREAK) | (self._are_near(lost, _TRIMMED) & (is_unsure | is_off)))
        return found if found.all() else found | (self.on_boundary & self._are_near(np.flatnonzero(matched), _TRIMMED))

    def _are_near(self, vertices: np.ndarray, reach: float) -> np.ndarray:
        if not len(vertices):
            return np.zeros(len(self.points), bool)
        return nearest_points(self.shape.vertices[vertices], self.points)[0] < reach * diagonal(self.shape)


def as_templates(pairs: Iterable[Any], mask: object = None) -> list[Template]:
    """From (shape, landmarks) pairs, or pairs of folders. The one with most landmarks gives the order and labels."""
    placed = []
    for pair in as_list(pairs, "templates"):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError("templates: give a list of (shape, landmarks) pairs, even for one")
        for given, landmarks in _expand_folders(*pair):
            shape = as_shape(given, "template")
            placed.append((shape, place_landmarks(landmarks, shape)))
    if not placed:
        raise InputError("templates: is empty; give at least one (shape, landmarks) pair")
    reference = max((landmarks for _, landmarks in placed), key=len)
    return [Template(shape, in_order_of(reference, own), mask) for shape, own in placed]


def _expand_folders(shape: Any, landmarks: Any) -> list[tuple[Any, Any]]:
    """Of a folder of meshes, those that have landmarks are the templates."""
    if not (isinstance(shape, str | os.PathLike) and any(map(_is_folder, (shape, landmarks)))):
        return [(shape, landmarks)]
    meshes = {path.stem: path for path in find_specimens(shape, "templates")[0]}
    found = find_landmarks(landmarks, meshes)
    return [(path, found[name]) for name, path in meshes.items() if name in found]


def _is_folder(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and as_path(given, "templates").is_dir()
