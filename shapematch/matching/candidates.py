"""A candidate is one way that the shapes could correspond: a first fit, and the plan that it came from."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shapematch.geometry.paths import nearest_sources
from shapematch.matching.fit import Fit, fit_from_partners
from shapematch.matching.hints import Hints
from shapematch.matching.prepared import Prepared
from shapematch.matching.profiles import fit_from_profiles, shared_profiles
from shapematch.transport import Coupling


@dataclass(frozen=True, eq=False)
class Candidate:
    fit: Fit
    coupling: Coupling | None
    loss: float = 0.0
    score: float = 0.0


def with_features(profiles: tuple[np.ndarray, np.ndarray], hints: Hints) -> tuple[np.ndarray, np.ndarray]:
    """The caller's features take the place of the weakest profiles."""
    if hints.features is None:
        return profiles
    ours, theirs = (np.c_[p[:, : -f.shape[1]], 0.5 * f] for p, f in zip(profiles, hints.features, strict=True))
    return ours, theirs


def from_coupling(source: Prepared, target: Prepared, coupling: Coupling, hints: Hints, mirrored: bool) -> Candidate:
    rows, columns = source.surface.patch_of[coupling.source_samples], target.surface.patch_of[coupling.target_samples]
    profiles = with_features(shared_profiles(source, target, rows, columns, coupling.plan), hints)
    return Candidate(fit_from_profiles(source, target, profiles, mirrored, 1), coupling)


def from_map(source: Prepared, target: Prepared, images: np.ndarray, hints: Hints, mirrored: bool) -> Candidate:
    """From the (source patches,) target patch of each."""
    plan = sparse.diags_array(source.surface.patches.areas / source.surface.patches.areas.sum())
    profiles = with_features(shared_profiles(source, target, np.arange(len(images)), images, plan), hints)
    ours, theirs = source.levels[1], target.levels[1]
    forward = theirs.cells[images[ours.nodes]]
    backward = nearest_sources(theirs.graph, forward)[1]
    return Candidate(fit_from_partners(ours, theirs, forward, backward, profiles, mirrored), None)
