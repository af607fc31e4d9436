"""The outer surface of a mesh that is built of overlapping shells. Lengths are in units of √area.

Only other shells hide a vertex. What a shell hides from itself, such as the inside of a skull or of a closed mouth,
stays: it is there in every pose and on every specimen.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import Graph
from shapematch.geometry.joining import choose_links
from shapematch.geometry.measures import lengths_of, mean_by, unit
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.proxy import Proxy, grid_cells
from shapematch.geometry.repair import flip_faces
from shapematch.geometry.visibility import cast_rays

MOST_VERTICES = 9000  # a finer mesh is judged by a copy that is merged on a grid
MINOR = 0.02  # where all shells but the largest hold less of the area, they hide none of it
LEAST_EXPOSURE = 0.06  # a vertex is seen where more of its hemisphere is open
GLIMPSED, GLIMPSED_AREA = 0.2, 0.003  # a shell with less exposure, in the mean and in all, is hidden whole: an eyeball
LEAST_OUTER = 0.05  # where less of the area would be left, the shape has no outer surface, and nothing is hidden
CARD = 0.02  # a smaller share of the area, exposed on both sides, is a card: hair, a leaf, a strap
REACH = 0.05  # of a link from shell to shell


class Layers(NamedTuple):
    proxy: Proxy  # all vertices, with shells linked, and no boundary where an edge is covered
    hidden: np.ndarray  # (n,)
    enclosed: np.ndarray  # (n,) on a shell of which nothing is seen
    stand_ins: np.ndarray  # (n,) a vertex that is seen, to stand for each; -1 far from any on its shell


class _Occlusion(NamedTuple):
    """Ambient occlusion: (n, 2) shares of the hemispheres in front of and behind each vertex, weighted by cosine."""

    open: np.ndarray
    covered: np.ndarray  # by another shell


def _measure_occlusion(proxy: Proxy, graph: Graph, shell: np.ndarray) -> _Occlusion:
    areas = np.bincount(shell, proxy.areas)
    origins = np.flatnonzero((shell != areas.argmax()) | (areas.max() < 1 - MINOR))
    rays = cast_rays(proxy.points, proxy.faces, origins)
    cosines = (rays.directions @ unit(proxy.facing[origins]).T).astype(np.float32)
    hemispheres = np.maximum(cosines, 0), np.maximum(-cosines, 0)
    escapes = rays.hits < 0
    on_other = ~escapes & (shell[proxy.faces[:, 0]][rays.hits] != shell[origins])
    sums = np.column_stack([(side * ends).sum(axis=0) for ends in (escapes, on_other) for side in hemispheres])
    shares = np.tile([1.0, 0, 0, 0], (len(proxy), 1))
    shares[origins] = sums / (hemispheres[0].sum(axis=0)[:, None] + 1e-9)
    shares = smoothed(graph, shares, 1)
    return _Occlusion(shares[:, :2], shares[:, 2:])


def _pooled(groups: np.ndarray, values: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """(n, ...) values, each replaced by the mean over its group."""
    means = mean_by(groups, values.reshape(len(values), -1), areas, groups.max() + 1)
    return means[groups].reshape(values.shape)


def _find_hidden(proxy: Proxy, shell: np.ndarray, light: _Occlusion) -> tuple[np.ndarray, np.ndarray]:
    unseen = light.open.max(axis=1) < LEAST_EXPOSURE
    regions = proxy.regions(unseen)
    covered = _pooled(regions, light.covered[:, 0], proxy.areas) > 0.25
    measures = np.c_[light.open.max(axis=1), light.open.min(axis=1), lengths_of(proxy.boundary)]
    exposure, both_sides, boundary = _pooled(shell, measures, proxy.areas).T
    shares = np.bincount(shell, proxy.areas)[shell]
    glimpsed = (exposure < GLIMPSED) & (exposure * shares < GLIMPSED_AREA)
    cards = (both_sides > 0.1) & (boundary > 0) & (shares < CARD)
    enclosed = exposure < LEAST_EXPOSURE / 6
    hidden = (unseen & covered) | glimpsed | cards | enclosed
    return (hidden, enclosed) if proxy.areas @ ~hidden > LEAST_OUTER else (np.zeros_like(hidden),) * 2


def _candidate_links(proxy: Proxy, hidden: np.ndarray, shell: np.ndarray, graph: Graph) -> np.ndarray:
    """(e, 2) from each vertex at which the outer surface of a shell ends, to the nearest ones on other shells."""
    ends = (np.bincount(graph.rows, hidden[graph.indices], len(proxy)) > 0) | proxy.boundary.any(axis=1)
    seen, edge = np.flatnonzero(~hidden), np.flatnonzero(ends & ~hidden)
    # Any two shells differ in some bit of their numbers, so a few trees serve them all.
    links = [np.empty((0, 2), np.int64)]
    labels = np.zeros(len(proxy), np.int64)
    labels[seen] = np.unique(shell[seen], return_inverse=True)[1]
    for bit in range(int(labels.max()).bit_length()):
        for value in (0, 1):
            starts, goals = edge[labels[edge] >> bit & 1 == value], seen[labels[seen] >> bit & 1 != value]
            gaps, near = nearest_points(proxy.points[goals], proxy.points[starts])
            links.append(np.column_stack([starts, goals[near]])[gaps < REACH])
    starts, goals = np.divmod(np.unique(np.concatenate(links) @ [len(proxy), 1]), len(proxy))
    gaps, least = lengths_of(proxy.points[starts] - proxy.points[goals]), np.full(len(proxy), np.inf)
    np.minimum.at(least, starts, gaps)
    return np.column_stack([starts, goals])[gaps < least[starts] + 0.01]


def _turned(proxy: Proxy, backwards: np.ndarray) -> Proxy:
    """With the shells on these (n,) vertices facing the other way."""
    if not backwards.any():
        return proxy
    faces = flip_faces(proxy.faces, backwards[proxy.faces[:, 0]])
    return replace(proxy, faces=faces, facing=np.where(backwards[:, None], -proxy.facing, proxy.facing))


def find_layers(fine: Proxy, shells: np.ndarray) -> Layers:
    """For a mesh of unit area, whose vertices lie on (n,) connected shells."""
    proxy, cells, centres = fine, np.arange(len(fine)), np.arange(len(fine))
    if len(fine) > MOST_VERTICES:
        cells, centres = grid_cells(fine, MOST_VERTICES)
        proxy = fine.merged(cells, centres)
    graph, shell = proxy.graph(), shells[centres]
    light = _measure_occlusion(proxy, graph, shell)
    front, back = _pooled(shell, light.open, proxy.areas).T
    backwards = back > 2 * front + 0.02
    light = _Occlusion(*(np.where(backwards[:, None], each[:, ::-1], each) for each in light))
    hidden, enclosed = _find_hidden(proxy, shell, light)
    lengths = lengths_of(proxy.boundary)
    loops = proxy.regions(lengths > 0)
    covered = _pooled(loops, np.maximum(light.covered.max(axis=1), hidden), lengths) > 0.3
    links = choose_links(_turned(proxy, backwards), _candidate_links(proxy, hidden, shell, graph), shell, REACH)
    # Just past the edge of what is seen, a vertex stays with its own shell, even where another limb is nearer.
    seen = np.flatnonzero(~hidden)
    distances, nearest = nearest_sources(graph, seen)
    stand_ins = np.where(distances < 0.03, centres[seen[nearest]], -1)[cells]
    stand_ins[~hidden[cells]] = np.flatnonzero(~hidden[cells])
    linked = _turned(fine, backwards[cells]).with_links(centres[links])
    return Layers(
        replace(linked, boundary=fine.boundary * ~covered[cells, None]), hidden[cells], enclosed[cells], stand_ins
    )
