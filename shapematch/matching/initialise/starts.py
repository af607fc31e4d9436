"""From what a generator has (descriptors, correspondences or a rigid motion) to the start of a registration."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapematch.geometry.deformation_graph import extend_motion
from shapematch.geometry.fields import smoothed
from shapematch.geometry.rigid import Similarity
from shapematch.geometry.rotations import nearest_rotations
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.levels import COARSE, Level
from shapematch.matching.register.arap import link_vectors, local_maps
from shapematch.matching.register.correspondences import DESCRIPTOR_WIDTH, both_nearest
from shapematch.matching.register.registration import Guide, Registration
from shapematch.transport import Coupling

NEARLY_RIGID = 16.0  # times the usual stiffness; a softer fit would squash what the other lacks onto its cap
FOREIGN = 0.6  # the chance from which a point that may lack a counterpart is taken for a cap or a prop

Sides = tuple[np.ndarray, np.ndarray]  # the source's, and the target's
Guides = tuple[Guide, Guide]


class Start(NamedTuple):
    fit: Registration
    coupling: Coupling | None = None  # the plan that it grew from, if any


def make_guides(
    pair: Pair, descriptors: Sides | None = None, optional: tuple[np.ndarray | float, ...] = (0, 0)
) -> Guides:
    """From (proxy, d) descriptors, strongest first. The caller's features take the place of the weakest."""
    guides = []
    for side, shape in enumerate((pair.source, pair.target)):
        padded = np.zeros((len(shape.surface.proxy), DESCRIPTOR_WIDTH), np.float32)
        if descriptors:
            padded[:, : descriptors[side].shape[1]] = descriptors[side]
        if features := pair.hints.features:
            padded[:, -features[side].shape[1] :] = 0.5 * features[side]
        allowed = 0 if pair.settings.partial is False else optional[side]
        foreign = (shape.embedding.foreign > FOREIGN) & (np.asarray(allowed) > 0.5)
        guides.append(Guide(padded, np.full(len(padded), allowed, np.float32), foreign.astype(np.float32)))
    return guides[0], guides[1]


def _full_overlap(levels: tuple[Level, Level]) -> Sides:
    return np.ones_like(levels[0].areas), np.ones_like(levels[1].areas)


def from_correspondences(
    levels: tuple[Level, Level], closest: Sides, guides: Guides, mirrored: bool, scale: float = 1.0
) -> Registration:
    """Put each node on its closest point, and turn it as its neighbours and that point's normal suggest."""
    (source, target), forward = levels, closest[0]
    positions = smoothed(source.graph, target.points[forward], 1)
    maps = local_maps(source, link_vectors(source), positions) / np.float32(scale)
    maps += 0.5 * target.normals[forward][:, :, None] * source.normals[:, None, :]
    rotations = nearest_rotations(smoothed(source.graph, maps.reshape(-1, 9), 3).reshape(-1, 3, 3), mirrored)
    return Registration(source, target, positions, rotations, scale, *closest, _full_overlap(levels), guides)


def from_descriptors(pair: Pair, guides: Guides, mirrored: bool, scale: float = 1.0) -> Registration:
    ours, theirs = levels = pair.levels(COARSE, scale)
    closest = both_nearest(guides[0].descriptors[ours.proxy_of_node], guides[1].descriptors[theirs.proxy_of_node])
    return from_correspondences(levels, closest, guides, mirrored, scale)


def from_motion(pair: Pair, motion: Similarity, guides: Guides) -> Registration:
    """From a motion between the two unit-area frames. It trusts no geodesic."""
    ours, theirs = levels = pair.levels(COARSE, motion.scale)
    positions, rotation = motion(ours.points).astype(np.float32), motion.rotation.astype(np.float32)
    facing = np.float32(0.05 * max(motion.scale, 1))
    closest = both_nearest(
        np.c_[positions, facing * ours.normals @ rotation.T], np.c_[theirs.points, facing * theirs.normals]
    )
    rotations = np.tile(rotation, (len(positions), 1, 1))
    return Registration(ours, theirs, positions, rotations, motion.scale, *closest, _full_overlap(levels), guides)


def from_overlapping(pair: Pair, motion: Similarity) -> Registration:
    """From a motion between nearly rigid shapes, either of which may lack parts of the other."""
    return replace(from_motion(pair, motion, make_guides(pair, optional=(1, 1))), stiffness=NEARLY_RIGID)


def with_overlap(fit: Registration, shared: Sides) -> Registration:
    """Only the proxy vertices in two masks overlap. The rest of the source hangs rigidly on those."""
    ours, theirs = shared[0][fit.source.proxy_of_node], shared[1][fit.target.proxy_of_node]
    positions, rotations = fit.positions, fit.rotations
    if ours.any():
        positions, linear = extend_motion(fit.source.graph, fit.source.points, positions, rotations * fit.scale, ours)
        rotations = (linear / fit.scale).astype(np.float32)
    overlap = ours.astype(np.float32), theirs.astype(np.float32)
    return replace(fit, positions=positions, rotations=rotations, overlap=overlap)
