"""A candidate is one way that the shapes could correspond. Here are the kinds that treat both shapes as whole."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from scipy import sparse

from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.rigid import Similarity
from shapematch.matching.fit import Fit, fit_from_partners
from shapematch.matching.hints import Hints
from shapematch.matching.partners import PROFILE_WIDTH, both_nearest
from shapematch.matching.placing import axis_guesses, best_placements, contact_guesses, distinct_placements
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.profiles import shared_profiles
from shapematch.matching.proposals import proposed_plans
from shapematch.threads import thread_map
from shapematch.transport import Coupling

TRIAL_LEVEL = 1
HOME_GAIN = 0.4  # makes homes about as steep as the profiles of a plan
OPEN = 0.15  # a surface with more boundary than this, over √area, may have been cut from something


@dataclass(frozen=True, eq=False)
class Pair:
    """Two prepared shapes and what is known of them."""

    source: Prepared
    target: Prepared
    hints: Hints

    @property
    def solid(self) -> bool:
        """Whether one of them has no normals."""
        return self.source.surface.solid or self.target.surface.solid

    def piece_side(self) -> Literal["source", "target"] | None:
        """The one that has clearly more boundary than the other, and so may be a piece of it."""
        ours, theirs = self.source.surface.openness, self.target.surface.openness
        if max(ours, theirs) < max(OPEN, 1.5 * min(ours, theirs)):
            return None
        return "source" if ours > theirs else "target"

    def swapped(self) -> "Pair":
        return Pair(self.target, self.source, self.hints.swapped())

    def coupling(self, plan: np.ndarray | sparse.sparray) -> Coupling:
        ours, theirs = self.source.sampling, self.target.sampling
        return Coupling(plan, ours.space(), theirs.space(), ours.vertices, theirs.vertices)

    def with_features(self, profiles: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The caller's features take the place of the weakest profiles."""
        if self.hints.features is None:
            return profiles
        ours, theirs = (np.c_[p[:, : -f.shape[1]], 0.5 * f] for p, f in zip(profiles, self.hints.features, strict=True))
        return ours, theirs


@dataclass(frozen=True, eq=False)
class Candidate:
    fit: Fit
    coupling: Coupling | None = None  # where it grew from one
    relative_loss: float = 1.0  # its proposer's loss, over the least among its proposals
    backwards: bool = False  # the fit runs from the target to the source
    learned: bool = False  # it is the atlas's
    score: float = 0.0

    def facing(self, pair: Pair) -> Pair:
        """The pair in the direction of the fit."""
        return pair.swapped() if self.backwards else pair


def with_losses(candidates: list[Candidate], losses: list[float]) -> list[Candidate]:
    """Each with its loss over the least. The floor keeps two near-perfect ones, as a symmetric shape gives, level."""
    shifted = np.maximum(losses, 0) + 1e-3 * np.max(losses, initial=0) + 1e-9
    ratios = shifted / shifted.min(initial=np.inf)
    return [replace(each, relative_loss=ratio) for each, ratio in zip(candidates, ratios, strict=True)]


def _by_profiles(pair: Pair, profiles: tuple[np.ndarray, np.ndarray], mirrored: bool) -> Fit:
    profiles = pair.with_features(profiles)
    ours, theirs = pair.source.levels[TRIAL_LEVEL], pair.target.levels[TRIAL_LEVEL]
    partners = both_nearest(profiles[0][ours.nodes], profiles[1][theirs.nodes])
    return fit_from_partners(ours, theirs, *partners, profiles, mirrored)


def from_coupling(pair: Pair, coupling: Coupling, mirrored: bool) -> Candidate:
    rows = pair.source.surface.proxy_of[coupling.source_samples]
    columns = pair.target.surface.proxy_of[coupling.target_samples]
    profiles = shared_profiles(pair.source, pair.target, rows, columns, coupling.plan)
    return Candidate(_by_profiles(pair, profiles, mirrored), coupling)


def from_partners(pair: Pair, forward: np.ndarray, mirrored: bool) -> Candidate:
    """From a partner for each of the source's nodes."""
    ours, theirs = pair.source.levels[TRIAL_LEVEL], pair.target.levels[TRIAL_LEVEL]
    plan = sparse.diags_array(ours.areas)
    profiles = pair.with_features(shared_profiles(pair.source, pair.target, ours.nodes, theirs.nodes[forward], plan))
    backward = nearest_sources(theirs.graph, forward)[1]
    return Candidate(fit_from_partners(ours, theirs, forward, backward, profiles, mirrored))


def from_placement(pair: Pair, motion: Similarity) -> Candidate:
    """From a motion between the two unit-area frames. It trusts no geodesic."""
    ours, theirs = pair.source.levels[TRIAL_LEVEL], pair.target.levels[TRIAL_LEVEL]
    positions, rotation = motion(ours.points).astype(np.float32), motion.rotation.astype(np.float32)
    described = np.c_[positions, 0.05 * ours.normals @ rotation.T], np.c_[theirs.points, 0.05 * theirs.normals]
    blank = (np.zeros((len(level.cells), PROFILE_WIDTH), np.float32) for level in (ours, theirs))
    profiles, rotations = pair.with_features((next(blank), next(blank))), np.tile(rotation, (len(positions), 1, 1))
    forward, backward = both_nearest(*described)
    return Candidate(Fit(ours, theirs, positions, rotations, forward, backward, profiles, motion.scale))


def geodesic_candidates(pair: Pair, hands: tuple[bool, ...], keep: int, device: torch.device) -> list[Candidate]:
    """For shapes that bend without stretching much."""
    features = pair.hints.sample_features(pair.source, pair.target)
    found = [
        (hand, plan, loss)
        for hand in hands
        for plan, loss in proposed_plans(pair.source, pair.target, features, hand, keep, device)
    ]
    best = pair.coupling(found[0][1])
    candidates = thread_map(lambda each: from_coupling(pair, best.with_plan(each[1]), each[0]), found)
    return with_losses(candidates, [loss for _, _, loss in found])


def atlas_candidates(pair: Pair, hands: tuple[bool, ...]) -> list[Candidate]:
    """For two four-legged animals, however far apart their species: points with the same home correspond."""
    if pair.source.homes is None or pair.target.homes is None:
        return []
    padded = HOME_GAIN * np.eye(3, PROFILE_WIDTH, dtype=np.float32)
    sides = {False: pair.source.homes, True: pair.source.homes * np.array([-1, 1, 1], np.float32)}
    fits = [_by_profiles(pair, (sides[hand] @ padded, pair.target.homes @ padded), hand) for hand in hands]
    return [Candidate(fit, learned=True) for fit in fits]


def rigid_candidates(pair: Pair, hands: tuple[bool, ...], keep: int) -> list[Candidate]:
    """For nearly rigid shapes, whose geodesics may mean nothing: a skull has hundreds of handles."""
    field, (points, normals) = pair.target.field, pair.source.oriented_samples()
    found = []
    for hand in hands:
        found += best_placements(field, points, normals, axis_guesses(hand), 24, keep, False)
        if max(pair.source.surface.openness, pair.target.surface.openness) > OPEN:
            # Where a boundary was cut sways the principal axes, so contacts are tried too.
            middle = pair.source.central_samples()[:3]
            guesses = contact_guesses((points[middle], normals[middle]), pair.target.oriented_samples(), 1.0, hand)
            found += best_placements(field, points, normals, guesses, 100, keep + 1, False)
    found = distinct_placements(found, points, len(found))
    return with_losses([from_placement(pair, motion) for _, motion in found], [cost for cost, _ in found])


def solid_candidates(pair: Pair, mirror: bool, keep: int) -> list[Candidate]:
    """For clouds too thick to have normals: invariant transport needs only positions."""
    from shapematch.transport.invariant.rigid import rigid_candidates as aligned

    points = (shape.oriented_samples()[0] for shape in (pair.source, pair.target))
    weights = pair.source.sampling.weights, pair.target.sampling.weights
    found = aligned(next(points), next(points), *weights, proper=not mirror, swaps=True)
    return with_losses([from_placement(pair, motion) for motion in found.motions[:keep]], list(found.costs[:keep]))
