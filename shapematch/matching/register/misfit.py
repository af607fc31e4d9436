"""What a registration leaves unfitted, correspondence by correspondence."""

from dataclasses import dataclass

import numpy as np

from shapematch.geometry.measures import dots
from shapematch.matching.register.registration import Registration


@dataclass(frozen=True)
class Misfit:
    """The source's nodes with their closest points, then the target's with theirs."""

    nodes: np.ndarray  # the source's node in each pair
    weights: np.ndarray  # its share of the overlap's area
    normal: np.ndarray  # 1 − cos of the angle between its normals
    curvature: np.ndarray  # the squared difference in curvature
    gap: np.ndarray  # its length, in node spacings
    round_trip: np.ndarray  # how far from its start a trip there and back ends, in node spacings


def measure_misfit(fit: Registration) -> Misfit:
    source, target = fit.source, fit.target
    nodes, others = np.r_[np.arange(len(fit.forward)), fit.backward], np.r_[fit.forward, np.arange(len(fit.backward))]
    weights = np.r_[source.areas * fit.overlap[0] * fit.scale**2, target.areas * fit.overlap[1]] + 1e-12
    spacing = np.sqrt(max(source.areas.mean() * fit.scale**2, target.areas.mean()))
    offsets = fit.positions.take(nodes, axis=0) - target.points.take(others, axis=0)
    curvature = source.curvature.take(nodes, axis=0) - target.curvature.take(others, axis=0)
    facing = dots(fit.rotate(source.normals).take(nodes, axis=0), target.normals.take(others, axis=0))
    trips = np.concatenate(
        [
            fit.scale * (source.points - source.points.take(fit.backward[fit.forward], axis=0)),
            target.points - target.points.take(fit.forward[fit.backward], axis=0),
        ]
    )
    gap, round_trip = (np.sqrt(dots(each, each)) / spacing for each in (offsets, trips))
    return Misfit(
        nodes, weights / weights.sum(), np.maximum(1 - facing, 0), dots(curvature, curvature), gap, round_trip
    )
