"""The fine stage: improve a match at the files' own resolution, where eyelids, lips, ears and cusps are."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import closest_points
from shapematch.geometry.graph import link_lengths
from shapematch.geometry.measures import lengths_of
from shapematch.geometry.membrane import Membrane, build_membrane, spread_values
from shapematch.geometry.proxy import Proxy
from shapematch.geometry.surface import Surface, surface_of
from shapematch.matching.result import Match
from shapematch.matching.upsample.features import colors_on_sheet, describe, has_colors, pair_features, weigh_features
from shapematch.matching.upsample.icp import VertexFit, fit_rotations
from shapematch.matching.upsample.motion import PinWeights
from shapematch.matching.upsample.pins import pin_holds
from shapematch.matching.upsample.sheet import Sheet, build_detail_proxy, build_sheet
from shapematch.matching.upsample.vertices import Side, map_vertices, settle_proxy
from shapematch.shape import Shape
from shapematch.threads import at_once, serial_blas

STIFFNESSES = np.geomspace(10, 1, 10)  # a step each
ITERATIONS, MOMENTUM = 10, 0.5
# A fit may slide from its start by about this length over its strain: rigidity is a poor guide between unlike shapes.
SLIDE = 0.003
EFFORT = 4.0  # in untangling


def side_of(shape: Shape) -> Side:
    """With the surface that it was matched by, which a saved match no longer has."""
    return shape, getattr(shape, "surface", None) or surface_of(shape)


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


@dataclass(frozen=True)
class Detail:
    """One shape at the fine stage's resolution."""

    shape: Shape
    surface: Surface
    proxy: Proxy
    owners: np.ndarray  # (n,) the proxy's vertex for each of the file's
    sheet: Sheet
    membrane: Membrane

    @classmethod
    def of(cls, shape: Shape) -> "Detail":
        surface = side_of(shape)[1]
        proxy, owners = build_detail_proxy(shape, surface)
        sheet = build_sheet(proxy)
        return cls(shape, surface, proxy, owners, sheet, build_membrane(sheet.graph, sheet.areas))

    def sample(self, values: np.ndarray) -> np.ndarray:
        """(n, 3) values of the file's vertices, at the proxy's."""
        return self.surface.at_proxy(values) if self.surface.subdivided else values[self.proxy.origin]

    def features(self, scale: float, colored: bool) -> np.ndarray:
        colors = colors_on_sheet(self.shape, self.owners, self.proxy.origin) if colored else None
        return describe(self.sheet, self.membrane, scale, colors)


def _strain(fit: VertexFit, links: np.ndarray) -> float:
    """The usual change in a link's length, as a share of it."""
    before, after = fit.scale * link_lengths(fit.source.points, links), link_lengths(fit.positions, links)
    return float(np.median(np.abs(after - before) / (before + 1e-12)))


def fit_details(result: Match, ours: Detail, theirs: Detail, pulled: np.ndarray, stiffness: float = 1.0) -> VertexFit:
    """Non-rigid ICP from a match's fit. The target pulls on those of the source's (n,) vertices that are marked."""
    start = np.ascontiguousarray(theirs.surface.frame(ours.sample(result.deformed)), np.float32)
    rotations, scale = fit_rotations(ours.membrane, ours.sheet, start, result.mirrored, 4)
    origin, graph = ours.proxy.origin, ours.sheet.graph
    fit = VertexFit(
        ours.sheet, theirs.sheet, ours.membrane, start, rotations, scale, theirs.owners[result.vertex_map[origin]]
    )
    if ours.surface.solid or theirs.surface.solid or not pulled[origin].any():
        return fit
    colored = has_colors(ours.shape) and has_colors(theirs.shape)
    features = pair_features(
        *at_once(lambda: ours.features(scale, colored), lambda: theirs.features(1, colored)), theirs.sheet
    )
    pinned, pulls, links = pin_holds(graph, ours.owners, pin_weights(result)), pulled[origin] / stiffness, graph.links()
    links = links[pulled[origin][links].all(axis=1)]
    links, move = links[:: len(links) // 5000 + 1], 0 * start
    for number, step_stiffness in enumerate(STIFFNESSES):
        if number % 3 == 1:
            fit.features = weigh_features(features, fit.forward, fit.weights * pulled[origin])
        holds = pinned + ours.sheet.areas * (scale * _strain(fit, links) / SLIDE) ** 2
        # Sliding is slow and steady, so it gains from momentum; the first steps are jumps, and the last must settle.
        momentum = MOMENTUM if 1 < number < len(STIFFNESSES) - 2 else 0.0
        move = fit.step(pulls / step_stiffness, holds, ITERATIONS) + momentum * move
        fit.positions += move
    return fit


def facing_target(result: Match, ours: Surface, theirs: Surface) -> np.ndarray:
    """(n,) the matched vertices, less the hidden ones that have only the target's outside to go to."""
    return result.matched & (~ours.hidden | theirs.hidden[result.vertex_map])


@serial_blas
def refine_match(result: Match) -> Match:
    """The match, aligned in its details: by curvature, and by colour or texture where both shapes have it.

    Pins, masks and `matched` stay as they are. A map that was given, read off a plan, or is exact is returned unchanged,
    and so is one that this function made.
    """
    if is_final(result) or vars(result).get("_is_fine"):
        return result
    if "_fine" not in vars(result):
        ours, theirs = at_once(lambda: Detail.of(result.source), lambda: Detail.of(result.target))
        pulled = facing_target(result, ours.surface, theirs.surface)
        fit = fit_details(result, ours, theirs, pulled)
        sides = (ours.shape, ours.surface), (theirs.shape, theirs.surface)
        deformed, matrix = map_vertices(
            *sides, fit, ours.owners, theirs.proxy.origin, result.matched, pin_weights(result), EFFORT
        )
        inner = result.matched & ~pulled
        if inner.any():
            matrix = sparse.vstack([matrix, result.matrix], format="csr")[np.arange(len(inner)) + len(inner) * inner]
        fine = vars(result)["_fine"] = replace(result, deformed=deformed, matrix=matrix)
        vars(fine)["_is_fine"] = True
    return vars(result)["_fine"]


def _without_tears(membrane: Membrane, sheet: Sheet, rough: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """A smooth field near (n, 3) rough positions, by reweighted least squares: what jumps away soon counts for nothing."""
    spacing, weights = np.sqrt(sheet.areas.mean()), np.ones(len(rough))
    for tolerance in 8, 4, 2, 2:
        holds = np.maximum(weights * trusted, 1e-4) * sheet.areas / spacing**2
        smooth = spread_values(membrane, holds, rough)
        weights = 1 / (1 + (lengths_of(smooth - rough) / (tolerance * spacing)) ** 2) ** 2
    return np.where((weights < 0.5)[:, None], smooth, (smooth + rough) / 2).astype(np.float32)


@serial_blas
def smooth_match(result: Match) -> Match:
    """A smooth map without folds, near any rough or torn one. It keeps `matched`, `mirrored` and the pins."""
    source, target = at_once(lambda: side_of(result.source), lambda: side_of(result.target))
    ours, theirs = source[1], target[1]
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
