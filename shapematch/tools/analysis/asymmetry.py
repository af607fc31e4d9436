"""Object symmetry (Mardia, Bookstein and Moreton 2000): a shape against its reflection, with the sides relabelled."""

import numpy as np
from scipy import sparse

from shapematch.geometry.measures import lengths_of
from shapematch.geometry.rigid import fit_similarity
from shapematch.matching.pipeline import match
from shapematch.matching.prepare.prepared import prepare
from shapematch.matching.result import Match
from shapematch.matching.upsample.fine import refine_match
from shapematch.shape import Shape
from shapematch.tools.landmarks.placement import diagonal, on_surface
from shapematch.tools.study.procrustes import centroid_size, reflect

_MOST_ASYMMETRY = 0.05  # over the centroid size; beyond it the two sides are in different poses, or are no pair
_SAME_PLACE = 0.04  # over the diagonal


def asymmetric_part(points: np.ndarray, counterparts: np.ndarray) -> np.ndarray:
    """(k, 3) how far the points lie from their symmetric average, given each one's counterpart on the other side."""
    reflected = reflect(counterparts)
    return (points - fit_similarity(reflected, points, scale=False)(reflected)) / 2


def find_symmetry(mean: Shape) -> Match | None:
    """The match from a bilateral shape to its reflection, which pairs left with right; None for any other shape."""
    if not (prepared := prepare(mean)).bilateral:
        return None
    result = match(prepared, Shape(reflect(mean.vertices), mean.faces[:, ::-1].copy()), mirror=False)
    if result.poor:
        return None
    result = refine_match(result)
    points, counterparts = mean.vertices[result.matched], (result.matrix @ mean.vertices)[result.matched]
    is_bilateral = np.linalg.norm(asymmetric_part(points, counterparts)) < _MOST_ASYMMETRY * centroid_size(points)
    return result if is_bilateral else None


def pair_landmarks(symmetry: Match, points: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(k,) each landmark's counterpart: itself on the midline, and -1 where it has none or is not `usable`.

    Also (k, 3) how far the surface's own symmetry puts that counterpart from where it was placed. Every specimen
    inherits this offset from the template's landmarks, so it is no asymmetry of theirs.
    """
    on_mean = on_surface(symmetry.source, points)
    images = reflect(symmetry.transfer_points(on_mean))
    gaps = lengths_of(images[:, None] - on_mean)
    gaps = np.where(usable[:, None] & usable, (gaps + gaps.T) / 2, np.inf)
    nearest, own = gaps.argmin(axis=1), np.arange(len(points))
    is_paired = (nearest[nearest] == own) & (gaps[own, nearest] < _SAME_PLACE * diagonal(symmetry.source))
    return np.where(is_paired, nearest, -1), images - on_mean[nearest]


def counterpart_weights(symmetry: Match, samples: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """Those of a collection's sampled vertices that have a counterpart, and the weights that give it from any mesh."""
    paired = samples[symmetry.matched[samples]]
    return paired, symmetry.matrix[paired]
