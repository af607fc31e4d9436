"""Which candidates to raise for a pair, and their order after a short trial."""

from dataclasses import replace

import numpy as np
import torch

from shapematch.matching.candidates import Candidate, Pair, geodesic_candidates, rigid_candidates
from shapematch.matching.partial import partial_candidates
from shapematch.matching.refinement import tried
from shapematch.threads import thread_map

GEODESIC, RIGID, PARTIAL = 5, 1, 8  # how many of each kind get a trial
OPEN = 0.15  # a surface with more rim than this, over √area, may be a piece of something
DISTINCT = 0.08  # mean distance between two fits that count as different answers, over √area


def ranked(pair: Pair, candidates: list[Candidate]) -> list[Candidate]:
    return sorted(thread_map(lambda candidate: tried(pair, candidate), candidates), key=lambda each: each.score)


def search(pair: Pair, hands: tuple[bool, ...], device: torch.device) -> list[Candidate]:
    """The default method's candidates, best first. `hands` says whether each search is for a mirror image."""
    candidates = geodesic_candidates(pair, hands, GEODESIC, device) + rigid_candidates(pair, hands, RIGID)
    ours, theirs = pair.source.surface.openness, pair.target.surface.openness
    if ours > max(OPEN, 1.5 * theirs):
        candidates += partial_candidates(pair, hands, PARTIAL)
    if theirs > max(OPEN, 1.5 * ours):
        candidates += [replace(each, backwards=True) for each in partial_candidates(pair.swapped(), hands, PARTIAL)]
    return ranked(pair, candidates)


def _alike(one: Candidate, other: Candidate) -> bool:
    if one.backwards != other.backwards:
        return False
    return bool(one.fit.source.areas @ np.linalg.norm(one.fit.positions - other.fit.positions, axis=1) < DISTINCT)


def distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Without those that repeat a better one."""
    kept: list[Candidate] = []
    for candidate in candidates:
        if not any(_alike(candidate, better) for better in kept):
            kept.append(candidate)
    return kept
