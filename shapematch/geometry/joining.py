"""Make one connected surface of separate pieces and across holes. Lengths are in units of √area."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.measures import lengths_of, unit
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.proxy import Proxy
from shapematch.geometry.topology import connected_labels, piece_labels

SPECK = 2e-4  # a piece with less of the area is never joined
SMALL = 0.02  # a piece with less of the area is joined only if it touches the rest
SMALL_IN_VIEW = 0.001  # the same where a camera saw it: whatever is in front cuts what is behind into small pieces
TOUCH, NEAR = 0.02, 0.1
WIDEST_HOLE = 0.14


class Pieces(NamedTuple):
    proxy: Proxy  # all vertices, with links between the pieces that are kept
    kept: np.ndarray  # (n,)
    loose: np.ndarray  # (n,) on small parts that are not joined, but lie too near to be debris
    joined: int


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


def join_pieces(proxy: Proxy) -> Pieces:
    """Link the pieces where they come closest, growing from the largest."""
    piece = pieces_of(proxy)
    shares = np.bincount(piece, proxy.areas)
    if len(shares) == 1:
        return Pieces(proxy, piece == 0, piece != 0, 0)
    small = min(SMALL_IN_VIEW if proxy.one_sided else SMALL, shares.max() / 4)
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
            large = waiting & (shares >= small)
            newest = large & (least <= least[large].min(initial=np.inf))
        contact = outside[newest[piece[outside]] & (gaps[outside] <= least[piece[outside]] + TOUCH / 2)]
        links.append(np.column_stack([contact, partners[contact]]))
    loose = ~attached & (least < np.where(waiting, NEAR, TOUCH))
    return Pieces(proxy.with_links(np.concatenate(links)), attached[piece], loose[piece], int(attached.sum()) - 1)
