"""All the work on one shape that does not depend on the other. What only some searches need is done on first use."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from shapematch.geometry.icp import NearestField, nearest_field
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.surface import Surface, surface_of
from shapematch.io import as_shape
from shapematch.matching.prepare import levels
from shapematch.matching.prepare.embedding import Embedding, embed_shape
from shapematch.matching.prepare.hypotheses import with_rival_hypotheses, without_mistaken_body
from shapematch.matching.prepare.levels import COARSE, FINE, Level
from shapematch.matching.prepare.masks import Mask, resolve_mask
from shapematch.matching.prepare.sampling import SAMPLES, Sampling, sampling_of
from shapematch.matching.prepare.symmetry import is_flat, is_mirror_symmetric
from shapematch.shape import Shape
from shapematch.threads import serial_blas

SIZE_STEP = 2**0.25  # a piece's curvature is measured anew for sizes this far apart

Kept = TypeVar("Kept")


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Prepared(Shape):
    """A shape with its own share of the matching done. It goes wherever a shape goes."""

    # Points are numbered in four ways, from many to few: the file's vertices, the proxy's vertices, a level's nodes,
    # and the samples. Every conversion passes through the proxy.
    mask: np.ndarray | None  # (n,) as the caller gave it
    surface: Surface
    spread: np.ndarray  # proxy vertices in farthest-point order: each prefix is evenly spread
    sampling: Sampling
    embedding: Embedding
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    def keep(self, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        """What `compute` gives, worked out once for this shape."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def level(self, nodes: int, size: float = 1.0) -> Level:
        """The deformation graph, with curvature as it would be were the surface `size` times as large."""
        size = SIZE_STEP ** round(np.log(size) / np.log(SIZE_STEP))
        measured_on = levels.nearest_count(FINE * size**2)
        curvature = self.keep(("curvature", size), lambda: levels.measure_curvature(self._graph(measured_on), size))
        return self.keep(("level", nodes, size), lambda: levels.with_curvature(self._graph(nodes), curvature))

    def _graph(self, nodes: int) -> Level:
        return self.keep(("graph", nodes), lambda: levels.build_level(self.surface, self.links, self.spread[:nodes]))

    @property
    def links(self) -> np.ndarray:
        """(e, 2) between proxy vertices."""
        return self.keep("links", lambda: self.surface.proxy.graph().links())

    @cached_property
    def roughness(self) -> float:
        return levels.measure_roughness(self.level(FINE))

    @property
    def nearest_field(self) -> NearestField:
        """For rigid searches on it."""
        return self.keep("field", lambda: nearest_field(self.level(FINE).points, self.level(FINE).normals))

    def oriented_points(self, count: int = SAMPLES) -> tuple[np.ndarray, np.ndarray]:
        """(count, 3) points, of which every prefix is evenly spread, and the normals around them."""
        level = self.level(COARSE)
        nodes = level.node_of_proxy[self.spread[:count]]
        return level.points[nodes].astype(np.float64), level.normals[nodes].astype(np.float64)

    @cached_property
    def flat(self) -> bool:
        return is_flat(self.surface.proxy.points)

    @cached_property
    def bilateral(self) -> bool:
        """Whether it is a body of a known plan, in any pose, or anything that is its own mirror image as it lies."""
        if self.embedding.known > 0.5:
            return True
        return is_mirror_symmetric(self.nearest_field, *self.oriented_points(), self.roughness)

    def sampled(self, count: int) -> Sampling:
        """Any number of samples, up to one for each proxy vertex."""
        if count <= len(self.sampling.proxy_of_sample):
            return self.sampling.first(count)
        return sampling_of(self.surface, farthest_points(self.surface.geodesic, count, 0))


@serial_blas
def prepare(shape: object, mask: Mask | None = None) -> Prepared:
    """Do the per-shape work once, for a shape that will be matched several times.

    With a mask, as `match` takes it, only that part of the shape takes part.
    """
    shape = as_shape(shape)
    if isinstance(shape, Prepared) and mask is None:
        return shape
    chosen = None if mask is None else resolve_mask(mask, shape)
    surface = surface_of(shape, chosen)
    spread = farthest_points(surface.geodesic, FINE, 0)
    sampling = sampling_of(surface, spread[:SAMPLES])
    embedding = with_rival_hypotheses(without_mistaken_body(embed_shape(surface, sampling), surface.proxy))
    prepared = Prepared(
        **shape.attributes(), mask=chosen, surface=surface, spread=spread, sampling=sampling, embedding=embedding
    )
    for nodes in COARSE, FINE:
        prepared.level(nodes)
    return prepared
