"""Initialisation: each set normalised, subsets of it, and the initial maps."""

import math

import numpy as np
import torch

from shapematch.transport.space import Space
from shapematch.transport.subsets import draw_points, subsample

from .frames import SIGNED_AXES, Frame, axis_alignments, frame_of, skew_signed, tail_axes
from .schatten import best_map

_DRAWN_POINTS = 100_000  # of a larger scan, among which farthest points are chosen


class NormalisedSet:
    """One set in its own frame, sorted by value so that the order in which the items came cannot matter."""

    def __init__(self, space: Space, whiten: bool) -> None:
        key = (space.coordinates * np.random.default_rng(0).normal(size=space.coordinates.shape[1])).sum(axis=1)
        self.order = np.lexsort((space.weights, key))
        points, weights = space.coordinates[self.order], space.weights[self.order]
        self.frame: Frame = frame_of(points, weights, whiten)
        self.points = self.frame(points)
        self.space = Space(self.points, weights=weights)

    def subset(self, size: int, wide: bool, rng: np.random.Generator) -> Space:
        return thin_out(draw_points(self.space, size if wide else _DRAWN_POINTS, rng)[0], size, wide, rng)


def thin_out(space: Space, size: int, wide: bool, rng: np.random.Generator) -> Space:
    """In many dimensions the farthest points are only the outliers, so a random draw stands for the set better."""
    return (draw_points(space, size, rng) if wide else subsample(space, size))[0]


def initial_maps(
    first: NormalisedSet, second: NormalisedSet, proper: bool, restarts: int, rng: np.random.Generator
) -> np.ndarray:
    """(s, e, d): the alignments of the principal axes and of the fourth moments' axes, and some random maps."""
    sides = first, second
    principal = [side.frame.axes for side in sides]
    tails = [tail_axes(side.points, side.space.weights) for side in sides]
    shared = min(map(len, principal))
    maps = [axis_alignments(principal[0], principal[1], proper)]
    if shared <= SIGNED_AXES:
        white = [frame_of(side.points, side.space.weights, whiten=True) for side in sides]
        maps.append(white[1].inverse @ axis_alignments(tails[0], tails[1], proper) @ white[0].scaling)
    else:
        for axes in (principal, tails):
            signed = [
                skew_signed(own[:, :shared], side.points, side.space.weights)
                for own, side in zip(axes, sides, strict=True)
            ]
            maps.append((signed[1] @ signed[0].T)[None])
    random = torch.from_numpy(rng.normal(size=(restarts, *maps[0].shape[1:])))
    return np.concatenate([*maps, best_map(random, math.inf, proper).numpy()])
