"""Distance profiles: coordinates for a point that are read from its distances to the anchors, so no frame enters."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shapematch.errors import InputError
from shapematch.transport.marginals import positive
from shapematch.transport.space import Space

DIMENSION = 16
_STIFFNESS = 3e-5
_CHUNK = 512
_EXACT_POINTS = 20_000  # up to here, rounding cannot make a plan depend on the frame


@dataclass(frozen=True, eq=False)
class Lift:
    """x ↦ (exp(−distances from x to the k anchors / scale) − mean) @ matrix, a point of the lifted space.

    `anchors` are rows of the space that it was trained on; `anchor_points` their coordinates, if its metric is
    Euclidean.
    """

    anchors: np.ndarray
    anchor_points: np.ndarray | None
    scale: float
    mean: np.ndarray
    matrix: np.ndarray

    def profiles(self, distances: np.ndarray) -> np.ndarray:
        """(n, k) float32 from (n, k) distances to the anchors."""
        profiles = (distances / -self.scale).astype(np.float32)
        return np.subtract(np.exp(profiles, out=profiles), self.mean, out=profiles)

    def from_distances(self, distances: np.ndarray) -> np.ndarray:
        """(n, dimension) float32 from (n, k) distances to the anchors."""
        return self.profiles(distances) @ self.matrix

    def __call__(self, points: Space | ArrayLike) -> np.ndarray:
        """(n, dimension) float32. A space with its own distances must have the anchors in the rows they had."""
        space = Space.of(points)
        chunks = [slice(start, start + _CHUNK) for start in range(0, len(space), _CHUNK)]
        if space.distances is not None:
            if len(space) <= self.anchors.max():
                raise InputError("slicer: these distances lack its anchors; keep the trained points first, in order")
            return np.concatenate([self.from_distances(space.between(rows, self.anchors)) for rows in chunks])
        if self.anchor_points is None:
            raise InputError("slicer: it was trained on distances, not coordinates; pass Space(distances=...)")
        trained, given = self.anchor_points.shape[1], space.coordinates.shape[1]
        if trained != given:
            raise InputError(f"slicer: trained on {trained} dimensions and given {given}; pass more of the same spaces")
        if len(space) <= _EXACT_POINTS:
            from scipy.spatial.distance import cdist

            return self.from_distances(cdist(space.coordinates, self.anchor_points))
        return self._from_many_points(space.coordinates, self.anchor_points, chunks)

    def _from_many_points(self, points: np.ndarray, anchors: np.ndarray, chunks: list[slice]) -> np.ndarray:
        """With |x − a|² as one product, in single precision; centred and scaled first, so that little cancels."""
        centre = anchors.mean(axis=0)
        anchors = (anchors - centre) / self.scale
        against = np.vstack([-2 * anchors.T, np.ones(len(anchors)), np.square(anchors).sum(axis=1)]).astype(np.float32)
        lifted = np.empty((len(points), self.matrix.shape[1]), np.float32)
        for rows in chunks:
            some = (points[rows] - centre) / self.scale
            terms = np.column_stack([some, np.square(some).sum(axis=1), np.ones(len(some))])
            table = terms.astype(np.float32) @ against
            for step in (np.abs, np.sqrt, np.negative, np.exp):
                step(table, out=table)
            lifted[rows] = np.subtract(table, self.mean, out=table) @ self.matrix
        return lifted


class Profiles:
    """The (n, k) distance profiles `values` of a space's training points, and their principal components.

    `space` is the given `rows` of the input, `distances` are its own, and `anchors` are rows of it.
    """

    def __init__(self, space: Space, distances: np.ndarray, anchors: np.ndarray, rows: np.ndarray) -> None:
        self.weights, self.anchors = positive(space.weights), anchors
        scale = float(space.weights @ distances @ space.weights) or 1.0
        mean = (space.weights @ np.exp(distances[:, anchors] / -scale)).astype(np.float32)
        points = None if space.distances is not None else space.coordinates[anchors]
        self.lift = Lift(rows[anchors], points, scale, mean, np.eye(len(anchors), dtype=np.float32))
        self.values = self.lift.profiles(distances[:, anchors])
        variances, axes = np.linalg.eigh((self.values.T * self.weights) @ self.values)
        kept = np.flatnonzero(variances > 1e-9 * variances[-1])[::-1]
        self._variances, self._axes = variances[kept], axes[:, kept] * np.where(axes[0, kept] < 0, -1, 1)

    def regression(self, ridge: float) -> np.ndarray:
        """The (k, n) operator from values at the points to the matrix that fits them, by ridge regression."""
        inverse = self._axes / (self._variances + ridge * self._variances.sum()) @ self._axes.T
        return (inverse @ (self.values.T * self.weights)).astype(np.float32)

    def principal_matrix(self) -> np.ndarray:
        """The matrix onto the principal components, of unit variance in all. It knows nothing of the other space."""
        return _padded(self._axes / np.sqrt(self._variances[:DIMENSION].sum() or 1.0))

    def covariance_root(self) -> tuple[np.ndarray, np.ndarray]:
        """(k, r) R with RRᵀ ≈ the covariance, and the (k, r) matrix that whitens the profiles."""
        axes, spreads = self._axes[:, : 4 * DIMENSION], np.sqrt(self._variances[: 4 * DIMENSION])
        return axes * spreads, axes / spreads


def joint_matrices(ours: Profiles, theirs: Profiles, plan: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Matrices for both lifts, from a plan between the two spaces' anchors.

    First, lifted x · lifted y ∝ Σ profile(x)[k]·plan[k, l]·profile(y)[l], which a step of GW from that plan maximises.
    Then the source's is bent until each anchor lands where the plan sends it, so that the two sets overlap.
    """
    (source_root, source_inverse), (target_root, target_inverse) = ours.covariance_root(), theirs.covariance_root()
    left, values, right = np.linalg.svd(source_root.T @ plan @ target_root, full_matrices=False)
    spread = np.sqrt(values / (values[:DIMENSION].sum() or 1.0))
    source, target = _padded(source_inverse @ left * spread), _padded(target_inverse @ right.T * spread)

    seen, mass = ours.values[ours.anchors].astype(np.float64), plan.sum(axis=1)
    misses = plan @ (theirs.values[theirs.anchors] @ target) - mass[:, None] * (seen @ source)
    normal = seen.T * mass @ seen
    bending = np.linalg.solve(normal + _STIFFNESS * (np.trace(normal) or 1.0) * np.eye(len(seen)), seen.T @ misses)
    return (source + bending).astype(np.float32), target


def _padded(matrix: np.ndarray) -> np.ndarray:
    return np.pad(matrix[:, :DIMENSION], ((0, 0), (0, max(DIMENSION - matrix.shape[1], 0)))).astype(np.float32)
