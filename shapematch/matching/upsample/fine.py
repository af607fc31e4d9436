"""The fine stage: improve a match at the files' own resolution, where eyelids, lips, ears and cusps are."""

from dataclasses import replace

import numpy as np

from shapematch.geometry.closest import closest_points
from shapematch.geometry.graph import link_lengths
from shapematch.geometry.measures import lengths_of, unit
from shapematch.geometry.membrane import Membrane, build_membrane, spread_values
from shapematch.matching.result import Match
from shapematch.matching.upsample.cavities import restore_cavities
from shapematch.matching.upsample.detail import Detail, build_detail, matched_surface
from shapematch.matching.upsample.features import measure_features, weigh_features
from shapematch.matching.upsample.icp import VertexFit, fit_rotations
from shapematch.matching.upsample.motion import PinWeights
from shapematch.matching.upsample.pins import pin_holds
from shapematch.matching.upsample.sheet import Sheet, build_sheet
from shapematch.matching.upsample.vertices import FineShape, map_vertices, settle_proxy
from shapematch.threads import serial_blas, thread_map

# A row for each step: the source resists the target over so many vertex spacings, and over so much of its √area.
Schedule = np.ndarray
SCHEDULE = np.column_stack([np.geomspace(3, 1, 10), np.geomspace(0.01, 0.001, 10)])
ITERATIONS, MOMENTUM = 10, 0.5
# A fit may slide from its start by about this length over its strain: rigidity is a poor guide between unlike shapes.
SLIDE = 0.003
LOOSE_HOLD = 0.02  # the share of that hold on a vertex that the target does not pull
CLEAN, NOISE_STIFFNESS = 0.04, 20.0  # see _noise: clean meshes have up to this; squared spacings for each unit more
EFFORT = 4.0  # in untangling


def pin_weights(result: Match) -> PinWeights | None:
    if not len(result.pins):
        return None
    source, target = result.source, result.target
    return closest_points(source.vertices, source.faces, result.pins[:, 0]), closest_points(
        target.vertices, target.faces, result.pins[:, 1]
    )


def is_final(result: Match) -> bool:
    """Whether its map must be taken as it is: it was given, read off a plan, or is exact, from vertex to vertex."""
    return not result.refined or (
        result.matrix.nnz == len(result.deformed) and np.allclose(result.deformed, result.points, 1e-9, 0)
    )


def _strain(fit: VertexFit, links: np.ndarray) -> float:
    """The usual change in a link's length, as a share of it."""
    before, after = fit.scale * link_lengths(fit.source.points, links), link_lengths(fit.positions, links)
    return float(np.median(np.abs(after - before) / (before + 1e-12)))


def _noise(sheet: Sheet) -> float:
    """The usual slope of a link against the normals at its ends, beyond that of a clean mesh. Curvature adds none."""
    links = sheet.graph.links()
    starts, ends = links[:: len(links) // 5000 + 1].T
    along, normals = unit(sheet.points[ends] - sheet.points[starts]), sheet.normals[starts] + sheet.normals[ends]
    slope = np.median(np.abs(np.einsum("nd,nd->n", along, normals))) / 2 if len(links) else 0.0
    return float(np.sqrt(max(slope**2 - CLEAN**2, 0)))


def _start_fit(result: Match, ours: Detail, theirs: Detail) -> VertexFit:
    deformed, images = restore_cavities(result, ours, theirs)
    start = np.ascontiguousarray(theirs.surface.frame(ours.sample(deformed)), np.float32)
    rotations, scale = fit_rotations(ours.membrane, ours.sheet, start, result.mirrored, 4)
    return VertexFit(
        ours.sheet, theirs.sheet, ours.membrane, start, rotations, scale, theirs.owners[images[ours.proxy.origin]]
    )


def fit_details(
    result: Match, ours: Detail, theirs: Detail, pulled: np.ndarray, schedule: Schedule, stiffness: float = 1.0
) -> VertexFit:
    """Non-rigid ICP from a match's fit. The target pulls on those of the source's (n,) vertices that are marked."""
    fit, sheet, origin = _start_fit(result, ours, theirs), ours.sheet, ours.proxy.origin
    pulled, links = pulled[origin], sheet.graph.links()
    links = links[pulled[links].all(axis=1)]
    if not len(links):
        return fit
    features, pinned = (
        measure_features(ours, theirs, float(fit.scale)),
        pin_holds(sheet.graph, ours.owners, pin_weights(result)),
    )
    links, move, hidden = links[:: len(links) // 5000 + 1], np.zeros_like(fit.start), ours.surface.hidden[origin]
    against_noise = NOISE_STIFFNESS * _noise(theirs.sheet) * np.maximum(theirs.sheet.areas.mean() / sheet.areas, 1)
    for number, (rings, width) in enumerate(schedule):
        # A hidden vertex, such as skin under clothes, must not be drawn out to the target's outer surface.
        pulls = pulled & (~hidden | theirs.surface.hidden[theirs.proxy.origin[fit.forward]])
        if number % 3 == 1:
            fit.features = weigh_features(features, fit.forward, fit.weights * pulls)
        holds = pinned + np.where(pulls, 1, LOOSE_HOLD) * sheet.areas * (fit.scale * _strain(fit, links) / SLIDE) ** 2
        # Sliding is slow and steady, so it gains from momentum; the first steps are jumps, and the last must settle.
        momentum = MOMENTUM if 1 < number < len(schedule) - 2 else 0.0
        resistance = stiffness * (rings**2 + width**2 / sheet.areas + against_noise)
        move = fit.step(pulls / resistance, holds, ITERATIONS) + momentum * move
        fit.positions += move
    return fit


@serial_blas
def refine_match(result: Match) -> Match:
    """The match, aligned in its details: by curvature, and by colour or texture where both shapes have it.

    Pins, masks and `matched` stay as they are. A map that was given, read off a plan, or is exact is returned
    unchanged, and so is one that this function made.
    """
    if is_final(result) or vars(result).get("_is_fine"):
        return result
    if "_fine" not in vars(result):
        ours, theirs = thread_map(
            lambda shape: build_detail(shape, matched_surface(shape)), (result.source, result.target)
        )
        fit = fit_details(result, ours, theirs, result.matched, SCHEDULE)
        deformed, matrix = map_vertices(
            ours.side, theirs.side, fit, ours.owners, theirs.proxy.origin, result.matched, pin_weights(result), EFFORT
        )
        fine = vars(result)["_fine"] = replace(result, deformed=deformed, matrix=matrix)
        vars(fine)["_is_fine"] = True
    return vars(result)["_fine"]


def _without_tears(membrane: Membrane, sheet: Sheet, rough: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """A smooth field near (n, 3) rough positions, by iteratively reweighted least squares, which drops outliers."""
    spacing, weights = np.sqrt(sheet.areas.mean()), np.ones(len(rough))
    for tolerance in 8, 4, 2, 2:
        holds = np.maximum(weights * trusted, 1e-4) * sheet.areas / spacing**2
        smooth = spread_values(membrane, holds, rough)
        weights = 1 / (1 + (lengths_of(smooth - rough) / (tolerance * spacing)) ** 2) ** 2
    return np.where((weights < 0.5)[:, None], smooth, (smooth + rough) / 2).astype(np.float32)


@serial_blas
def smooth_match(result: Match) -> Match:
    """A smooth map without folds, near any rough or torn one. It keeps `matched`, `mirrored` and the pins."""
    source, target = thread_map(
        lambda shape: FineShape(shape.vertices, matched_surface(shape)), (result.source, result.target)
    )
    ours, theirs = source.surface, target.surface
    sheet, their_sheet, trusted = build_sheet(ours.proxy), build_sheet(theirs.proxy), result.matched[ours.proxy.origin]
    membrane = build_membrane(sheet.graph, sheet.areas)
    rough = theirs.frame(ours.at_proxy(np.where(result.matched[:, None], result.points, result.deformed)))
    start = _without_tears(membrane, sheet, rough, trusted)
    rotations, scale = fit_rotations(membrane, sheet, start, result.mirrored, 6)
    fit = VertexFit(
        sheet, their_sheet, membrane, start, rotations, scale, theirs.proxy_of[result.vertex_map[ours.proxy.origin]]
    )
    deformed, matrix = settle_proxy(source, target, fit, trusted.astype(np.float32), pin_weights(result))
    return replace(result, deformed=deformed, matrix=matrix, refined=True)
