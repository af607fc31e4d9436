"""Candidates from what the caller gave as `init`, in place of a search."""

from dataclasses import replace

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.rigid import Similarity
from shapematch.io.given import checked_map
from shapematch.matching.candidates import TRIAL_LEVEL, Candidate, Pair, from_partners, from_placement
from shapematch.matching.partial import WHOLE
from shapematch.matching.result import Match


def _as_they_lie(pair: Pair, piece: bool) -> Candidate:
    ours, theirs = pair.source.surface.frame.inverse(), pair.target.surface.frame
    motion = Similarity(theirs.rotation @ ours.rotation, theirs.scale * ours.scale, theirs(ours.shift))
    return Candidate(replace(from_placement(pair, motion).fit, partial=piece and motion.scale < WHOLE))


def _from_map(pair: Pair, vertex_map: np.ndarray, mirrored: bool, piece: bool) -> Candidate:
    ours, theirs = pair.source.levels[TRIAL_LEVEL], pair.target.levels[TRIAL_LEVEL]
    forward = theirs.cells[pair.target.surface.proxy_of[vertex_map[pair.source.surface.proxy.origin[ours.nodes]]]]
    covered = theirs.areas @ theirs.beside(forward)
    fit = from_partners(pair, forward, mirrored).fit
    return Candidate(replace(fit, partial=True, scale=float(covered**0.5)) if piece and covered < WHOLE**2 else fit)


def resumed(pair: Pair, init: object, hands: tuple[bool, ...]) -> list[Candidate]:
    """`init` is "aligned", a Match, or a target vertex for each source vertex."""
    piece = pair.piece_side()
    inward, backwards = (pair.swapped(), True) if piece == "target" else (pair, False)
    if isinstance(init, str):
        if init != "aligned":
            raise InputError(f"init={init!r}: give 'aligned', a Match, or a target vertex for each source vertex")
        return [replace(_as_they_lie(inward, piece is not None), backwards=backwards)]
    if not isinstance(init, Match):
        vertex_map = checked_map(init, pair.source, pair.target, "init")
        return [_from_map(pair, vertex_map, hand, piece == "source") for hand in hands]
    if (len(init.source.vertices), len(init.target.vertices)) != (len(pair.source.vertices), len(pair.target.vertices)):
        raise InputError(f"init: is a match of other shapes; give one from {pair.source.name} to {pair.target.name}")
    vertex_map = (init.inverse() if backwards else init).vertex_map
    hands = (True,) if init.mirrored else hands
    return [replace(_from_map(inward, vertex_map, hand, piece is not None), backwards=backwards) for hand in hands]
