"""All the work on one shape that does not depend on the other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.measures import mean_by, unit
from shapematch.geometry.orientation import orientation_table
from shapematch.geometry.paths import distance_table, nearest_sources
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.surface import Surface, surface_of
from shapematch.io import as_shape
from shapematch.matching.levels import LEVEL_NODES, Level, levels_of, roughness_of
from shapematch.matching.placing import Field, field_of
from shapematch.shape import Shape
from shapematch.threads import serial_blas
from shapematch.transport import Space
from shapematch.transport.multistart import Structure, leading_basis, structure_of

FEW_SAMPLES, SAMPLES = 64, 256  # for trying many starts, and for the plans that survive
RANK, PROFILES = 24, 32  # of the GW tables, and of the distance profiles
# Finding the right limbs takes far distances and a firm sense of left and right; placing them takes near distances.
FEW_KERNEL = {"height": 2.5, "slope": 0.5, "orientation_weight": 1.7}
KERNEL = {"reach": 0.3, "orientation_weight": 1.2}


@dataclass(frozen=True, eq=False)
class Sampling:
    """The first k farthest-point samples of a surface, each standing for the patches nearest to it."""

    patches: np.ndarray  # (k,) the patch at each sample
    vertices: np.ndarray  # (k,) the file's vertex there
    cells: np.ndarray  # (patches,) each patch's nearest sample
    weights: np.ndarray  # (k,) the cells' areas, summing to 1
    fields: np.ndarray  # (patches, k) float32 geodesic distances to the samples, in units of `mean_distance`
    orientation: np.ndarray  # (k, k), see orientation_table
    mean_distance: float  # between two points of the unit-area surface

    @cached_property
    def distances(self) -> np.ndarray:
        """(k, k) between the samples."""
        between = self.fields[self.patches]
        return (between + between.T) / 2

    def space(self) -> Space:
        """Its distances have a mean of 1, so a shape's size does not matter."""
        return Space(distances=self.distances, weights=self.weights)

    def parents(self, count: int) -> np.ndarray:
        """(k,) each sample's nearest among the first `count`."""
        parents = self.fields[self.patches, :count].argmin(axis=1)
        parents[:count] = np.arange(len(parents[:count]))
        return parents

    def first(self, count: int) -> "Sampling":
        """A coarser sampling, whose cells are unions of these."""
        count, parents = min(count, len(self.patches)), self.parents(count)
        return Sampling(
            self.patches[:count],
            self.vertices[:count],
            parents[self.cells],
            np.bincount(parents, self.weights),
            self.fields[:, :count],
            mean_by(parents, self.orientation[:, :count], self.weights, count),
            self.mean_distance,
        )

    def structure(self, rank: int, **options: float) -> Structure:
        return structure_of(self.distances, self.weights, self.orientation, rank, **options)


def sampling_of(surface: Surface, samples: np.ndarray) -> Sampling:
    patches, fields = surface.patches, distance_table(surface.geodesic, samples)
    cells, areas = nearest_sources(surface.geodesic, samples)[1], np.maximum(patches.areas, 1e-12)
    weights = np.bincount(cells, areas) / areas.sum()
    orientation = orientation_table(patches.graph(), patches.points, unit(patches.facing), areas, cells, fields)
    mean_distance = float(weights @ fields[samples] @ weights)
    fields *= np.float32(1 / mean_distance)
    return Sampling(samples, patches.origin[samples], cells, weights, fields, orientation, mean_distance)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Prepared(Shape):
    """A shape with its own share of the matching done. It goes wherever a shape goes."""

    surface: Surface
    sampling: Sampling
    structures: tuple[Structure, Structure]  # of the first FEW_SAMPLES samples, and of all
    profiles: np.ndarray  # (patches, PROFILES) principal components of each patch's nearness to the samples
    levels: tuple[Level, ...]  # coarse to fine
    field: Field  # of the finest level, for rigid searches
    roughness: float  # the usual 1 − cos between neighbouring normals on the finest level

    def oriented_samples(self) -> tuple[np.ndarray, np.ndarray]:
        """(SAMPLES, 3) points, of which every prefix is evenly spread, and the normals around them."""
        level = self.levels[1]
        nodes = level.cells[self.sampling.patches]
        return level.points[nodes].astype(np.float64), level.normals[nodes].astype(np.float64)

    def central_samples(self) -> np.ndarray:
        """The first 32 samples, those in the middle of the surface and away from its rim first."""
        level, sampling = self.levels[1], self.sampling
        to_rim = nearest_sources(level.graph, np.flatnonzero(level.rim.any(axis=1)))[0][
            level.cells[sampling.patches[:32]]
        ]
        return np.argsort((sampling.distances @ sampling.weights)[:32] - 3 * np.minimum(to_rim, 0.1))

    def sampled(self, count: int) -> Sampling:
        """Any number of samples, up to one for each patch."""
        if count <= len(self.sampling.patches):
            return self.sampling.first(count)
        return sampling_of(self.surface, farthest_points(self.surface.geodesic, count, 0))


def _profiles(sampling: Sampling) -> np.ndarray:
    roots = np.sqrt(sampling.weights).astype(np.float32)
    nearness = np.negative(sampling.fields)
    np.exp(nearness, out=nearness)
    at_samples = nearness[sampling.patches]
    mean = roots**2 @ at_samples
    reading = 2 * roots[:, None] * leading_basis(roots[:, None] * (at_samples - mean) * roots, PROFILES)
    return nearness @ reading - mean @ reading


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
        field=field_of(levels[-1]),
        roughness=roughness_of(levels[-1]),
    )


def checked_mask(mask: object, shape: Shape) -> np.ndarray:
    mask = np.asarray(mask)
    if mask.shape != (len(shape.vertices),) or not np.isin(mask, (0, 1)).all():
        raise InputError(f"{shape.name}: its mask must be True or False for each of its {len(shape.vertices)} vertices")
    if mask.sum() < 3:
        raise InputError(f"{shape.name}: its mask leaves no surface; mark the vertices that take part as True")
    return mask.astype(bool)
