"""Distance profiles: coordinates for a point that are read from its distances to the anchors, so no frame enters."""

from dataclasses import dataclass

import numpy as np

from shapematch.errors import InputError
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

    def __call__(self, space: Space) -> np.ndarray:
        """(n, dimension) float32. A space with its own distances must have the anchors in the rows they had."""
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
        return self._quickly(space.coordinates, self.anchor_points, chunks)

    def _quickly(self, points: np.ndarray, anchors: np.ndarray, chunks: list[slice]) -> np.ndarray:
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


def profile_lift(space: Space, distances: np.ndarray, anchors: np.ndarray, rows: np.ndarray) -> Lift:
    """The lift whose matrix is the identity. `space` is the given `rows` of the input, and `anchors` are rows of it."""
    scale = float(space.weights @ distances @ space.weights) or 1.0
    mean = (space.weights @ np.exp(distances[:, anchors] / -scale)).astype(np.float32)
    points = None if space.distances is not None or space.points is None else space.points[anchors]
    return Lift(rows[anchors], points, scale, mean, np.eye(len(anchors), dtype=np.float32))


def joint_matrices(
    profiles: tuple[np.ndarray, np.ndarray],
    weights: tuple[np.ndarray, np.ndarray],
    anchors: tuple[np.ndarray, np.ndarray],
    plan: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Matrices for both lifts, from the plan between the `anchors` rows of the two spaces' (n, k) profiles.

    First, lifted x · lifted y ∝ Σ profile(x)[k]·plan[k, l]·profile(y)[l], which a step of GW from that plan maximises.
    Then the source's is bent until each anchor lands where the plan sends it, so that the two sets overlap.
    """
    (source_root, source_inverse), (target_root, target_inverse) = map(_covariance_root, profiles, weights)
    left, values, right = np.linalg.svd(source_root.T @ plan @ target_root, full_matrices=False)
    spread = np.sqrt(values / (values[:DIMENSION].sum() or 1.0))
    source, target = _padded(source_inverse @ left * spread), _padded(target_inverse @ right.T * spread)

    seen, mass = profiles[0][anchors[0]].astype(np.float64), plan.sum(axis=1)
    misses = plan @ (profiles[1][anchors[1]] @ target) - mass[:, None] * (seen @ source)
    normal = seen.T * mass @ seen
    bending = np.linalg.solve(normal + _STIFFNESS * (np.trace(normal) or 1.0) * np.eye(len(seen)), seen.T @ misses)
    return (source + bending).astype(np.float32), target


def own_matrix(profiles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The matrix onto one space's own principal components, which knows nothing of the other space."""
    root, inverse = _covariance_root(profiles, weights)
    variances = np.square(root).sum(axis=0)
    return _padded(inverse * np.sqrt(variances / (variances[:DIMENSION].sum() or 1.0)))


def _covariance_root(profiles: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(k, r) R with RRᵀ the profiles' covariance, strongest column first, and the (k, r) matrix that whitens them."""
    values, vectors = np.linalg.eigh((profiles.T * weights) @ profiles)
    kept = np.flatnonzero(values > 1e-9 * values[-1])[: -4 * DIMENSION - 1 : -1]
    vectors = vectors[:, kept] * np.where(vectors[0, kept] < 0, -1, 1)
    return vectors * np.sqrt(values[kept]), vectors / np.sqrt(values[kept])


def _padded(matrix: np.ndarray) -> np.ndarray:
    return np.pad(matrix[:, :DIMENSION], ((0, 0), (0, max(DIMENSION - matrix.shape[1], 0)))).astype(np.float32)
