"""Fit the skin, clear what folds or crosses, and let the loose pieces follow."""

from dataclasses import replace

import numpy as np

from shapematch.geometry.surface import Surface, surface_of
from shapematch.geometry.topology import side_twins
from shapematch.matching import Match
from shapematch.matching.inversion import is_renumbering
from shapematch.matching.upsample.detail import DETAIL_VERTICES, build_detail, matched_surface
from shapematch.matching.upsample.fine import fit_details, is_final, pin_weights, smooth_match
from shapematch.matching.upsample.inner_parts import SMALL_SHELL, hidden_shells, place_inner_parts
from shapematch.matching.upsample.pins import pinned_vertices
from shapematch.matching.upsample.untangling import area_ratio, find_folds
from shapematch.threads import at_once
from shapematch.tools.landing import hang_unmatched, landed_vertices
from shapematch.tools.wrapping.clearing import clear_faults

MOST_VERTICES = 200_000  # fitted one by one; those of a larger template follow about this many
BURIED = 0.2  # the least share of an eyeball's vertices that is hidden
SCHEDULE = np.column_stack([np.geomspace(3, 0.55, 13), np.geomspace(0.03, 0.001, 13)])


def _has_folds(result: Match) -> bool:
    source = result.source
    faces = source.faces[result.matched[source.faces].all(axis=1)]
    scale = area_ratio(source.vertices, result.points, faces)
    twins = side_twins(faces, len(source.vertices))
    return bool(find_folds(source.vertices, faces, twins, result.points, scale, result.matched).any())


def _keep_rigid(surface: Surface, rest: np.ndarray, vertices: np.ndarray, free: np.ndarray, mirrored: bool) -> None:
    """Give each small, half-buried shell, such as an eyeball, its own shape back, unless some of it is not `free`."""
    shells = hidden_shells(surface, rest, BURIED)
    if len(shells.vertices):
        rigid = (shells.moments(rest)[1] < SMALL_SHELL) & (np.bincount(shells.shell, ~free[shells.vertices]) == 0)
        points, chosen = rest[shells.vertices], rigid[shells.shell]
        moved = shells.move(shells.fit(points, vertices[shells.vertices], mirrored), points)
        vertices[shells.vertices[chosen]] = moved[chosen]


def wrap_vertices(result: Match, stiffness: float = 1.0, kept: np.ndarray | None = None) -> np.ndarray:
    """(n_source, 3) in the target file's frame. The (n,) kept vertices are not drawn to the target."""
    source, target = result.source, result.target
    kept = np.zeros(len(source.vertices), bool) if kept is None else kept
    if not kept.any() and is_renumbering(target, result.deformed, result.vertex_map):
        return hang_unmatched(result, result.points)
    if not result.matched.any() or (is_final(result) and not kept.any() and not _has_folds(result)):
        return landed_vertices(result)
    if not result.refined:
        result = smooth_match(result)
    surface = matched_surface(source)
    if not surface.taking_part.all():  # what a mask left out must bend too, to stay joined on
        surface, result = surface_of(source), replace(result, deformed=hang_unmatched(result, result.deformed))
    finest = int(np.clip(3 * len(source.vertices), DETAIL_VERTICES, MOST_VERTICES))
    ours, theirs = at_once(
        lambda: build_detail(source, surface, MOST_VERTICES),
        lambda: build_detail(target, matched_surface(target), finest),
    )
    loose = (np.bincount(surface.shell + 1, ~surface.hidden) == 0)[surface.shell + 1]
    fit = fit_details(result, ours, theirs, result.matched & ~kept & ~loose, SCHEDULE, stiffness)

    rest, frame = surface.frame(source.vertices), theirs.surface.frame
    moved, free = fit.move(rest, ours.owners), ~loose
    if pins := pin_weights(result):
        on_vertex, pinned = pinned_vertices(pins[0])
        moved[surface.welded[pinned]] = frame(pins[1] @ target.vertices)[on_vertex]
        free[surface.welded[pins[0].indices]] = False
    if len(faces := surface.faces[~loose[surface.faces[:, 0]]]):
        moved = clear_faults(faces, rest, moved, free, float(fit.scale), result.mirrored)
    _keep_rigid(surface, rest, moved, free, result.mirrored)
    vertices = frame.inverse()(moved[surface.welded])
    if loose.any():
        vertices[loose] = place_inner_parts(ours.side, theirs.side, vertices, result.matrix, result.mirrored)[0][loose]
    if pins:  # also on a loose part
        vertices[surface.welded[pinned]] = (pins[1] @ target.vertices)[on_vertex]
    return vertices[surface.welded]
