"""A few hundred evenly spread points of a surface, with the distances that transport works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapematch.geometry.measures import mean_by, unit
from shapematch.geometry.orientation import orientation_table
from shapematch.geometry.paths import distance_table, nearest_sources
from shapematch.geometry.surface import Surface
from shapematch.transport import Space

SAMPLES = 256


@dataclass(frozen=True, eq=False)
class Sampling:
    """The first k farthest-point samples of a surface, each standing for the proxy vertices nearest to it."""

    proxy_of_sample: np.ndarray  # (k,) the proxy vertex at each sample
    vertex_of_sample: np.ndarray  # (k,) the file's vertex there
    sample_of_proxy: np.ndarray  # (proxy,) each proxy vertex's nearest sample
    weights: np.ndarray  # (k,) the cells' areas, summing to 1
    fields: np.ndarray  # (proxy, k) float32 geodesic distances to the samples, in units of `mean_distance`
    orientation: np.ndarray  # (k, k), see orientation_table
    mean_distance: float  # between two points of the unit-area surface

    @cached_property
    def distances(self) -> np.ndarray:
        """(k, k) between the samples."""
        between = self.fields[self.proxy_of_sample]
        return (between + between.T) / 2

    def space(self) -> Space:
        """Its distances have a mean of 1, so a shape's size does not matter."""
        return Space(distances=self.distances, weights=self.weights)

    def parents(self, count: int) -> np.ndarray:
        """(k,) each sample's nearest among the first `count`."""
        parents = self.fields[self.proxy_of_sample, :count].argmin(axis=1)
        parents[:count] = np.arange(len(parents[:count]))
        return parents

    def first(self, count: int) -> "Sampling":
        """A coarser sampling, whose cells are unions of these."""
        count, parents = min(count, len(self.proxy_of_sample)), self.parents(count)
        return Sampling(
            self.proxy_of_sample[:count],
            self.vertex_of_sample[:count],
            parents[self.sample_of_proxy],
            np.bincount(parents, self.weights),
            self.fields[:, :count],
            mean_by(parents, self.orientation[:, :count], self.weights, count),
            self.mean_distance,
        )


def sampling_of(surface: Surface, samples: np.ndarray) -> Sampling:
    proxy, fields = surface.proxy, distance_table(surface.geodesic, samples, rough=True)
    cells, areas = nearest_sources(surface.geodesic, samples)[1], np.maximum(proxy.areas, 1e-12)
    weights = np.bincount(cells, areas) / areas.sum()
    orientation = orientation_table(proxy.graph(), proxy.points, unit(proxy.facing), areas, cells, fields)
    mean_distance = float(weights @ fields[samples] @ weights)
    fields *= np.float32(1 / mean_distance)
    return Sampling(samples, proxy.origin[samples], cells, weights, fields, orientation, mean_distance)
