"""Starts from the canonical embedding: points with the same place on the standard body correspond.

Geodesics cannot do this between far species, where a trunk is a tail and an ear a leg, nor between pieces.
"""

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.measures import lengths_of
from shapematch.matching.initialise.starts import Start, from_descriptors, make_guides, with_overlap
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.hypotheses import LONE_SHARE, REFLECTION
from shapematch.matching.prepare.levels import COARSE, Level
from shapematch.matching.register.correspondences import nearest_rows
from shapematch.matching.register.overlap import without_small_regions

LEAST_KNOWN, LEAST_CHANCE = 0.1, 0.01  # of both being bodies, and of a pair of hypotheses
HYPOTHESIS_PAIRS, SHARP = 6, 0.33
GAIN = 0.55  # makes canonical coordinates about as steep as the profiles of a plan
FARTHEST = 0.13  # on the standard body: a point with nothing this near on the other shape has no counterpart
SMALLEST_GAP = 0.02  # of the area; less is only the network's error
MARGIN = 6  # smoothings, over which a gap's edge is left for the registration to find


def _shared(level: Level, ours: np.ndarray, foreign: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(k,) True for the nodes whose (k, 3) coordinates the other shape has too."""
    near = lengths_of(ours - theirs[nearest_rows(ours, theirs)]) < FARTHEST
    return without_small_regions(level, near & (foreign < 0.5), np.full(len(near), 1 / SMALLEST_GAP))


def _starts(pair: Pair, coordinates: tuple[np.ndarray, np.ndarray], mirrored: bool) -> list[Start]:
    levels, shapes = pair.levels(COARSE), (pair.source, pair.target)
    places = [each[level.proxy_of_node] for each, level in zip(coordinates, levels, strict=True)]
    foreign = [shape.embedding.foreign[level.proxy_of_node] for shape, level in zip(shapes, levels, strict=True)]
    bodies = [each[chance <= max(chance.min(), 0.5)] for each, chance in zip(places, foreign, strict=True)]
    shared = [_shared(levels[side], places[side], foreign[side], bodies[1 - side]) for side in (0, 1)]
    coverage = [float(level.areas @ mask) for level, mask in zip(levels, shared, strict=True)]
    descriptors, starts = (GAIN * coordinates[0], GAIN * coordinates[1]), []
    partial = pair.settings.partial is not False and 0 < min(coverage) < 0.999
    if partial:
        optional = tuple(
            np.minimum(
                8 * smoothed(level.graph, (~mask[:, None]).astype(np.float32), MARGIN)[level.node_of_proxy, 0], 1
            )
            for level, mask in zip(levels, shared, strict=True)
        )
        fit = from_descriptors(
            pair, make_guides(pair, descriptors, optional), mirrored, (coverage[1] / coverage[0]) ** 0.5
        )
        starts.append(with_overlap(fit, (shared[0][levels[0].node_of_proxy], shared[1][levels[1].node_of_proxy])))
    if not partial or min(coverage) > 0.85:
        starts.append(from_descriptors(pair, make_guides(pair, descriptors), mirrored))
    return [Start(fit) for fit in starts]


def _from_hypotheses(pair: Pair, ranks: slice) -> list[Start]:
    """From the pairs of the shapes' hypotheses that have these ranks, the likeliest first."""
    ours, theirs = pair.source.embedding, pair.target.embedding
    if ours.known * theirs.known < LEAST_KNOWN:
        return []
    chances, starts = np.outer(ours.chances, theirs.chances), []
    for rank in np.argsort(-chances, axis=None, kind="stable")[ranks]:
        first, second = np.unravel_index(rank, chances.shape)
        for mirrored in pair.hands if chances[first, second] > LEAST_CHANCE else ():
            coordinates = ours.coordinates[first] * (REFLECTION if mirrored else 1)
            starts += _starts(pair, (coordinates, theirs.coordinates[second]), mirrored)
    return starts


def _is_sharp(pair: Pair) -> bool:
    """Whether each is a good part of a body, with an expected error that is small for that. A head or a limb is not."""
    ours, theirs = pair.source.embedding, pair.target.embedding
    share = min(ours.share, theirs.share)
    return bool(share > LONE_SHARE and ours.spread.mean() + theirs.spread.mean() < SHARP * share**0.5)


def from_sharp_embedding(pair: Pair) -> list[Start]:
    return _from_hypotheses(pair, slice(_is_sharp(pair)))


def from_embedding(pair: Pair) -> list[Start]:
    """The hypotheses that `from_sharp_embedding` leaves."""
    return _from_hypotheses(pair, slice(_is_sharp(pair), HYPOTHESIS_PAIRS))
