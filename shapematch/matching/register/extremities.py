"""Turn a hand or foot that has settled the wrong way round, and twist its limb to suit.

Geodesics hardly see a twist about a wrist, and registration cannot undo one. But cut off and fitted by itself from a
few turns, a hand fits much better with its thumb on the thumb. A rigid search would not do: a palm differs from the
back of a hand only once the fingers are fitted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from shapematch.geometry.measures import unit
from shapematch.geometry.rigid import fit_similarity
from shapematch.geometry.rotations import rotations_about
from shapematch.matching.prepare.levels import FINE, Level
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.register.correspondences import both_nearest
from shapematch.matching.register.misfit import measure_misfit
from shapematch.matching.register.nonrigid_icp import run_stage
from shapematch.matching.register.registration import Registration
from shapematch.matching.settings import Stage

# Lengths are along the surface, over √area.
TIP_REACH, END_LENGTHS, TWISTED_LENGTH = 0.15, np.arange(0.1, 0.27, 0.02), 0.3
REMOTE = 1.05  # a tip's mean distance from all points, over that between any two
MOST_ENDS, LARGEST_END, FEWEST_NODES = 6, 0.05, 20
TURNS = np.radians([0, 90, 180, 270])
SEATING = Stage(
    10, 1e-3, 1e-4, normal=0.04, curvature=0.03, descriptor=0.0, point_to_point=0.05, iterations=6, momentum=0.6
)
CLEARLY_BETTER = 0.6  # in the sum of the logs of normal deviation, curvature and strain
LEAST_TURN, EITHER_WAY = np.radians(35), np.radians(100)
HOPEFUL = 1.5  # a turn whose normals start out this much worse than the present seat's is not fitted


@dataclass(frozen=True)
class Extremity:
    """A limb beyond its narrowest place."""

    from_tip: np.ndarray  # (proxy,) distances
    length: float


def find_extremities(shape: Prepared, size: float = 1.0) -> Iterator[Extremity]:
    """Of a whole shape, or of a piece `size` times as long as its whole."""
    sampling, level = shape.sampling, shape.level(FINE)
    remoteness = sampling.distances @ sampling.weights
    around = np.where(sampling.distances < TIP_REACH / size / sampling.mean_distance, remoteness, 0).max(axis=1)
    for tip in np.flatnonzero((remoteness == around) & (remoteness > REMOTE))[:MOST_ENDS]:
        from_tip = sampling.fields[:, tip] * np.float32(sampling.mean_distance)
        beyond = END_LENGTHS[:, None] - size * from_tip[level.proxy_of_node]
        girths, areas = np.maximum(0.025 - np.abs(beyond), 0) @ level.areas, (beyond > 0) @ level.areas
        narrowest = np.argmin(girths / np.sqrt(areas + 1e-9))
        if areas[narrowest] * size**2 < LARGEST_END:
            yield Extremity(from_tip, END_LENGTHS[narrowest] / size)


def _images(fit: Registration, nodes: np.ndarray) -> np.ndarray:
    """The mask of the target's nodes that a mask of the source's covers."""
    covered = nodes[fit.backward] & (fit.overlap[1] > 0.5)
    covered[fit.forward[nodes]] = True
    return covered


def _nearest(
    positions: np.ndarray, normals: np.ndarray, target: Level, among: np.ndarray | slice = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    ours, theirs = np.c_[positions, 0.04 * normals], np.c_[target.points[among], 0.04 * target.normals[among]]
    return both_nearest(ours, theirs)


def fit_cost(fit: Registration) -> float:
    """For comparing fits of the same parts."""
    found, areas = measure_misfit(fit), fit.source.areas * fit.overlap[0] + 1e-12
    terms = found.weights @ found.normal, found.weights @ found.curvature, (areas @ fit.strain / areas.sum()) ** 2
    return float(np.log(np.add(terms, 1e-4)).sum())


def reseat(fine: Registration, end: Extremity) -> tuple[Registration, float] | None:
    """The end alone, fitted clearly better than where a fit on the finest level has it; and the angle it turned by."""
    from_tip = end.from_tip[fine.source.proxy_of_node]
    kept = from_tip < end.length + 0.02
    if kept.sum() < FEWEST_NODES or fine.overlap[0][kept].mean() < 0.7:
        return None
    ours, theirs = fine.source.part(kept), fine.target.part(_images(fine, kept))
    centre, their_centre = (level.areas @ level.points / level.areas.sum() for level in (ours, theirs))
    scale = float(np.sqrt(theirs.areas.sum() / ours.areas.sum()))
    axis = unit((end.length / 2 - from_tip[kept]) @ (ours.points - centre)[None])[0]

    def seat_of(positions: np.ndarray) -> np.ndarray:
        return fit_similarity(ours.points, positions, ours.areas, mirror=fine.mirrored).rotation

    overlap = np.ones(len(ours.points), np.float32), np.ones(len(theirs.points), np.float32)
    plain = [guide._replace(optional=0 * guide.optional, foreign=0 * guide.foreign) for guide in fine.guides]
    guides = plain[0], plain[1]
    present, starts, deviations = seat_of(fine.positions[kept]), [], []
    for turn in (present @ rotations_about(axis, TURNS)).astype(np.float32):
        positions, normals = (ours.points - centre) @ (scale * turn.T) + their_centre, ours.normals @ turn.T
        forward, backward = _nearest(positions, normals, theirs)
        turns = np.tile(turn, (len(positions), 1, 1))
        starts.append(Registration(ours, theirs, positions, turns, scale, forward, backward, overlap, guides))
        deviations.append(1 - np.vdot(normals, theirs.normals[forward]) / len(normals))
    hopeful = [
        start for start, deviation in zip(starts, deviations, strict=True) if deviation <= HOPEFUL * deviations[0]
    ]
    if len(hopeful) < 2:
        return None
    fits = [run_stage(start, SEATING) for start in hopeful]
    best = fits[np.argmin([fit_cost(fits[0]) - CLEARLY_BETTER, *map(fit_cost, fits[1:])])]
    turn = present.T @ seat_of(best.positions)
    angle = float(np.arctan2(axis @ (turn - turn.T)[[2, 0, 1], [1, 2, 0]], np.trace(turn) - axis @ turn @ axis))
    return (best, -angle if fine.mirrored else angle) if abs(angle) > LEAST_TURN else None


def _twisted(fit: Registration, end: Extremity, seat: Registration, angle: float) -> Registration:
    from_tip = end.from_tip[fit.source.proxy_of_node]
    limb = from_tip < end.length + TWISTED_LENGTH
    nodes, along = np.flatnonzero(limb), from_tip[limb]

    def ring_centres(distances: np.ndarray) -> np.ndarray:
        weights = np.exp(-(((distances[:, None] - along) / 0.04) ** 2)) * fit.source.areas[limb] + 1e-20
        return weights @ fit.positions[limb] / weights.sum(axis=1, keepdims=True)

    centres, axes = ring_centres(along), unit(ring_centres(along - 0.03) - ring_centres(along + 0.03))
    turns = rotations_about(axes, angle * np.minimum(1 - (along - end.length) / TWISTED_LENGTH, 1))
    positions, rotations = fit.positions.copy(), fit.rotations.copy()
    positions[limb] = centres + np.einsum("nab,nb->na", turns, positions[limb] - centres)
    rotations[limb] = turns @ rotations[limb]
    cells = seat.source.node_of_proxy[fit.source.proxy_of_node]
    seated = cells >= 0
    positions[seated], rotations[seated] = (
        seat.move(cells[seated], fit.source.points[seated]),
        seat.rotations[cells[seated]],
    )

    fit, others = replace(fit, positions=positions, rotations=rotations), np.flatnonzero(_images(fit, limb))
    there, back = _nearest(positions[limb], fit.rotate(fit.source.normals)[limb], fit.target, others)
    forward, backward = fit.forward.copy(), fit.backward.copy()
    forward[limb], backward[others] = others[there], nodes[back]
    return replace(fit, forward=forward, backward=backward)


def twist_limb(fit: Registration, end: Extremity, seat: Registration, angle: float) -> list[Registration]:
    """The fit with the end in its new seat and the limb twisted to it: either way, for about half a turn."""
    angles = [angle, angle - np.sign(angle) * 2 * np.pi] if abs(angle) > EITHER_WAY else [angle]
    return [_twisted(fit, end, seat, each) for each in angles]
