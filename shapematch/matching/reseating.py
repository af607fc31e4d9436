"""Turn a head or a hand that has settled the wrong way round.

Geodesics hardly see a twist about a neck, and registration cannot undo one. But such parts are nearly rigid, so a
rigid search among all their turns finds the right one.
"""

import numpy as np

from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.rigid import Similarity, fit_similarity
from shapematch.matching.appraisal import misfit
from shapematch.matching.candidates import Pair
from shapematch.matching.fit import Fit
from shapematch.matching.placing import Field, axis_guesses, best_placements

RADIUS = 0.23  # of a part, along the surface, over √area
PARTS = 3
LEAST_TILT = 0.055  # a part that fits better than this is left alone
GAIN = 0.95  # how much better than its present seat a new one must fit
LEAST_TURN = np.radians(35)
POINTS = 64


def _worst_parts(pair: Pair, fit: Fit) -> list[np.ndarray]:
    """The nodes of the few balls, apart from each other, whose normals fit worst."""
    sampling, found, areas = pair.source.sampling, misfit(fit), fit.source.areas
    balls = sampling.fields[fit.source.nodes] < RADIUS / sampling.mean_distance
    tilts = np.bincount(found.nodes, found.weights * found.tilt) @ balls / np.maximum(areas @ balls, 0.03)
    parts: list[np.ndarray] = []
    while len(parts) < PARTS and tilts.max() > LEAST_TILT:
        worst = tilts.argmax()
        parts.append(np.flatnonzero(balls[:, worst]))
        tilts[sampling.distances[worst] < 1.5 * RADIUS / sampling.mean_distance] = 0
    return [part for part in parts if len(part) >= 12]


def _better_seat(fit: Fit, part: np.ndarray, field: Field) -> Similarity | None:
    some = part[:: -(-len(part) // POINTS)]
    points, normals = fit.source.points[some].astype(np.float64), fit.source.normals[some].astype(np.float64)
    present, centre = fit_similarity(points, fit.positions[some], scale=False, mirror=fit.mirrored), points.mean(axis=0)
    radius = 0.3  # the search measures in the part's own units
    local = (points - centre) / radius
    turns = axis_guesses(False)[0][:, :, :3] @ present.rotation
    motions = np.concatenate([turns, np.broadcast_to(present(centre)[:, None], (len(turns), 3, 1))], axis=2)
    found = best_placements(
        field, local, normals, (motions, np.full(len(turns), radius * fit.scale)), len(turns), 6, False
    )
    turned = [np.trace(motion.rotation.T @ present.rotation) < 1 + 2 * np.cos(LEAST_TURN) for _, motion in found]
    staying = min((cost for (cost, _), far in zip(found, turned, strict=True) if not far), default=1.0)
    cost, motion = found[0]
    if cost > GAIN * staying:
        return None
    return Similarity(motion.rotation, fit.scale, motion(-centre / radius))


def reseated(pair: Pair, fit: Fit) -> list[np.ndarray]:
    """For each part that has a better seat, the (k,) partners of all nodes with that part moved there."""
    options = []
    for part in _worst_parts(pair, fit):
        if motion := _better_seat(fit, part, pair.target.field):
            nearby = np.flatnonzero(
                np.isin(fit.backward, part) | np.isin(np.arange(len(fit.backward)), fit.forward[part])
            )
            forward = fit.forward.copy()
            forward[part] = nearby[nearest_points(fit.target.points[nearby], motion(fit.source.points[part]))[1]]
            options.append(forward)
    return options
