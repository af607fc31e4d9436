"""Candidates in which the source is a piece of the target, of unknown size; and such a fit seen from the whole."""

from dataclasses import replace

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import distance_table, nearest_sources
from shapematch.geometry.rigid import Similarity
from shapematch.matching.appraisal import Misfit, misfit
from shapematch.matching.candidates import TRIAL_LEVEL, Candidate, Pair, from_placement, with_losses
from shapematch.matching.fit import Fit, fit_from_partners
from shapematch.matching.partners import PROFILE_WIDTH, both_nearest
from shapematch.matching.placing import TOLERANCE, best_placements, contact_guesses, distinct_placements
from shapematch.threads import thread_map

SCALES = np.geomspace(0.26, 0.92, 8)  # √ of the piece's share of the whole's area
WHOLE = 0.96  # at this scale it is no piece
SHARES = 1.0, 0.35
POLISHED = 150  # guesses at each scale
PROFILE_GAIN = 0.375  # makes these profiles about as steep as those of a plan


def _at_first_pin(pair: Pair) -> tuple[np.ndarray, np.ndarray]:
    """The source's (1, 3) point and normal there."""
    assert pair.hints.pins
    pins, level = pair.hints.pins[0], pair.source.levels[TRIAL_LEVEL]
    return pins.placed[:1], level.normals[level.cells[pins.on_proxy[:1]]].astype(np.float64)


def _placements(
    pair: Pair, hands: tuple[bool, ...], share: float, scales: np.ndarray, keep: int
) -> list[tuple[float, Similarity]]:
    """Rigid placements of that share of the piece which lies around its middle."""
    field, (points, normals) = pair.target.field, pair.source.oriented_samples()
    central = pair.source.central_samples()
    from_middle = pair.source.sampling.distances[central[0]]
    judged = from_middle <= np.quantile(from_middle, share)

    def at_scale(job: tuple[float, bool]) -> list[tuple[float, Similarity]]:
        scale, hand = job
        # A small piece needs closer guesses, and has fewer distinct points to touch with.
        level, touching = (pair.target.levels[1], central[:2]) if scale < 0.5 else (pair.target.levels[0], central[:4])
        theirs = level.points.astype(np.float64), level.normals.astype(np.float64)
        ours = points[touching], normals[touching]
        if pair.hints.pins:
            ours, theirs = _at_first_pin(pair), _at_first_pin(pair.swapped())
        guesses = contact_guesses(ours, theirs, scale, hand)
        return best_placements(field, points[judged], normals[judged], guesses, POLISHED, keep, True)

    found = thread_map(at_scale, [(scale, hand) for scale in scales for hand in hands])
    return distinct_placements([each for some in found for each in some if each[1].scale < WHOLE], points, keep)


def _bent(pair: Pair, motion: Similarity) -> Fit:
    """Distances to the samples that the motion places well say where the rest go, however its limbs are posed."""
    rigid, sampling = from_placement(pair, motion).fit, pair.source.sampling
    ours, theirs, found = rigid.source, rigid.target, misfit(rigid)
    quality = (np.maximum(1 - found.tilt, 0) ** 3 / (1 + (found.gap / (1.5 * TOLERANCE)) ** 2))[: len(ours.nodes), None]
    quality = smoothed(ours.graph, quality, 4)[ours.cells[sampling.on_proxy], 0]
    anchors = np.resize(np.flatnonzero(quality >= np.median(quality)), PROFILE_WIDTH)
    placed = motion(pair.source.surface.proxy.points[sampling.on_proxy[anchors]])
    their_fields = distance_table(
        pair.target.surface.geodesic, nearest_points(pair.target.surface.proxy.points, placed)[1]
    )
    our_fields = sampling.fields[:, anchors] * np.float32(sampling.mean_distance * motion.scale)
    profiles = pair.with_features((PROFILE_GAIN * our_fields, PROFILE_GAIN * their_fields))
    partners = both_nearest(
        np.c_[profiles[0][ours.nodes], 0.4 * rigid.positions, 0.04 * rigid.turned(ours.normals)],
        np.c_[profiles[1][theirs.nodes], 0.4 * theirs.points, 0.04 * theirs.normals],
    )
    return replace(fit_from_partners(ours, theirs, *partners, profiles, rigid.mirrored, motion.scale), partial=True)


def partial_candidates(pair: Pair, hands: tuple[bool, ...], keep: int, large: bool) -> list[Candidate]:
    """`keep` that place the whole piece rigidly, and as many that place only its middle, as a posed limb misleads.

    A piece known to be `large` gets a much shorter search.
    """
    shares, scales, keep = (SHARES[:1], SCALES[-2:], 2) if large else (SHARES, SCALES, keep)
    candidates = []
    for share in shares:
        found = _placements(pair, hands, share, scales, keep)
        bent = thread_map(lambda each: Candidate(_bent(pair, each[1])), found)
        candidates += with_losses(bent, [cost for cost, _ in found])
    return candidates


def reversed_fit(fit: Fit, found: Misfit) -> tuple[Fit, np.ndarray]:
    """The whole fitted to the piece, and (k,) which of its nodes the piece covers. The rest follow those rigidly."""
    piece, whole = fit.source, fit.target
    covered = whole.beside(fit.forward) & ~found.overhanging[len(piece.nodes) :]
    covered[fit.forward[0]] = True
    inside = np.flatnonzero(covered)
    back = replace(fit, backward=fit.backward[inside[nearest_sources(whole.graph, inside)[1]]]).reversed()
    # Beyond the boundary each node has its nearest covered one's motion; blending those keeps the surface from tearing.
    turns = back.rotations * np.float32(back.scale)
    motions = np.c_[turns.reshape(-1, 9), back.positions - np.einsum("nab,nb->na", turns, whole.points)]
    for _ in range(10):
        motions = np.where(covered[:, None], motions, smoothed(whole.graph, motions, 4))
    positions = np.einsum("nab,nb->na", motions[:, :9].reshape(-1, 3, 3), whole.points) + motions[:, 9:]
    return replace(back, positions=positions), covered
