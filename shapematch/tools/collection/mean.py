"""The template's mesh on each shape of a collection, and their mean."""

import numpy as np

from shapematch.geometry.measures import lengths_of
from shapematch.geometry.nearest import nearest_points, neighbour_links
from shapematch.geometry.rigid import fit_similarity
from shapematch.matching.result import Match
from shapematch.tools.study.procrustes import centroid_size, reflect

_NEIGHBOURS = 8
_SHRUNK, _MOST_SHRUNK = 0.85, 0.03  # a link's length in the mean over its mean length; and the share of such links


def lay_template(result: Match) -> np.ndarray:
    """(n, 3) the template's vertices on a shape.

    The map squeezes a part that the shape lacks onto the edge of the break. Here it goes on as it was fitted, shifted
    as its matched neighbours were, so that there is no step.
    """
    points, matched, own = result.points.copy(), result.matched, result.source.vertices
    if _NEIGHBOURS <= matched.sum() < len(matched):
        distances, nearest = nearest_points(own[matched], own[~matched], _NEIGHBOURS)
        weights = (distances + 1e-9 * np.ptp(own)) ** -2
        shifts = np.einsum("nk,nkd->nd", weights, (points - result.deformed)[matched][nearest])
        points[~matched] = result.deformed[~matched] + shifts / weights.sum(axis=1, keepdims=True)
    return points


class RunningMean:
    """Takes one map at a time, so memory does not grow. Each shape is reflected, turned and scaled onto a reference."""

    def __init__(self, reference: np.ndarray, samples: np.ndarray) -> None:
        self._reference, self._samples = reference, samples
        links = samples[neighbour_links(reference[samples], 4)]
        self._links = links[links[:, 0] != links[:, 1]]
        self._sum, self._lengths, self.count = np.zeros_like(reference), np.zeros(len(self._links)), 0

    def add(self, result: Match) -> None:
        points = reflect(lay_template(result), result.mirrored)
        own, onto = points[self._samples], self._reference[self._samples]
        rotation = fit_similarity(own, onto, result.matched[self._samples] + 1e-9).rotation
        scale = centroid_size(onto) / (centroid_size(own) or 1.0)
        aligned = scale * (points - own.mean(axis=0)) @ rotation.T + onto.mean(axis=0)
        self._sum += aligned
        self._lengths += self._link_lengths(aligned)
        self.count += 1

    @property
    def vertices(self) -> np.ndarray:
        return self._sum / self.count if self.count else self._reference

    @property
    def is_shrunk(self) -> bool:
        """Whether averaging has shrivelled some part, as it does limbs in different poses."""
        return bool((self._link_lengths(self._sum) < _SHRUNK * self._lengths).mean() > _MOST_SHRUNK)

    def _link_lengths(self, points: np.ndarray) -> np.ndarray:
        return lengths_of(points[self._links[:, 0]] - points[self._links[:, 1]])
