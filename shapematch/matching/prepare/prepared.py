"""All the work on one shape that does not depend on the other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.surface import Surface, surface_of
from shapematch.io import as_shape
from shapematch.io.given import numbers
from shapematch.matching.placing import Field, field_of
from shapematch.matching.prepare.embedding import homes_of
from shapematch.matching.prepare.levels import LEVEL_NODES, Level, levels_of, roughness_of
from shapematch.matching.prepare.sampling import FEW_SAMPLES, SAMPLES, Sampling, sampling_of
from shapematch.shape import Shape
from shapematch.threads import serial_blas
from shapematch.transport.multistart import Structure, leading_basis

RANK, PROFILES = 24, 32  # of the GW tables, and of the distance profiles
# Finding the right limbs takes far distances and a firm sense of left and right; placing them takes near distances.
FEW_KERNEL = {"height": 2.5, "slope": 0.5, "orientation_weight": 1.7}
KERNEL = {"reach": 0.3, "orientation_weight": 1.2}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Prepared(Shape):
    """A shape with its own share of the matching done. It goes wherever a shape goes."""

    surface: Surface
    sampling: Sampling
    structures: tuple[Structure, Structure]  # of the first FEW_SAMPLES samples, and of all
    profiles: np.ndarray  # (proxy, PROFILES) principal components of each proxy vertex's nearness to the samples
    levels: tuple[Level, ...]  # coarse to fine
    roughness: float  # the usual 1 − cos between neighbouring normals on the finest level

    @cached_property
    def field(self) -> Field:
        """For rigid searches on it."""
        return field_of(self.levels[-1])

    @cached_property
    def homes(self) -> np.ndarray | None:
        """(proxy, 3) places on the standard animal; None unless it seems to be a four-legged one."""
        return homes_of(self.surface.proxy, self.sampling)

    def oriented_samples(self) -> tuple[np.ndarray, np.ndarray]:
        """(SAMPLES, 3) points, of which every prefix is evenly spread, and the normals around them."""
        level = self.levels[1]
        nodes = level.cells[self.sampling.on_proxy]
        return level.points[nodes].astype(np.float64), level.normals[nodes].astype(np.float64)

    def central_samples(self) -> np.ndarray:
        """The first 32 samples, those in the middle of the surface and away from its boundary first."""
        level, sampling = self.levels[1], self.sampling
        to_boundary = nearest_sources(level.graph, np.flatnonzero(level.boundary.any(axis=1)))[0][
            level.cells[sampling.on_proxy[:32]]
        ]
        return np.argsort((sampling.distances @ sampling.weights)[:32] - 3 * np.minimum(to_boundary, 0.1))

    def sampled(self, count: int) -> Sampling:
        """Any number of samples, up to one for each proxy vertex."""
        if count <= len(self.sampling.on_proxy):
            return self.sampling.first(count)
        return sampling_of(self.surface, farthest_points(self.surface.geodesic, count, 0))


def _profiles(sampling: Sampling) -> np.ndarray:
    roots = np.sqrt(sampling.weights).astype(np.float32)
    at_samples = np.exp(-sampling.fields[sampling.on_proxy])
    mean = roots**2 @ at_samples
    reading = 2 * roots[:, None] * leading_basis(roots[:, None] * (at_samples - mean) * roots, PROFILES)
    blocks = np.array_split(sampling.fields, 24)  # each stays in cache
    return np.concatenate([np.exp(-block) @ reading for block in blocks]) - mean @ reading


@serial_blas
def prepare(shape: object, mask: np.ndarray | None = None) -> Prepared:
    """Do the per-shape work once, for a shape that will be matched several times.

    With an (n,) boolean mask, only its True vertices take part.
    """
    shape = as_shape(shape)
    if isinstance(shape, Prepared) and mask is None:
        return shape
    surface = surface_of(shape, None if mask is None else checked_mask(mask, shape))
    samples = farthest_points(surface.geodesic, LEVEL_NODES[-1], 0)
    sampling = sampling_of(surface, samples[:SAMPLES])
    levels = levels_of(surface, samples)
    return Prepared(
        **shape.attributes(),
        surface=surface,
        sampling=sampling,
        structures=(
            sampling.first(FEW_SAMPLES).structure(RANK, **FEW_KERNEL),
            sampling.structure(RANK, **KERNEL),
        ),
        profiles=_profiles(sampling),
        levels=levels,
        roughness=roughness_of(levels[-1]),
    )


def checked_mask(mask: object, shape: Shape) -> np.ndarray:
    mask = numbers(mask, "mask")
    if mask.shape != (len(shape.vertices),) or not np.isin(mask, (0, 1)).all():
        raise InputError(f"{shape.name}: its mask must be True or False for each of its {len(shape.vertices)} vertices")
    if mask.sum() < 3:
        raise InputError(f"{shape.name}: its mask leaves no surface; mark the vertices that take part as True")
    return mask.astype(bool)
