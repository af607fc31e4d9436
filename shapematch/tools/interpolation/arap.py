"""As-rigid-as-possible interpolation (Alexa, Cohen-Or, Levin 2000) on a graph of nodes.

Each node's rotation is interpolated at a steady rate, and the vertices near it are blended in its rotating frame.
One sparse solve a frame then places the nodes so that their links agree best with those turns.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import SuperLU, splu
from scipy.spatial.transform import Rotation

from shapematch.geometry.measures import lengths_of, unit
from shapematch.jit import kernel
from shapematch.tools.nodes import Nodes

STRAIN = 0.3  # a link whose ends disagree on it by this share of its length counts a quarter


def _unwrapped_turns(rotations: np.ndarray, links: np.ndarray) -> np.ndarray:
    """(k, 3) rotation vectors of up to a whole turn, so that a limb bent past 180° does not go back the short way.

    Neighbours' quaternions are given like signs, along the tree of links on which they agree best.
    """
    count, quaternions = len(rotations), Rotation.from_matrix(rotations).as_quat(canonical=True)
    agreement = np.abs(np.einsum("ed,ed->e", *quaternions[links.T]))
    tree = csgraph.minimum_spanning_tree(sparse.csr_array((2 - agreement, links.T.astype(np.int32)), (count, count)))
    order, parents = csgraph.breadth_first_order(tree, 0, directed=False)
    signs = np.where(np.einsum("kd,kd->k", quaternions, quaternions[np.maximum(parents, 0)]) < 0, -1.0, 1.0)
    for node in order[1:]:
        signs[node] *= signs[parents[node]]
    quaternions *= signs[:, None] * np.copysign(1, signs @ quaternions[:, 3])
    axes = quaternions[:, :3]
    return unit(axes) * 2 * np.arctan2(lengths_of(axes), quaternions[:, 3])[:, None]


@kernel
def _blend_motions(
    steering: np.ndarray, weights: np.ndarray, motions: np.ndarray, start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    """Each vertex under the blend of its nodes' (3, 7) motions, which act on [its start, its end, 1]."""
    moved = np.zeros_like(start)
    for point in range(len(start)):
        for rank in range(steering.shape[1]):
            node = np.uint32(steering[point, rank])
            for axis in range(3):
                total = motions[node, axis, 6]
                for k in range(3):
                    total += motions[node, axis, k] * start[point, k] + motions[node, axis, 3 + k] * end[point, k]
                moved[point, axis] += weights[point, rank] * total
    return moved


class RigidBlend:
    """Call it with t for the (n, 3) vertices between two aligned poses, both centred on the origin."""

    def __init__(self, nodes: Nodes, start: np.ndarray, end: np.ndarray) -> None:
        self._nodes, self._start, self._end = nodes, start, end
        count, links = nodes.graph.size, nodes.graph.links()
        self._shares = nodes.totals(nodes.areas) / nodes.areas.sum()
        self._centres = [nodes.centres(pose, nodes.areas) for pose in (start, end)]
        self._rotations = nodes.rotations(start, end, nodes.areas)
        self._turns = _unwrapped_turns(self._rotations, links)

        # Each link is seen from both its ends. A link across a gap that opens, or a tear in the map, counts for little.
        owners, others = nodes.graph.rows, nodes.graph.indices
        before, after = (centres[others] - centres[owners] for centres in self._centres)
        after = np.einsum("eba,eb->ea", self._rotations[owners], after)
        typical = np.median(lengths_of(before)) if len(links) else 1.0
        strain = lengths_of(after - before) / (STRAIN * np.maximum(lengths_of(before), typical))
        stiffness = 1 / (1 + strain**2) ** 2 + 1e-6
        rows = np.arange(len(owners))
        differences = sparse.csr_array(
            (np.repeat([1.0, -1.0], len(rows)), (np.r_[rows, rows], np.r_[others, owners])), (len(rows), count)
        )
        self._owners, self._links = owners, (before, after)
        self._gather = sparse.csr_array(differences.T * stiffness)
        held = sparse.csr_array(([1.0], ([0], [0])), (count, count))
        self._system = (self._gather @ differences + held).tocsc()

    @cached_property
    def _solver(self) -> SuperLU:
        return splu(self._system, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})

    def __getstate__(self) -> dict[str, object]:
        """SciPy's factorisation does not pickle."""
        return {name: value for name, value in vars(self).items() if name != "_solver"}

    def __call__(self, t: float) -> np.ndarray:
        turned = Rotation.from_rotvec(t * self._turns).as_matrix()
        wanted = np.einsum("eab,eb->ea", turned.take(self._owners, 0), (1 - t) * self._links[0] + t * self._links[1])
        places = self._solver.solve(self._gather @ wanted)
        places += self._shares @ ((1 - t) * self._centres[0] + t * self._centres[1] - places)
        linear = np.concatenate([(1 - t) * turned, t * turned @ self._rotations.transpose(0, 2, 1)], axis=2)
        shifts = places - np.einsum("kab,kb->ka", linear, np.hstack(self._centres))
        motions = np.concatenate([linear, shifts[:, :, None]], axis=2)
        return _blend_motions(self._nodes.steering, self._nodes.weights, motions, self._start, self._end)
