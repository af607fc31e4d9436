"""What a registration hands over to be upsampled."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shapematch.geometry.graph import Graph

PinWeights = tuple[sparse.csr_array, sparse.csr_array]  # (p, n_source) and (p, n_target) barycentric weights


@dataclass(frozen=True, eq=False)
class NodeMotion:
    """How the k nodes of a deformation graph on the source move onto the target."""

    graph: Graph
    rest: np.ndarray  # (k, 3) in the source's unit-area frame
    cells: np.ndarray  # (source proxy,) the node of each proxy vertex
    positions: np.ndarray  # (k, 3) in the target's unit-area frame
    linear: np.ndarray  # (k, 3, 3) rotations times the scale; reflections if mirrored
    correspondences: np.ndarray  # (k,) a target proxy vertex for each node
    overlap: np.ndarray  # (k,) from 0 to 1; at 0 a node has no counterpart, and hangs rigidly on the others
    mirrored: bool
    pins: PinWeights | None = None
