"""Put back a cavity that the target lacks, such as the inside of a mouth, which a fit turns out onto the skin."""

import numpy as np

from shapematch.geometry.deformation_graph import blend_weights, extend_motion, move_points
from shapematch.geometry.fields import smoothed
from shapematch.geometry.membrane import build_membrane
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.topology import connected_labels
from shapematch.geometry.visibility import cast_rays
from shapematch.matching.result import Match
from shapematch.matching.upsample.detail import Detail
from shapematch.matching.upsample.icp import fit_rotations
from shapematch.matching.upsample.inner_parts import place_inner_parts
from shapematch.matching.upsample.sheet import Sheet, build_sheet

UNSEEN, SEEN = 0.03, 0.15  # shares of the rays from a vertex that escape; an open plane has a half
LEAST_AREA, LEAST_SEEN = 0.002, 0.3  # of a cavity; and the share of it that lands in the open, if it was turned out
RIM = 2  # rings of proxy vertices, which the cavity dragged along


def _exposure(detail: Detail, vertices: np.ndarray) -> np.ndarray:
    """(k,) the share of all directions in which the sky is open, at (k,) vertices of the file."""
    origins = detail.owners[vertices]
    rays = cast_rays(detail.proxy.points, detail.proxy.faces, origins)
    return np.mean((rays.hits < 0) & (rays.directions @ detail.sheet.normals[origins].T > 0), axis=0)


def _turned_out(result: Match, ours: Detail, theirs: Detail, sheet: Sheet) -> np.ndarray:
    """(proxy,) True in the cavities that land in the open, and on their rims."""
    origin = ours.surface.proxy.origin
    unseen = smoothed(sheet.graph, _exposure(ours, origin)[:, None], 1)[:, 0] < UNSEEN
    regions = connected_labels(sheet.graph.links(), unseen.astype(np.int64))
    areas = np.bincount(regions, sheet.areas)
    unseen &= areas[regions] > LEAST_AREA
    if not unseen.any():
        return unseen
    in_open = _exposure(theirs, result.vertex_map[origin[unseen]]) > SEEN
    turned = np.bincount(regions[unseen], sheet.areas[unseen] * in_open, len(areas)) > LEAST_SEEN * areas
    return smoothed(sheet.graph, turned[regions, None].astype(np.float64), RIM)[:, 0] > 0


def restore_cavities(result: Match, ours: Detail, theirs: Detail) -> tuple[np.ndarray, np.ndarray]:
    """The match's `deformed` and `vertex_map`, with each such cavity hung rigidly on the surface around it."""
    surface, frame = ours.surface, theirs.surface.frame
    if not (len(ours.proxy.faces) and len(theirs.proxy.faces)):
        return result.deformed, result.vertex_map
    sheet = build_sheet(surface.proxy)
    known = ~_turned_out(result, ours, theirs, sheet)
    if known.all() or known.mean() < 0.5:
        return result.deformed, result.vertex_map
    positions = frame(surface.at_proxy(result.deformed)).astype(np.float32)
    around = Sheet._make([*(values[known] for values in sheet[:4]), sheet.graph.within(known)[0]])
    membrane, linear = build_membrane(around.graph, around.areas, multilevel=False), np.zeros((len(known), 3, 3))
    rotations, scale = fit_rotations(membrane, around, positions[known], result.mirrored, 40)
    linear[known] = scale * rotations
    motion = extend_motion(sheet.graph, sheet.points, positions, linear, known)

    inside = ~known[surface.proxy_of]
    points, deformed, images = (
        surface.frame(result.source.vertices[inside]),
        result.deformed.copy(),
        result.vertex_map.copy(),
    )
    blend = blend_weights(sheet.graph, sheet.points, surface.proxy_of[inside], points)
    moved = move_points(blend, sheet.points, *motion, points)
    deformed[inside], images[inside] = (
        frame.inverse()(moved),
        theirs.proxy.origin[nearest_points(theirs.proxy.points, moved)[1]],
    )
    return place_inner_parts(ours.side, theirs.side, deformed, result.matrix, result.mirrored)[0], images
