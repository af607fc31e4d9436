"""Starts from what the caller gave in place of a search: a first map, a shared frame, or a transport solver."""

import numpy as np
from scipy import sparse

from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.rigid import Similarity
from shapematch.matching.coupled import couple_shapes
from shapematch.matching.hints import FirstMap
from shapematch.matching.initialise.profiles import shared_profiles
from shapematch.matching.initialise.starts import (
    Start,
    from_correspondences,
    from_descriptors,
    from_motion,
    make_guides,
    with_overlap,
)
from shapematch.matching.pair import Pair
from shapematch.matching.prepare.levels import COARSE, FINE
from shapematch.matching.register.registration import Registration
from shapematch.transport.methods import METHODS

NEARLY_ALL = 0.95  # of the area; a map that covers less is also tried as one between pieces


def _from_images(pair: Pair, images: np.ndarray, shared: tuple[np.ndarray, np.ndarray], mirrored: bool) -> Registration:
    """From a target proxy vertex for each of the source's, which holds between the two masks."""
    areas = [shape.surface.proxy.areas @ mask for shape, mask in zip((pair.source, pair.target), shared, strict=True)]
    scale = float(np.sqrt((areas[1] + 1e-3) / (areas[0] + 1e-3)))
    ours, theirs = levels = pair.levels(COARSE, scale)
    columns, mass = images[ours.proxy_of_node], ours.areas * (shared[0][ours.proxy_of_node] + 1e-6)
    profiles = shared_profiles(pair, ours.proxy_of_node, columns, sparse.diags_array(mass))
    guides = make_guides(pair, profiles, tuple(float(not mask.all()) for mask in shared))
    forward = theirs.node_of_proxy[columns]
    fit = from_correspondences(levels, (forward, nearest_sources(theirs.graph, forward)[1]), guides, mirrored, scale)
    return with_overlap(fit, shared)


def from_map(pair: Pair, given: FirstMap) -> list[Start]:
    source, target = pair.source.surface, pair.target.surface
    images = nearest_points(target.proxy.points, target.frame(source.at_proxy(given.points)))[1]
    matched, level = given.matched[source.proxy.origin], pair.target.level(FINE)
    reached = nearest_sources(level.graph, level.node_of_proxy[images[matched]])[0] < 1.5 * np.sqrt(level.areas.mean())
    covered = reached[level.node_of_proxy]
    readings = [(np.ones_like(matched), np.ones_like(covered))]
    if pair.settings.partial is not False and min(source.proxy.areas @ matched, level.areas @ reached) < NEARLY_ALL:
        readings = [*readings[: not given.fitted], (matched, covered)]
    hands = pair.hands if given.mirrored is None else (given.mirrored,)
    return [Start(_from_images(pair, images, shared, mirrored)) for shared in readings for mirrored in hands]


def from_given_map(pair: Pair) -> list[Start]:
    if pair.hints.first_map:
        return from_map(pair, pair.hints.first_map)
    ours, theirs = pair.source.surface.frame.inverse(), pair.target.surface.frame
    motion = Similarity(theirs.rotation @ ours.rotation, theirs.scale * ours.scale, theirs(ours.shift))
    return [Start(from_motion(pair, motion, make_guides(pair, optional=(each, each)))) for each in (0, 1)]


def from_solver(pair: Pair) -> list[Start]:
    settings, shapes, starts = pair.settings, (pair.source, pair.target), []
    features = pair.hints.features if settings.method in METHODS and METHODS[settings.method].fused else None
    for mirrored in pair.hands:
        options = {"mirror": mirrored, "seed": settings.seed, "device": settings.device, **settings.solver_options}
        coupling = couple_shapes(*shapes, settings.method, features, **options)
        rows, columns = (
            shape.sampled(count).proxy_of_sample for shape, count in zip(shapes, coupling.plan.shape, strict=True)
        )
        guides = make_guides(pair, shared_profiles(pair, rows, columns, coupling.plan))
        starts.append(Start(from_descriptors(pair, guides, mirrored), coupling))
    return starts
