"""Which candidates to raise for a pair, and their order after a short trial."""

from dataclasses import replace

import numpy as np
import torch

from shapematch.geometry.measures import lengths_of
from shapematch.matching.candidates import (
    Candidate,
    Pair,
    atlas_candidates,
    geodesic_candidates,
    rigid_candidates,
    solid_candidates,
)
from shapematch.matching.partial import WHOLE, partial_candidates
from shapematch.matching.refinement import examined, tried
from shapematch.threads import at_once, thread_map

GEODESIC, PINNED, RIGID, PARTIAL, SOLID = 3, 2, 1, 6, 6  # how many of each kind get a trial
MORE_GEODESIC, MORE_RIGID = 10, 3  # and in a second search, where the first leaves doubt
# Candidates that score this close to the best are examined in full, up to so many.
CLOSE, FINALISTS = 0.35, 3
CLOSE_IN_DOUBT, FINALISTS_IN_DOUBT = 0.9, 6
STRAINED, STRAINED_WITH_RIVAL = 0.4, 0.15  # a best fit with more strain than this leaves doubt
WIDE_OPEN, AT_EASE = 0.75, 0.3  # with less boundary than this, and less strain as a whole, little can be missing
FINE_BONUS = 1.5  # about what a score gains on the finest level, where a piece is tried from the start
DISTINCT_SHARE, DISTINCT_DISTANCE = 0.02, 0.12  # two fits differ when this share of the source lands this far apart


def _alike(one: Candidate, other: Candidate) -> bool:
    if one.backwards != other.backwards:
        return False
    ours, theirs = (each.fit.positions[each.fit.source.cells[::8]] for each in (one, other))
    return bool((lengths_of(ours - theirs) > DISTINCT_DISTANCE).mean() < DISTINCT_SHARE)


def _in_order(candidates: list[Candidate]) -> list[Candidate]:
    """Best first, without those that repeat a better one."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: each.score):
        if not any(_alike(candidate, better) for better in kept):
            kept.append(candidate)
    return kept


def _trials(pair: Pair, candidates: list[Candidate]) -> list[Candidate]:
    return _in_order(thread_map(lambda each: tried(pair, each), candidates))


def _final(pair: Pair, candidates: list[Candidate], margin: float = CLOSE, most: int = FINALISTS) -> list[Candidate]:
    """With those that are close to the best put in order by a full fit."""
    best = candidates[0]
    close = [
        each
        for each in candidates
        if each.score < best.score + margin + FINE_BONUS * (best.fit.partial and not each.fit.partial)
    ][:most]
    if len(close) < 2:
        return candidates
    rest = [each for each in candidates if each not in close]
    return _in_order(thread_map(lambda each: examined(pair, each), close)) + rest


def ranked(pair: Pair, candidates: list[Candidate]) -> list[Candidate]:
    return _final(pair, _trials(pair, candidates))


def _pieces(pair: Pair, hands: tuple[bool, ...], as_wholes: Candidate) -> list[Candidate]:
    if not (side := pair.piece_side()):
        return []
    backwards = side == "target"
    inward = pair.swapped() if backwards else pair
    large = inward.source.surface.openness < WIDE_OPEN and bool(np.median(as_wholes.fit.strain) < AT_EASE)
    found = [replace(each, backwards=backwards) for each in partial_candidates(inward, hands, PARTIAL, large)]
    return [each for each in _trials(pair, found) if each.fit.scale < WHOLE]


def _in_doubt(candidates: list[Candidate]) -> bool:
    best, *others = candidates
    rivalled = any(other.score < best.score + CLOSE_IN_DOUBT for other in others)
    return bool(np.median(best.fit.strain) > (STRAINED_WITH_RIVAL if rivalled else STRAINED))


def search(pair: Pair, hands: tuple[bool, ...], device: torch.device) -> list[Candidate]:
    """The default method's candidates, best first. `hands` says whether each search is for a mirror image."""
    if pair.solid:
        return ranked(pair, solid_candidates(pair, any(hands), SOLID))
    plans = PINNED if pair.hints.pins else GEODESIC  # a pin rules out most wrong answers
    geodesic = geodesic_candidates(pair, hands, plans, device)
    by_atlas, rigid = at_once(lambda: atlas_candidates(pair, hands), lambda: rigid_candidates(pair, hands, RIGID))
    candidates = _trials(pair, geodesic + rigid + by_atlas)
    candidates = _in_order(candidates + _pieces(pair, hands, candidates[0]))
    if pair.hints.pins or not _in_doubt(candidates):
        return _final(pair, candidates)
    if not candidates[0].learned:
        more = geodesic_candidates(pair, hands, MORE_GEODESIC, device) + rigid_candidates(pair, hands, MORE_RIGID)
        candidates = _in_order(candidates + _trials(pair, more))
    return _final(pair, candidates, CLOSE_IN_DOUBT, FINALISTS_IN_DOUBT)
