"""Generalised Procrustes analysis (Gower 1975; Rohlf and Slice 1990) and principal components of shape."""

from dataclasses import dataclass

import numpy as np

from shapematch.geometry.rigid import Similarity, fit_similarity

_MOST_ITERATIONS, _TOLERANCE = 100, 1e-12
_REFLECTION = np.array([-1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Superimposition:
    """n configurations of k points, centred, at unit centroid size, and rotated onto their mean."""

    coordinates: np.ndarray  # (n, k, 3) projected onto the tangent space at the mean
    mean: np.ndarray  # (k, 3)
    centroid_sizes: np.ndarray  # (n,) in the specimens' units
    motions: list[Similarity]  # from each specimen's own coordinates to these, before the projection


@dataclass(frozen=True, eq=False)
class PrincipalComponents:
    scores: np.ndarray  # (n, c)
    loadings: np.ndarray  # (c, k, 3) of unit length
    variances: np.ndarray  # (c,) largest first


def reflect(points: np.ndarray, mirrored: np.ndarray | bool = True) -> np.ndarray:
    """(..., k, 3) configurations with x negated in those that are `mirrored`."""
    return points * np.where(np.asarray(mirrored)[..., None, None], _REFLECTION, 1)


def centroid_size(points: np.ndarray) -> float:
    """The root of the summed squared distances of (k, 3) points from their centroid."""
    return float(np.linalg.norm(points - points.mean(axis=0)))


def superimpose(points: np.ndarray, mirrored: np.ndarray, reference: np.ndarray) -> Superimposition:
    """Of (n, k, 3) complete configurations. The `mirrored` ones are reflected first; no other is.

    The (k, 3) `reference` only decides which way they face.
    """
    centres, sizes = points.mean(axis=1), np.array([centroid_size(each) for each in points])
    unit = reflect((points - centres[:, None]) / sizes[:, None, None], mirrored)
    mean = reference
    for _ in range(_MOST_ITERATIONS):
        rotations = np.array([fit_similarity(each, mean, scale=False).rotation for each in unit])
        aligned, previous = unit @ rotations.swapaxes(1, 2), mean
        mean = aligned.mean(axis=0) / np.linalg.norm(aligned.mean(axis=0))
        if np.linalg.norm(mean - previous) < _TOLERANCE:
            break
    tangent = aligned + (1 - np.einsum("nkd,kd->n", aligned, mean))[:, None, None] * mean
    turns = zip(reflect(rotations, mirrored), sizes, centres, strict=True)
    motions = [Similarity(turn, 1 / size, -turn @ centre / size) for turn, size, centre in turns]
    return Superimposition(tangent, tangent.mean(axis=0), sizes, motions)


def fit_present(points: np.ndarray, onto: np.ndarray) -> Similarity:
    """The least-squares similarity between (k, 3) configurations, over the points that are NaN in neither."""
    both = ~np.isnan(points[:, 0] + onto[:, 0])
    return fit_similarity(points[both], onto[both]) if both.any() else Similarity(np.eye(3), 1.0, np.zeros(3))


def superimpose_incomplete(
    points: np.ndarray, reference: np.ndarray, trusted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(n, k, 3) configurations with NaN gaps, fitted to the median shape of the `trusted` ones; and that shape.

    The (k, 3) `reference` sets the frame and the scale, and stands in where no trusted configuration has a point.
    """
    median = reference
    for _ in range(3):
        aligned = np.array([fit_present(each, median)(each) for each in points])
        found = np.ma.median(np.ma.masked_invalid(aligned[trusted]), axis=0).filled(np.nan) if trusted.any() else median
        median = np.where(np.isnan(found), reference, fit_present(found, reference)(found))
    return np.array([fit_present(each, median)(each) for each in points]), median


def is_reflection(points: np.ndarray, reference: np.ndarray) -> bool:
    """Whether (k, 3) points clearly fit the reference better once they are reflected."""
    proper, reflected = (
        np.nansum((fit_present(each, reference)(each) - reference) ** 2) for each in (points, reflect(points))
    )
    return bool(2 * reflected < proper - 1e-9 * np.nanvar(reference, axis=0).sum())


def principal_components(coordinates: np.ndarray) -> PrincipalComponents:
    """Of the covariance of (n, k, 3) coordinates. Each component's largest loading is positive."""
    centred = (coordinates - coordinates.mean(axis=0)).reshape(len(coordinates), -1)
    left, strengths, right = np.linalg.svd(centred, full_matrices=False)
    kept = strengths > 1e-9 * np.linalg.norm(coordinates[0])
    signs = np.sign(right[np.arange(len(right)), np.abs(right).argmax(axis=1)])
    loadings = (signs[:, None] * right)[kept].reshape(-1, *coordinates.shape[1:])
    return PrincipalComponents((left * strengths * signs)[:, kept], loadings, strengths[kept] ** 2 / (len(centred) - 1))


def pairwise_distances(coordinates: np.ndarray) -> np.ndarray:
    """(n, n) Procrustes distances between superimposed (n, k, 3) configurations."""
    centred = (coordinates - coordinates.mean(axis=0)).reshape(len(coordinates), -1)
    products = centred @ centred.T
    return np.sqrt(np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 0))


def choose_medoids(distances: np.ndarray, count: int) -> list[int]:
    """Greedy k-medoids (the BUILD step of PAM), so any first few are a good choice too."""
    chosen, nearest = list[int](), np.full(len(distances), np.inf)
    for _ in range(min(count, len(distances))):
        costs = np.minimum(distances, nearest).sum(axis=1)
        costs[chosen] = np.inf
        chosen.append(int(costs.argmin()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return chosen
