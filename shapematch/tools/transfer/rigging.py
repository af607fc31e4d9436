"""Blend shapes and skeletons, which have directions and so must turn with the surface."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import weight_matrix
from shapematch.geometry.fields import smoothed
from shapematch.geometry.rotations import nearest_rotations
from shapematch.matching import Match
from shapematch.shape import Skin
from shapematch.tools.alignment import FLIP, alignment_between
from shapematch.tools.landing import landed_vertices
from shapematch.tools.matches import whole_surface
from shapematch.tools.nodes import spread_nodes
from shapematch.tools.transfer.blending import heaviest

SMOOTHING = 2  # a long offset would turn the map's small errors into wrinkles


@dataclass(frozen=True)
class LocalFrames:
    """How the surface around each of n points turns on its way from `start` to `end`."""

    start: np.ndarray  # (n, 3)
    end: np.ndarray  # (n, 3)
    rotations: np.ndarray  # (n, 3, 3); reflections if mirrored
    scale: float  # one for the whole shape
    mirrored: bool
    samples: np.ndarray  # (k,) a bounded number of the points, spread over the surface
    areas: np.ndarray  # (k,) what each of those stands for

    @classmethod
    def of(cls, result: Match) -> "LocalFrames":
        """At the source's vertices, towards the target."""
        start, end = result.source.vertices, landed_vertices(result)
        nodes = spread_nodes(whole_surface(result.source), start)
        motion = alignment_between(nodes, start, end, result.mirrored, result.matched)
        centre = start[nodes.origin].mean(axis=0)
        turns = nodes.rotations(start - centre, motion.inverse()(end) - centre, nodes.areas)
        blend = nodes.blend() @ smoothed(nodes.graph, turns.reshape(-1, 9), SMOOTHING)
        rotations = motion.rotation @ nearest_rotations(blend.reshape(-1, 3, 3))
        return cls(start, end, rotations, motion.scale, result.mirrored, nodes.origin, nodes.areas)

    def inverse(self) -> "LocalFrames":
        """At the same points, the other way."""
        back = self.rotations.transpose(0, 2, 1)
        return replace(self, start=self.end, end=self.start, rotations=back, scale=1 / self.scale)

    def turned(self, offsets: np.ndarray) -> np.ndarray:
        """(n, 3) offsets at the start, as offsets at the end."""
        return self.scale * np.einsum("nab,nb->na", self.rotations, offsets)


def _influences(skin: Skin) -> sparse.csr_array:
    return weight_matrix(skin.joints, skin.weights, len(skin.names))


def blended_skin(skin: Skin, weights: sparse.csr_array) -> Skin:
    """Each vertex keeps its strongest joints: four, or as many as the source's vertices have."""
    joints, shares = heaviest(weights @ _influences(skin), max(skin.joints.shape[1], 4))
    return replace(skin, joints=joints, weights=shares)


def moved_skeleton(skin: Skin, frames: LocalFrames) -> Skin:
    """The skin, whose weights are at the frames' points, with its joints taken from their start to their end.

    A joint turns with the skin that it moves, and keeps its place within the skin nearest to it.
    """
    start, end, rotations = (values[frames.samples] for values in (frames.start, frames.end, frames.rotations))
    influences, rest = _influences(skin)[frames.samples].tocsc(), skin.rest.copy()
    spread = start.var(axis=0).sum()
    for joint, parent in enumerate(skin.parents):
        offsets = skin.rest[joint, :3, 3] - start
        closeness = frames.areas / (np.einsum("kd,kd->k", offsets, offsets) / spread + 1e-3) ** 3
        own, above = influences[:, [joint, parent if parent >= 0 else joint]].toarray().T
        near = closeness * (own + above + 1e-6)
        places = end + frames.scale * np.einsum("kab,kb->ka", rotations, offsets)
        rest[joint, :3, 3] = near @ places / near.sum()
        moving = own * frames.areas if own.any() else near
        turn = nearest_rotations(np.tensordot(moving / moving.sum(), rotations, 1)[None], frames.mirrored)[0]
        # Joints' frames must stay right-handed for other programs to read them as rotations.
        rest[joint, :3, :3] = turn @ skin.rest[joint, :3, :3] * (FLIP if frames.mirrored else 1)
    return replace(skin, rest=rest)
