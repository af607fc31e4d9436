"""Make one connected surface of separate pieces and across holes. Lengths are in units of √area."""

import numpy as np

from shapematch.geometry.measures import lengths_of, unit
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.proxy import Proxy
from shapematch.geometry.topology import connected_labels, piece_labels

SPECK = 2e-4  # a piece with less of the area is debris wherever it lies
SMALL = 0.02  # a piece with less of the area is debris unless it touches the rest
TOUCH = 0.02
WIDEST_HOLE = 0.14


def _cells(proxy: Proxy) -> np.ndarray:
    return np.concatenate([proxy.faces, proxy.links[:, [0, 1, 1]]])


def pieces_of(proxy: Proxy) -> np.ndarray:
    return piece_labels(_cells(proxy), len(proxy))


def links_across_holes(proxy: Proxy) -> np.ndarray:
    """(e, 2) links between boundary vertices that face each other, so that paths cross a hole as its surface."""
    is_boundary = lengths_of(proxy.boundary) > 0
    on_boundary = np.flatnonzero(is_boundary)
    if len(on_boundary) < 2:
        return np.empty((0, 2), np.int64)
    points, outward = proxy.points[on_boundary], unit(proxy.boundary[on_boundary])
    gaps, near = nearest_points(points, points, min(48, len(points)))
    across = unit(points[near] - points[:, None])
    ahead = np.minimum(np.einsum("nkd,nd->nk", across, outward), -np.einsum("nkd,nkd->nk", across, outward[near]))
    facing = (gaps < WIDEST_HOLE) & (ahead > 0.4)
    if len(proxy.faces):
        # A hole in a hand that lies on a thigh may face a hole in the thigh. A cloud's boundaries are too ragged.
        holes, pieces = (
            connected_labels(_cells(proxy), is_boundary.astype(np.int64))[on_boundary],
            pieces_of(proxy)[on_boundary],
        )
        facing &= (holes[near] == holes[:, None]) | (pieces[near] != pieces[:, None])
    start, slot = np.nonzero(facing)
    return on_boundary[np.column_stack([start, near[start, slot]])]


def joined(proxy: Proxy) -> tuple[Proxy, int, int]:
    """Link the pieces where they come closest. Also returns how many were joined, and how many left out as debris."""
    piece = pieces_of(proxy)
    shares = np.bincount(piece, proxy.areas)
    if len(shares) == 1:
        return proxy, 0, 0
    attached, waiting = np.zeros(len(shares), bool), shares >= min(SPECK, shares.max() / 10)
    newest = shares == shares.max()
    newest[newest.argmax() + 1 :] = False
    gaps, partners = np.full(len(proxy), np.inf), np.zeros(len(proxy), np.int64)
    links = [np.empty((0, 2), np.int64)]
    while newest.any():
        attached, waiting = attached | newest, waiting & ~newest
        inside, outside = np.flatnonzero(newest[piece]), np.flatnonzero(waiting[piece])
        if not len(outside):
            break
        found, near = nearest_points(proxy.points[inside], proxy.points[outside])
        closer = found < gaps[outside]
        gaps[outside[closer]], partners[outside[closer]] = found[closer], inside[near[closer]]
        least = np.full(len(shares), np.inf)
        np.minimum.at(least, piece[outside], gaps[outside])
        newest = least <= TOUCH
        if not newest.any():
            large = waiting & (shares >= min(SMALL, shares.max() / 4))
            newest = large & (least <= least[large].min(initial=np.inf))
        contact = outside[newest[piece[outside]] & (gaps[outside] <= least[piece[outside]] + TOUCH / 2)]
        links.append(np.column_stack([contact, partners[contact]]))
    whole = proxy.with_links(np.concatenate(links)).subset(np.flatnonzero(attached[piece]))
    return whole, int(attached.sum()) - 1, int((~attached).sum())
