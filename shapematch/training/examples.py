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
from shapematch.matching.coupled import LEAST_KNOWN
from shapematch.matching.prepare.embedding import embed_shape
from shapematch.matching.prepare.sampling import sampling_of
from shapematch.shape import Shape
from shapematch.transport.amortized.summary import AnchoredSpace, Summary
from shapematch.transport.marginals import positive
from shapematch.transport.space import Space
from shapematch.transport.subsets import farthest_subset

LOSS_POINTS = 128
_STRAIGHT_POINTS, _GEODESIC_POINTS = (256, 512, 1024), 320
_STRETCH, _BEND, _REWEIGHTING = 0.22, 0.25, 0.45
_UNHANDED_SHARE, _FEATURELESS_SHARE = 0.2, 0.3

Warp = Callable[[np.ndarray], np.ndarray]


class TrainingExample(NamedTuple):
    """The network's view of a shape, and p of its points on which the loss is taken. About 120 kB."""

    summary: Summary
    basis: torch.Tensor  # (p, AXES + k)
    weights: torch.Tensor  # (p,)
    distances: torch.Tensor  # (p, p) half precision, with a mean of 1
    twin: Summary  # of a copy with other proportions
    twin_gaps: torch.Tensor  # (k, k) from each anchor to where each of the twin's came from, in mean distances
    features: np.ndarray | None  # (k, 3) the anchors' canonical coordinates, for a body that the embedding knows


class _View(NamedTuple):
    space: Space
    places: np.ndarray  # (n, 3) where its points lie on the unwarped shape


def build_example(shape: Shape, geodesic: bool, random: np.random.Generator) -> TrainingExample:
    """With geodesics, as `match` sees the shape; or with straight distances, as `couple` sees an array of points."""
    centred = shape.vertices - shape.vertices.mean(axis=0)
    shape = Shape(centred / (np.sqrt(3) * centred.std() or 1.0), shape.faces, name=shape.name)
    build_view = _geodesic_view if geodesic else _straight_view
    plain, warped = (
        build_view(shape, None, random),
        build_view(shape, _random_warp(shape, random), random),
    )
    density = np.exp(_REWEIGHTING * _random_waves(warped.places @ random.normal(size=(3, 4)), random).sum(axis=1))
    anchored = AnchoredSpace(plain.space)
    twin = AnchoredSpace(Space(warped.space.points, warped.space.distances, warped.space.weights * density))
    anchors = plain.places[anchored.anchors]
    gaps = cdist(anchors, warped.places[twin.anchors]) / (cdist(anchors, anchors).mean() or 1.0)

    subset = farthest_subset(plain.space, LOSS_POINTS)
    rows = np.resize(subset.indices, LOSS_POINTS)
    weights = positive(np.pad(subset.weights, (0, LOSS_POINTS - len(subset.weights))))
    distances = plain.space.between(rows, rows)
    return TrainingExample(
        anchored.summary,
        torch.from_numpy(anchored.basis(rows)),
        torch.from_numpy(weights).float(),
        torch.from_numpy(distances / (weights @ distances @ weights or 1.0)).half(),
        twin.summary,
        torch.from_numpy(gaps).half(),
        anchored.features,
    )


def drop_hints(
    pair: tuple[TrainingExample, TrainingExample], random: np.random.Generator
) -> tuple[TrainingExample, TrainingExample]:
    """Take the features from some pairs, and the orientation tables too from some, as plain distances have neither."""
    draw, (source, target) = random.random(), pair
    if draw < _UNHANDED_SHARE:
        source, target = (x._replace(summary=x.summary._replace(orientation=0 * x.summary.orientation)) for x in pair)
    return source._replace(features=None) if draw < _FEATURELESS_SHARE else source, target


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


def _straight_view(shape: Shape, warp: Warp | None, random: np.random.Generator) -> _View:
    """The number of points varies, so that the network does not come to rely on it."""
    count = int(random.choice(_STRAIGHT_POINTS))
    if face_areas(shape.vertices, shape.faces).any():
        places = surface_points(shape.vertices, shape.faces, count, random)[0]
    else:
        places = shape.vertices[random.choice(len(shape.vertices), min(count, len(shape.vertices)), replace=False)]
    return _View(Space(warp(places) if warp else places), places)


def _geodesic_view(shape: Shape, warp: Warp | None, random: np.random.Generator) -> _View:
    surface = surface_of(shape.with_vertices(warp(shape.vertices)) if warp else shape)
    first = int(random.integers(len(surface.proxy)))
    sampling = sampling_of(surface, farthest_points(surface.geodesic, _GEODESIC_POINTS, first))
    embedding = embed_shape(surface, sampling) if warp is None else None
    features = (
        embedding.coordinates[0][sampling.proxy_of_sample] if embedding and embedding.known > LEAST_KNOWN else None
    )
    space = Space(None, sampling.distances, sampling.weights, features, sampling.orientation)
    return _View(space, shape.vertices[sampling.vertex_of_sample])
