"""Each node's closest point on the other shape, in position, normal, curvature and descriptor together.

The correspondences are hard: soft, averaged ones shrink thin limbs.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from shapematch.geometry.graph import Graph
from shapematch.jit import Real, kernel

# A node's row is its position (3), normal (3), curvature (2) and descriptor, each times its weight.
WIDTH, DESCRIPTOR_WIDTH = 24, 16


@intrinsic
def _squared_distance(_context: Any, ours: Any, node: Any, theirs: Any, other: Any) -> Any:
    """The squared distance between two rows of contiguous (k, WIDTH) float32 tables.

    Written as vector instructions: numba unrolls a loop this short into scalar ones, which are several times slower.
    """
    if not ours == theirs == types.float32[:, ::1]:
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row_type, rows = ir.VectorType(ir.FloatType(), WIDTH), []
        for first in (0, 2):
            table = context.make_array(ours)(context, builder, arguments[first])
            row = context.cast(builder, arguments[first + 1], signature.args[first + 1], types.intp)
            start = builder.gep(table.data, [builder.mul(row, row.type(WIDTH))])
            rows.append(builder.load(builder.bitcast(start, row_type.as_pointer()), align=4))
        difference = builder.fsub(*rows)
        terms, width = builder.fmul(difference, difference), WIDTH
        for parts in (3, 2, 2, 2):
            width //= parts
            lanes = ir.VectorType(ir.IntType(32), width)
            pieces = (lanes(list(range(part * width, (part + 1) * width))) for part in range(parts))
            terms = reduce(builder.fadd, [builder.shuffle_vector(terms, terms, piece) for piece in pieces])
        return builder.extract_element(terms, ir.IntType(32)(0))

    return types.float32(ours, node, theirs, other), generate


squared_distance: Callable[..., Real] = _squared_distance


@kernel
def improve_correspondences(
    ours: np.ndarray, graph: Graph, theirs: np.ndarray, their_graph: Graph, closest: np.ndarray
) -> None:
    """Try the neighbours' correspondences, then walk downhill over the other surface.

    A search of the whole surface would cost ten times more, and would let a hand jump to the hip that it touches.
    """
    indptr, indices, _ = graph
    their_indptr, their_indices, _ = their_graph
    for node in range(len(ours)):
        best = np.uint32(closest[node])
        least = squared_distance(ours, node, theirs, best)
        for slot in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            other = np.uint32(closest[np.uint32(indices[slot])])
            found = squared_distance(ours, node, theirs, other)
            best, least = (other, found) if found < least else (best, least)
        while True:
            start = best
            for slot in range(np.uint32(their_indptr[start]), np.uint32(their_indptr[start + 1])):
                other = np.uint32(their_indices[slot])
                found = squared_distance(ours, node, theirs, other)
                best, least = (other, found) if found < least else (best, least)
            if best == start:
                break
        closest[node] = best


def nearest_rows(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Each of our rows' nearest among theirs, by trying all."""
    padded = np.column_stack([ours, np.ones(len(ours), ours.dtype)])
    return (padded @ np.vstack([-2 * theirs.T, np.einsum("nd,nd->n", theirs, theirs)])).argmin(axis=1)


def both_nearest(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return nearest_rows(ours, theirs), nearest_rows(theirs, ours)
