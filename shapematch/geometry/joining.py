"""Make one connected surface of separate pieces and across holes. Lengths are in units of √area."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.measures import dots, lengths_of, unit
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.proxy import Proxy

# Shares of the area. A speck is never joined, a crumb only where it touches, and a fragment only from within reach.
SPECK, CRUMB, FRAGMENT = 2e-4, 0.003, 0.02
CRUMB_IN_VIEW = 0.001  # whatever is in front of a camera cuts what is behind into small pieces
TOUCH, NEAR, REACH = 0.02, 0.1, 0.5
WIDEST_HOLE = 0.14
LONGEST_SHORTCUT = 0.35  # a link that would save a longer way round is between limbs that only lie close
LANDMARKS = 7


class Pieces(NamedTuple):
    proxy: Proxy  # all vertices, with links between the pieces that are kept
    kept: np.ndarray  # (n,)
    loose: np.ndarray  # (n,) on small parts that are not joined, but lie too near to be debris
    joined: int


def _bound_distances(proxy: Proxy, pairs: np.ndarray) -> np.ndarray:
    """Lower bounds on the geodesics between (e, 2) vertices: the triangle inequality, from far-apart landmarks."""
    graph, (a, b) = proxy.graph(), pairs.T
    bounds, spacing, landmark = np.zeros(len(pairs)), np.full(len(pairs), np.inf), lengths_of(proxy.points[a]).argmax()
    for _ in range(LANDMARKS):
        distances = nearest_sources(graph, [a[landmark]])[0]
        from_a, from_b = (np.nan_to_num(distances[end], posinf=0) for end in (a, b))
        bounds, spacing = np.maximum(bounds, abs(from_a - from_b)), np.minimum(spacing, distances[a])
        landmark = np.nan_to_num(spacing, posinf=0.5).argmax()  # another piece may be mere debris
    return bounds


def choose_links(proxy: Proxy, links: np.ndarray, piece: np.ndarray, reach: float) -> np.ndarray:
    """Of (e, 2) candidate links, those at the strongest contacts that connect the (n,) pieces, and all others that are
    no shortcut. A contact is a stretch of one piece whose links lead to one other piece."""
    if not len(links):
        return links
    (a, b), partner = links.T, np.full(len(proxy), -1)
    partner[a] = piece[b]
    contact = np.unique(proxy.regions(partner)[a] * len(proxy) + piece[b], return_inverse=True)[1]
    # At a joint one piece carries on where the other ends; where limbs touch, they face each other.
    alike = (1 + dots(unit(proxy.facing[a]), unit(proxy.facing[b]))) / 2
    near = 1 - lengths_of(proxy.points[a] - proxy.points[b]) / reach
    strengths = np.bincount(contact, alike**2 * near * np.sqrt(proxy.areas[a]) / np.bincount(a)[a])
    ends = np.empty((len(strengths), 2), np.int64)
    ends[contact] = piece[links]
    group, in_tree = np.arange(piece.max() + 1), np.zeros(len(strengths), bool)
    for each in np.argsort(-strengths):  # Kruskal's maximum spanning forest
        if (ours := group[ends[each, 0]]) != (theirs := group[ends[each, 1]]):
            group[group == ours], in_tree[each] = theirs, True
    chosen = in_tree[contact]
    if not chosen.all():
        chosen[~chosen] = _bound_distances(proxy.with_links(links[chosen]), links[~chosen]) < LONGEST_SHORTCUT
    return links[chosen]


def links_across_holes(proxy: Proxy) -> np.ndarray:
    """(e, 2) links between boundary vertices that face each other, so that paths cross a hole as its surface."""
    is_boundary = lengths_of(proxy.boundary) > 0
    on_boundary = np.flatnonzero(is_boundary)
    if len(on_boundary) < 2:
        return np.empty((0, 2), np.int64)
    points, outward, normals = (
        proxy.points[on_boundary],
        *(unit(v[on_boundary]) for v in (proxy.boundary, proxy.facing)),
    )
    gaps, near = nearest_points(points, points, min(40, len(points)))
    a, slot = np.nonzero(gaps < WIDEST_HOLE)
    b = near[a, slot]
    across = unit(points[b] - points[a])
    facing = (dots(across, outward[a]) > 0.4) & (dots(across, outward[b]) < -0.4)
    a, b, across, piece = a[facing], b[facing], across[facing], proxy.regions()
    links = on_boundary[np.column_stack([a, b])]
    # Two silhouettes fall away into the gap between them, where the sides of a hole lie in one smooth surface.
    chosen = dots(across, normals[a] - normals[b]) < 1
    if len(proxy.faces):  # a cloud's boundaries are too ragged to tell one hole from the next
        chosen &= np.equal(*proxy.regions(is_boundary)[links.T])
    return choose_links(proxy, links[chosen | np.not_equal(*piece[links.T])], piece, WIDEST_HOLE)


def join_pieces(proxy: Proxy) -> Pieces:
    """Link the pieces where they come closest, growing from the largest."""
    piece = proxy.regions()
    shares = np.bincount(piece, proxy.areas)
    if len(shares) == 1:
        return Pieces(proxy, piece == 0, piece != 0, 0)
    reach = np.where(shares >= (CRUMB_IN_VIEW if proxy.one_sided else CRUMB), REACH, 0)
    reach[shares >= min(FRAGMENT, shares.max() / 4)] = np.inf
    attached, waiting = np.zeros(len(shares), bool), shares >= min(SPECK, shares.max() / 10)
    newest = shares == shares.max()
    newest[newest.argmax() + 1 :] = False
    gaps, partners = np.full(len(proxy), np.inf), np.zeros(len(proxy), np.int64)
    links = [np.empty((0, 2), np.int64)]
    while newest.any():
        attached, waiting = attached | newest, waiting & ~newest
        inside, outside = np.flatnonzero(newest[piece]), np.flatnonzero(~attached[piece])
        found, near = nearest_points(proxy.points[inside], proxy.points[outside])
        closer = found < gaps[outside]
        gaps[outside[closer]], partners[outside[closer]] = found[closer], inside[near[closer]]
        least = np.full(len(shares), np.inf)
        np.minimum.at(least, piece[outside], gaps[outside])
        newest = waiting & (least <= TOUCH)
        if not newest.any():
            large = waiting & (least < reach)
            newest = large & (least <= least[large].min(initial=np.inf))
        contact = outside[newest[piece[outside]] & (gaps[outside] <= least[piece[outside]] + TOUCH / 2)]
        links.append(np.column_stack([contact, partners[contact]]))
    loose = ~attached & (least < np.where(waiting, NEAR, TOUCH))
    return Pieces(proxy.with_links(np.concatenate(links)), attached[piece], loose[piece], int(attached.sum()) - 1)
