"""A few points that stand for a whole space, chosen by distances alone, so that neither order nor frame matters."""

from dataclasses import dataclass, replace

import numpy as np

from shapematch.geometry.measures import mean_by

from .monotone import is_uniform
from .space import Space


@dataclass(frozen=True, eq=False)
class Subset:
    """k of a space's n points: their (k,) `indices`, each point's nearest one (n,) and the (k,) mass of those cells."""

    indices: np.ndarray
    cells: np.ndarray
    weights: np.ndarray

    def coarsen(self, space: Space) -> Space:
        """The space on these points, each with its cell's mass and its cell's mean row of the orientation table."""
        coarse = space.subset(self.indices, self.weights)
        if space.orientation is None:
            return coarse
        table = mean_by(self.cells, space.orientation[:, self.indices], space.weights, len(coarse))
        return replace(coarse, orientation=table)


def farthest_subset(space: Space, count: int) -> Subset:
    """The outermost point, then each time the one farthest from those chosen; fewer if the rest coincide with them."""
    nearest = np.where(space.weights > 0, np.inf, -1.0)  # a point without mass is never chosen
    cells = np.zeros(len(space), np.intp)
    chosen = [int(np.minimum(_eccentricity(space), nearest).argmax())]
    while True:
        distances = space.between(slice(chosen[-1], chosen[-1] + 1))[0]
        cells[distances < nearest] = len(chosen) - 1
        np.minimum(nearest, distances, out=nearest)
        nearest[chosen[-1]] = 0
        farthest = int(nearest.argmax())
        if len(chosen) == count or nearest[farthest] == 0:
            return Subset(np.array(chosen), cells, np.bincount(cells, space.weights, len(chosen)))
        chosen.append(farthest)


def leading_subset(space: Space, count: int) -> Subset:
    """The first points of a space that is already in farthest-point order."""
    count = min(count, len(space))
    cells = space.between(slice(count)).argmin(axis=0)
    return Subset(np.arange(count), cells, np.bincount(cells, space.weights, count))


def draw_points(space: Space, count: int, rng: np.random.Generator) -> tuple[Space, np.ndarray]:
    """The space on at most `count` points drawn at random by weight, and which points those are."""
    if len(space) <= count:
        return space, np.arange(len(space))
    if is_uniform(space.weights):
        rows = np.sort(rng.choice(len(space), count, replace=False))
        return space.subset(rows), rows
    rows, counts = np.unique(rng.choice(len(space), count, p=space.weights), return_counts=True)
    return space.subset(rows, counts), rows


def subsample(space: Space, count: int) -> tuple[Space, np.ndarray]:
    """The space on at most `count` farthest points, each with its cell's mass, and which points those are."""
    if len(space) <= count:
        return space, np.arange(len(space))
    subset = farthest_subset(space, count)
    return subset.coarsen(space), subset.indices


def _eccentricity(space: Space) -> np.ndarray:
    if space.distances is not None:
        return space.distances @ space.weights
    return np.square(space.coordinates - space.weights @ space.coordinates).sum(axis=1)
