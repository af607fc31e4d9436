"""Deformation transfer (Sumner and Popović 2004): the target deforms as the source does, at its own proportions.

Each edge e of the target should become A (F Rᵀ e + s r). F is the source's deformation gradient under the edge; R and s
turn and scale from the source's frame to the target's, and A is R once both have deformed. The residual r is what F
misses of that same edge on the source, which keeps detail finer than F. One sparse solve then fits the vertices.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from shapematch.geometry.measures import face_areas, face_sides, lengths_of, mesh_edges, sum_by
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.repair import weld
from shapematch.geometry.rotations import nearest_rotations
from shapematch.geometry.topology import piece_labels
from shapematch.shape import Shape
from shapematch.tools.matches import whole_surface
from shapematch.tools.transfer.frames import LocalFrames, local_rotations

COTANGENTS = 0.02, 10.0  # the range of an edge's weight; slivers would give any
WEAK_LINK = 0.01  # the weight of a link between two pieces, or of an edge that the map has torn
TORN = 4.0  # an edge that is this much longer on the source has its ends on different parts of it
STILL = 0.002  # of the largest offset: a vertex that moves less, and does not deform, is held
ANCHOR, SHORT = 0.2, 0.1  # the weight of the source's own offsets, and the share of the largest that counts as none
CLOUD_NEIGHBOURS = 8


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("nab,nb->na", matrices, vectors)


class _Gradients:
    """Call it with the source's (n, 3) offsets for two (n, 3, 3) fields: F, and the rotation of a wider patch."""

    def __init__(self, source: Shape) -> None:
        self._vertices, self._surface = source.vertices, whole_surface(source)
        faces, self._welded, _ = weld(source.vertices, source.faces)
        if len(faces):
            self._links = mesh_edges(faces)
        else:
            near = nearest_points(source.vertices, source.vertices, min(CLOUD_NEIGHBOURS, len(source.vertices)))[1]
            self._links = np.column_stack([np.indices(near.shape)[0].ravel(), near.ravel()])
        self._edges = self._along(source.vertices)
        spread = self._moments(self._edges)
        # Edges say nothing of the normal direction, which therefore just turns with the patch.
        self._damping = (0.01 * np.trace(spread, axis1=1, axis2=2) + 1e-200)[:, None, None]
        self._inverse = np.linalg.inv(spread + self._damping * np.eye(3))

    def _along(self, values: np.ndarray) -> np.ndarray:
        return values[self._links[:, 1]] - values[self._links[:, 0]]

    def _moments(self, edges: np.ndarray) -> np.ndarray:
        return sum_by(self._links, edges[:, :, None] * self._edges[:, None], len(self._vertices))

    def __call__(self, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turns = local_rotations(self._surface, self._vertices, self._vertices + offsets)[self._surface.proxy_of]
        gradients = (self._moments(self._edges + self._along(offsets)) + self._damping * turns) @ self._inverse
        return gradients[self._welded], turns


def _weighted_links(frames: LocalFrames, faces: np.ndarray, welded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh's edges with their cotangent weights, and weak links that hold its pieces, or a cloud, together."""
    vertices, origin, count = frames.end, welded[frames.surface.proxy.origin], len(frames.end)
    sides = face_sides(faces)
    opposite = vertices[np.roll(faces, 1, axis=1).ravel()]
    cosines = np.einsum("ed,ed->e", vertices[sides[:, 0]] - opposite, vertices[sides[:, 1]] - opposite)
    cotangents = cosines / np.repeat(4 * face_areas(vertices, faces) + 1e-300, 3)
    edges = sparse.coo_array((cotangents.clip(-1e6, 1e6), np.sort(sides).T), (count, count))
    edges.sum_duplicates()
    to_proxy = np.column_stack([welded, origin[frames.surface.proxy_of]])
    others = np.vstack([origin[frames.surface.proxy.graph().links()], to_proxy])
    pieces = piece_labels(faces, count)[others] if len(faces) else others
    others = others[pieces[:, 0] != pieces[:, 1]]
    links = np.vstack([np.column_stack(edges.coords), others])
    return links, np.r_[edges.data.clip(*COTANGENTS), np.full(len(others), WEAK_LINK)]


class DeformationTransfer:
    """Call it with the source's (n_source, 3) offsets for the target's. What does not move on the source stays still.

    The target has these `faces` and the vertices `frames.end`, and (n_target, n_source) `weights` locate those.
    """

    def __init__(self, source: Shape, faces: np.ndarray, weights: sparse.csr_array, frames: LocalFrames) -> None:
        self._gradients, self._weights, self._frames = _Gradients(source), weights, frames
        faces, self._welded, _ = weld(frames.end, faces)
        self._links, stiffness = _weighted_links(frames, faces, self._welded)
        rows, signs = np.repeat(np.arange(len(stiffness)), 2), np.tile([-1.0, 1.0], len(stiffness))
        self._differences = sparse.csr_array((signs, (rows, self._links.ravel())), (len(stiffness), len(frames.end)))
        self._edges, self._source_edges = (
            self._differences @ frames.end,
            self._differences @ (weights @ source.vertices),
        )
        lengths = lengths_of(self._edges)
        self._longest = TORN * (lengths + np.median(lengths)) / frames.scale
        self._is_whole = lengths_of(self._source_edges) < self._longest
        self._gather = sparse.csr_array(self._differences.T * (stiffness * np.where(self._is_whole, 1, WEAK_LINK)))
        self._laplacian = self._gather @ self._differences
        self._rotations = frames.rotations[cells := frames.surface.proxy_of]
        self._shares = (frames.areas / np.bincount(cells, minlength=len(frames.areas)).clip(1))[cells]

    def __call__(self, offsets: np.ndarray) -> np.ndarray:
        weights = self._without_strays(offsets)
        pulled, scale = weights @ offsets, self._frames.scale
        if not pulled.any():
            return pulled
        gradients, turns = ((weights @ each.reshape(-1, 9)).reshape(-1, 3, 3) for each in self._gradients(offsets))
        sizes, strains = lengths_of(pulled), lengths_of((gradients - np.eye(3)).reshape(-1, 9))
        free = (sizes > 0) & ((sizes > STILL * sizes.max()) | (strains > 10 * STILL))
        turns, region = nearest_rotations(turns), self._region_rotations(free)
        # A limb's swing is one rotation in space, so it is carried by one turn for the whole region that moves.
        carried = region @ turns @ region.transpose(0, 2, 1) @ self._rotations @ turns.transpose(0, 2, 1)
        shown = carried @ gradients @ self._rotations.transpose(0, 2, 1)
        moved_edges, wanted = self._source_edges + self._differences @ pulled, -self._edges
        for ends in self._links.T:
            residuals = (moved_edges - _apply(gradients[ends], self._source_edges)) * self._is_whole[:, None]
            wanted = wanted + (_apply(shown[ends], self._edges) + scale * _apply(carried[ends], residuals)) / 2
        # Where the surface stretches, edges alone let errors add up along a limb. So each vertex is also drawn to the
        # source's own offset, scaled to fit those edges: firmly where that offset is short for the stretch.
        turned = _apply(self._rotations, pulled)
        forces = self._laplacian @ turned
        turned *= np.vdot(turned, self._gather @ wanted) / (np.vdot(turned, forces) + 1e-300)
        stretch = np.average(((gradients - turns) ** 2).sum(axis=(1, 2))[free], weights=self._shares[free])
        lengths = (sizes + SHORT * sizes.max()) * scale / self._frames.size
        anchors, result = ANCHOR * stretch * self._shares / lengths**2, scale * _apply(region, pulled)
        pulls = self._gather @ wanted - self._laplacian @ result + anchors[:, None] * (turned - result)
        # A trace of the first guess places a shape that moves as a whole.
        system = sparse.csr_array(self._laplacian + sparse.diags_array(anchors + 1e-6 * self._shares + 1e-11))
        solver = splu(sparse.csc_array(system[free][:, free]), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        result[free] += solver.solve(pulls[free])
        return result[self._welded]

    def _without_strays(self, offsets: np.ndarray) -> sparse.csr_array:
        """A vertex that would be torn from most of its neighbours was mapped to the wrong lip. It takes one's place."""
        torn = self._links[lengths_of(self._differences @ (self._weights @ offsets)) > self._longest]
        places = np.arange(len(self._welded))
        is_stray = 2 * np.bincount(torn.ravel(), minlength=len(places)) > np.bincount(
            self._links.ravel(), minlength=len(places)
        )
        for ours, theirs in torn.T, torn.T[::-1]:
            moves = is_stray[ours] & ~is_stray[theirs]
            places[ours[moves]] = theirs[moves]
        return self._weights[places] if is_stray.any() else self._weights

    def _region_rotations(self, free: np.ndarray) -> np.ndarray:
        """(n, 3, 3) the mean of R over each connected region that moves."""
        inside = self._links[free[self._links].all(axis=1)]
        count, labels = connected_components(
            sparse.csr_array((np.ones(len(inside)), inside.T), (len(free),) * 2), False
        )
        return nearest_rotations(sum_by(labels, self._rotations, count), self._frames.mirrored)[labels]
