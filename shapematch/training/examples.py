"""A training example: the network's inputs for one shape, and the points on which its loss is taken."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.distance import cdist

from shapematch.figures.objects.making import surface_points
from shapematch.geometry.measures import face_areas
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.surface import surface_of
from shapematch.matching.prepare.sampling import sampling_of
from shapematch.shape import Shape
from shapematch.transport.amortized.outline import Anchored, Outline
from shapematch.transport.marginals import positive
from shapematch.transport.space import Space
from shapematch.transport.subsets import farthest_subset

LOSS_POINTS = 128
_STRAIGHT_POINTS, _GEODESIC_POINTS = (256, 512, 1024), 320
_STRETCH, _BEND, _REWEIGHTING = 0.22, 0.25, 0.45
_UNHANDED_SHARE = 0.2

Warp = Callable[[np.ndarray], np.ndarray]


class Example(NamedTuple):
    """The network's view of a shape, and p of its points on which the loss is taken. About 120 kB."""

    outline: Outline
    basis: torch.Tensor  # (p, AXES + k)
    weights: torch.Tensor  # (p,)
    distances: torch.Tensor  # (p, p) half precision, with a mean of 1
    twin: Outline  # of a copy with other proportions
    twin_gaps: torch.Tensor  # (k, k) from each anchor to where each of the twin's came from, in mean distances


class _View(NamedTuple):
    space: Space
    places: np.ndarray  # (n, 3) where its points lie on the unwarped shape
    orientation: np.ndarray | None


def build_example(shape: Shape, geodesic: bool, random: np.random.Generator) -> Example:
    """With geodesics, as `match` sees the shape; or with straight distances, as `couple` sees an array of points."""
    centred = shape.vertices - shape.vertices.mean(axis=0)
    shape = Shape(centred / (np.sqrt(3) * centred.std() or 1.0), shape.faces, name=shape.name)
    build_view = _geodesic_view if geodesic else _straight_view
    plain, warped = (
        build_view(shape, lambda points: points, random),
        build_view(shape, _random_warp(shape, random), random),
    )
    density = np.exp(_REWEIGHTING * _random_waves(warped.places @ random.normal(size=(3, 4)), random).sum(axis=1))
    anchored = Anchored(plain.space, plain.orientation)
    twin = Anchored(Space(warped.space.points, warped.space.distances, warped.space.weights * density))
    anchors = plain.places[anchored.anchors]
    gaps = cdist(anchors, warped.places[twin.anchors]) / (cdist(anchors, anchors).mean() or 1.0)

    subset = farthest_subset(plain.space, LOSS_POINTS)
    rows = np.resize(subset.indices, LOSS_POINTS)
    weights = positive(np.pad(subset.weights, (0, LOSS_POINTS - len(subset.weights))))
    distances = plain.space.between(rows, rows)
    return Example(
        anchored.outline,
        torch.from_numpy(anchored.basis(rows)),
        torch.from_numpy(weights).float(),
        torch.from_numpy(distances / (weights @ distances @ weights or 1.0)).half(),
        twin.outline,
        torch.from_numpy(gaps).half(),
    )


def drop_handedness(pair: tuple[Example, Example], random: np.random.Generator) -> tuple[Example, Example]:
    """Zero the orientation tables of some pairs, since plain distance tables and `mirror=True` come with none."""
    if random.random() > _UNHANDED_SHARE:
        return pair
    source, target = (one._replace(outline=one.outline._replace(turning=0 * one.outline.turning)) for one in pair)
    return source, target


def _random_waves(values: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.sin(1.5 * values + random.uniform(0, 2 * np.pi, values.shape[1]))


def _random_warp(shape: Shape, random: np.random.Generator) -> Warp:
    """Stretch unevenly along the file's axes, which a design usually follows, or along the principal ones."""
    axes = np.eye(3) if random.random() < 0.7 else np.linalg.eigh(shape.vertices.T @ shape.vertices)[1]

    def warp(points: np.ndarray) -> np.ndarray:
        along = points @ axes
        return along * np.exp(_STRETCH * random.normal(size=3)) + _BEND * along.std(axis=0) * _random_waves(
            along, random
        )

    return warp


def _straight_view(shape: Shape, warp: Warp, random: np.random.Generator) -> _View:
    """The number of points varies, so that the network does not come to rely on it."""
    count = int(random.choice(_STRAIGHT_POINTS))
    if face_areas(shape.vertices, shape.faces).any():
        places = surface_points(shape.vertices, shape.faces, count, random)[0]
    else:
        places = shape.vertices[random.choice(len(shape.vertices), min(count, len(shape.vertices)), replace=False)]
    return _View(Space(warp(places)), places, None)


def _geodesic_view(shape: Shape, warp: Warp, random: np.random.Generator) -> _View:
    surface = surface_of(shape.with_vertices(warp(shape.vertices)))
    first = int(random.integers(len(surface.proxy)))
    sampling = sampling_of(surface, farthest_points(surface.geodesic, _GEODESIC_POINTS, first))
    return _View(sampling.space(), shape.vertices[sampling.vertices], sampling.orientation)
