"""Which nodes of a shape have a counterpart on the other. One rule serves both sides.

A node that the other shape lacks still has a closest point there, but that point's own closest point lies far from
it (the bidirectional test of Pajdla and Van Gool 1995). So does a limb that has yet to be pulled into place, so the
test counts only where there is cause: the other surface ends there, or the generator expected a gap.
"""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.topology import connected_labels
from shapematch.jit import kernel
from shapematch.matching.prepare.levels import Level
from shapematch.matching.register.correspondences import squared_distance

# A weight falls from 1 to 0 between these round trips, in node spacings; and between these multiples of the mean
# distance between corresponding rows.
ROUND_TRIPS, OUTLIERS = (1.0, 2.0), (1.9, 2.9)
OVERHANG = 0.7  # node spacings past the other surface's boundary
CAP_TOLERANCE = 1.4  # a seeming cap that fits within this multiple is a true flat face


class Side(NamedTuple):
    """One shape's nodes during a registration, in the target's frame. The arrays change in place."""

    level: Level
    rows: np.ndarray  # (k, WIDTH) position, normal, curvature and descriptor, each times its weight
    boundary: np.ndarray  # (k, 3)
    closest: np.ndarray  # (k,) the corresponding node of the other side
    overlap: np.ndarray  # (k,)
    optional: np.ndarray  # (k,) this and the next as in a Guide
    foreign: np.ndarray


@kernel
def _ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)


@kernel
def update_overlap(ours: Side, theirs: Side, scale: float, spacing: float) -> None:
    """`scale` takes our rest positions to the target's frame, where the coarser side's nodes are `spacing` apart."""
    rest, count = ours.level.points, len(ours.closest)
    distances, weighted, total = np.empty(count, np.float32), 0.0, 1e-9
    for node in range(count):
        distances[node] = np.sqrt(squared_distance(ours.rows, node, theirs.rows, ours.closest[node]))
        weighted, total = weighted + ours.overlap[node] * distances[node], total + ours.overlap[node]
    usual = max(weighted / total, 0.5 * spacing)

    kept, overhanging = np.empty((count, 1), np.float32), np.empty(count, np.bool_)
    for node in range(count):
        other = ours.closest[node]
        back, trip, beyond = theirs.closest[other], 0.0, 0.0
        for axis in range(3):
            trip += (rest[node, axis] - rest[back, axis]) ** 2
            beyond += (ours.rows[node, axis] - theirs.rows[other, axis]) * theirs.boundary[other, axis]
        cause = max(ours.optional[node], theirs.optional[other], 1 - theirs.level.interior[other])
        unreturned = cause * _ramp(scale * np.sqrt(trip) / spacing, ROUND_TRIPS)
        kept[node, 0] = 1 - max(unreturned, ours.optional[node] * _ramp(distances[node] / usual, OUTLIERS))
        on_cap = ours.foreign[node] + theirs.foreign[other] > 0 and distances[node] > CAP_TOLERANCE * usual
        overhanging[node] = on_cap or beyond > OVERHANG * spacing
    kept = smoothed(ours.level.graph, kept, 1)
    for node in range(count):
        ours.overlap[node] = 0 if overhanging[node] else _ramp(kept[node, 0], (0.3, 0.8))


def without_small_regions(level: Level, kept: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """A (k,) mask without its gaps and islands whose area, weighed by (k,) `importance`, is under 1."""
    for value in False, True:
        regions = connected_labels(level.graph.links(), kept.astype(np.int64))
        sizes = np.bincount(regions, level.areas * importance)
        largest = sizes[regions[kept]].max(initial=0)
        kept = np.where((kept == value) & (sizes[regions] < (min(largest, 1) if value else 1)), not value, kept)
    return kept
