"""From a fit between a few thousand nodes to a point on the target for every vertex of the source's file."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import vertex_matrix
from shapematch.geometry.deformation_graph import blend_weights, extend_motion, move_points
from shapematch.geometry.measures import lengths_of
from shapematch.geometry.membrane import Membrane, build_membrane
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.surface import Surface
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.upsample.icp import VertexFit
from shapematch.matching.upsample.inner_parts import place_inner_parts
from shapematch.matching.upsample.motion import NodeMotion, PinWeights
from shapematch.matching.upsample.pins import meet_pins, pin_holds, pinned_vertices
from shapematch.matching.upsample.projection import project_without_folds
from shapematch.matching.upsample.sheet import Sheet, build_sheet
from shapematch.threads import at_once

STIFFNESSES = 2.0, 1.4, 1.0  # a step each
HOLD = 0.2  # of a proxy vertex to where the nodes put it, which lets it slide by a few edges
ITERATIONS = 5


class FineShape(NamedTuple):
    """What upsampling needs of a prepared shape, which can be had again for a saved match."""

    vertices: np.ndarray
    surface: Surface


def map_vertices(
    source: FineShape,
    target: FineShape,
    fit: VertexFit,
    owners: np.ndarray,
    origins: np.ndarray,
    matched: np.ndarray,
    pins: PinWeights | None,
    effort: float = 1.0,
) -> tuple[np.ndarray, sparse.csr_array]:
    """The source's (n, 3) vertices as a fit moves them, in the target file's frame, and the (n, n_target) map.

    `owners` are the fit's vertex for each of the source's, and `origins` the target's vertex for each of the fit's.
    """
    ours, theirs = source.surface, target.surface
    moved, to_file, found = fit.move(ours.frame(source.vertices), owners), theirs.frame.inverse(), fit.forward[owners]
    deformed, starts, fixed = to_file(moved), origins[found], np.zeros(len(moved), bool)
    if pins:
        on_vertex, pinned = pinned_vertices(pins[0])
        fixed[pins[0].indices], starts[pinned] = True, np.ravel(pins[1].argmax(axis=1))[on_vertex]
        deformed[pinned] = (pins[1] @ target.vertices)[on_vertex]
    if len(theirs.faces):
        outer = ours.faces[~ours.hidden[ours.faces].any(axis=1)] if ours.hidden.any() else ours.faces
        meshes = (source.vertices, outer), (target.vertices, theirs.faces)
        matrix = project_without_folds(*meshes, deformed, starts, matched, fixed, to_file.scale, effort)
        matrix = matrix[ours.welded]
    else:
        # Onto the tangent plane first, so that a point stays on the sheet that it corresponds to.
        normals, allowed = fit.target.normals[found], np.flatnonzero(theirs.taking_part)
        landed = moved - normals * np.einsum("nd,nd->n", moved - fit.target.points[found], normals)[:, None]
        matrix = vertex_matrix(
            allowed[nearest_points(target.vertices[allowed], to_file(landed))[1]], len(target.vertices)
        )
    deformed, matrix = place_inner_parts(source, target, deformed, matrix, bool(np.linalg.det(fit.rotations[0]) < 0))
    return meet_pins(deformed, matrix, pins, target.vertices) if pins else (deformed, matrix)


def settle_proxy(
    source: FineShape, target: FineShape, fit: VertexFit, overlap: np.ndarray, pins: PinWeights | None
) -> tuple[np.ndarray, sparse.csr_array]:
    """A few steps of ICP between the two proxies, with (proxy,) overlap weights; then `map_vertices`.

    Nodes leave the surface between them off the target, and closest points from there would fold.
    """
    ours, theirs = source.surface, target.surface
    holds = HOLD * fit.source.areas / fit.source.areas.mean() + pin_holds(fit.source.graph, ours.proxy_of, pins)
    for stiffness in STIFFNESSES:
        fit.positions += fit.step(overlap / stiffness, holds, ITERATIONS)
    matched = (overlap > 0)[ours.proxy_of]
    return map_vertices(source, target, fit, ours.proxy_of, theirs.proxy.origin, matched, pins)


def upsample(source: Prepared, target: Prepared, motion: NodeMotion) -> tuple[np.ndarray, sparse.csr_array]:
    """The source's (n, 3) vertices as fitted, in the target file's frame, and the (n, n_target) map."""
    ours, theirs, points = source.surface, target.surface, source.surface.proxy.points

    def move_proxy() -> tuple[np.ndarray, np.ndarray, float]:
        positions, linear = extend_motion(
            motion.graph, motion.rest, motion.positions, motion.linear, motion.overlap > 0
        )
        blend, scales = blend_weights(motion.graph, motion.rest, motion.cells, points), lengths_of(linear[:, 0])
        moved = move_points(blend, motion.rest, positions, linear, points)
        return moved, (linear / scales[:, None, None])[motion.cells], float(scales.mean())

    def build_source() -> tuple[Sheet, Membrane]:
        sheet = build_sheet(ours.proxy)
        return sheet, build_membrane(sheet.graph, sheet.areas, multilevel=False)

    (start, their_sheet), (sheet, membrane) = at_once(lambda: (move_proxy(), build_sheet(theirs.proxy)), build_source)
    fit = VertexFit(sheet, their_sheet, membrane, *start, motion.correspondences[motion.cells])
    return settle_proxy(
        FineShape(source.vertices, ours),
        FineShape(target.vertices, theirs),
        fit,
        motion.overlap[motion.cells],
        motion.pins,
    )
