"""A finite metric measure space: what every solver takes two of."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shapematch.errors import InputError
from shapematch.io.given import numbers

# Approximate geodesics (the heat method's, say) differ a little between the two directions.
_ASYMMETRY_ALLOWED = 0.1
_LARGEST = 1e30  # the sliced values take fourth powers


@dataclass(frozen=True, eq=False, init=False)
class Space:
    """n weighted points, given by (n, d) coordinates, by (n, n) distances, or by both.

    Without `distances` the metric is plain Euclidean. Weights are uniform by default and are scaled to sum to 1.
    (n, c) `features` make the problem fused: pairing two points also costs the squared distance of their features.
    `orientation` is an (n, n) table that a mirror negates, which lets a solver tell left from right.
    """

    points: np.ndarray | None
    distances: np.ndarray | None
    weights: np.ndarray
    features: np.ndarray | None
    orientation: np.ndarray | None

    def __init__(
        self,
        points: ArrayLike | None = None,
        distances: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        features: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
    ) -> None:
        coordinates = None if points is None else _checked_points(points)
        metric = None if distances is None else _checked_distances(distances)
        sizes = [len(array) for array in (coordinates, metric) if array is not None]
        if not sizes:
            raise InputError("Space: nothing given; pass points (n, d), distances (n, n) or both")
        if sizes[0] != sizes[-1]:
            raise InputError(
                f"Space: {sizes[0]} points but distances between {sizes[-1]}; give both for the same points"
            )
        object.__setattr__(self, "points", coordinates)
        object.__setattr__(self, "distances", metric)
        object.__setattr__(self, "weights", _checked_weights(weights, sizes[0]))
        object.__setattr__(self, "features", None if features is None else checked_features(features, sizes[0]))
        table = None if orientation is None else finite_numbers(orientation, "orientation")
        if table is not None and table.shape != (sizes[0], sizes[0]):
            raise InputError(f"orientation: shape {table.shape}; give a square table of side {sizes[0]}")
        object.__setattr__(self, "orientation", table)

    @classmethod
    def of(cls, given: "Space | ArrayLike") -> "Space":
        """A Space as it is, or the Space of an (n, d) array."""
        return given if isinstance(given, Space) else cls(given)

    @property
    def coordinates(self) -> np.ndarray:
        """`points`, or an error for a space that has only distances."""
        if self.points is None:
            raise InputError("Space: has only distances, and this method works on coordinates; give its points")
        return self.points

    def __len__(self) -> int:
        return len(self.weights)

    def between(self, rows: np.ndarray | slice = slice(None), columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The table of distances from points `rows` to points `columns`; by default all (n, n) of them."""
        if self.distances is not None:
            if isinstance(rows, slice) or isinstance(columns, slice):
                return self.distances[rows, columns]
            return self.distances[np.ix_(rows, columns)]
        from scipy.spatial.distance import cdist

        return cdist(self.coordinates[rows], self.coordinates[columns])

    def along(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """(k,) distances from point starts[i] to point ends[i]."""
        if self.distances is not None:
            return self.distances[starts, ends]
        return np.linalg.norm(self.coordinates[starts] - self.coordinates[ends], axis=1)

    def subset(self, indices: np.ndarray, weights: np.ndarray | None = None) -> "Space":
        """The space on those points alone, with their own weights unless others are given."""
        return Space(
            None if self.points is None else self.points[indices],
            None if self.distances is None else self.between(indices, indices),
            self.weights[indices] if weights is None else weights,
            None if self.features is None else self.features[indices],
            None if self.orientation is None else self.orientation[np.ix_(indices, indices)],
        )


def finite_numbers(values: ArrayLike, name: str) -> np.ndarray:
    """What a caller gave, as float64."""
    array = numbers(values, name).astype(np.float64, copy=False)
    if not -_LARGEST <= array.min(initial=0) <= array.max(initial=0) <= _LARGEST:
        raise InputError(f"{name}: holds NaN, or values beyond {_LARGEST:g}; remove, replace or rescale them")
    return array


def checked_features(values: ArrayLike, count: int) -> np.ndarray:
    """(count, c), from one value or one row for each point."""
    features = finite_numbers(values, "features")
    if features.ndim not in (1, 2) or len(features) != count or not features.size:
        raise InputError(f"features: shape {features.shape} for {count} points; give a row for each point")
    return features.reshape(count, -1)


def require_same_features(source: Space, target: Space) -> None:
    widths = [0 if space.features is None else space.features.shape[1] for space in (source, target)]
    if widths[0] != widths[1]:
        raise InputError(f"features: {widths[0]} columns against {widths[1]}; give the same features for both sides")


def _checked_points(values: ArrayLike) -> np.ndarray:
    points = finite_numbers(values, "points")
    if points.ndim != 2 or points.size == 0:
        raise InputError(f"points: shape {points.shape}; pass an (n, d) array with a row for each point")
    return points


def _checked_distances(values: ArrayLike) -> np.ndarray:
    distances = finite_numbers(values, "distances")
    if distances.ndim != 2 or distances.shape[0] != distances.shape[1] or distances.size == 0:
        raise InputError(f"distances: shape {distances.shape}; pass a square (n, n) array")
    if distances.min() < 0:
        raise InputError("distances: some are negative; pass distances, not similarities")
    if np.array_equal(distances, distances.T):
        return distances
    if np.abs(distances - distances.T).max() > _ASYMMETRY_ALLOWED * distances.max():
        raise InputError("distances: not symmetric; pass (distances + distances.T) / 2")
    return (distances + distances.T) / 2


def _checked_weights(values: ArrayLike | None, count: int) -> np.ndarray:
    if values is None:
        return np.full(count, 1 / count)
    weights = finite_numbers(values, "weights")
    if weights.shape != (count,):
        raise InputError(f"weights: shape {weights.shape} for {count} points; give one weight for each point")
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("weights: negative or all zero; give weights that are at least 0, and not all 0")
    return weights / weights.sum()
