"""3-vectors as tuples, for kernels: numba keeps these in registers, where it would allocate a small array."""

import numpy as np

from shapematch.jit import Index, Real, kernel

Vector = tuple[Real, Real, Real]


@kernel
def row(table: np.ndarray, index: Index) -> tuple:
    at = np.uint64(index)  # unsigned, to spare numba's test for a negative index
    return table[at, 0], table[at, 1], table[at, 2]


@kernel
def set_row(table: np.ndarray, index: Index, a: tuple) -> None:
    at = np.uint64(index)
    table[at, 0], table[at, 1], table[at, 2] = a[0], a[1], a[2]


@kernel
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def times(factor: Real, a: Vector) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@kernel
def dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def normalised(a: Vector) -> Vector:
    return times(1 / np.sqrt(dot(a, a) + 1e-300), a)


@kernel
def transformed(matrices: np.ndarray, index: Index, a: Vector) -> Vector:
    """One of (n, 3, 3) matrices, times the vector."""
    m, at = matrices, np.uint64(index)
    return (
        m[at, 0, 0] * a[0] + m[at, 0, 1] * a[1] + m[at, 0, 2] * a[2],
        m[at, 1, 0] * a[0] + m[at, 1, 1] * a[1] + m[at, 1, 2] * a[2],
        m[at, 2, 0] * a[0] + m[at, 2, 1] * a[1] + m[at, 2, 2] * a[2],
    )


@kernel
def add_outer(matrices: np.ndarray, index: Index, a: Vector, b: Vector) -> None:
    """Add a bᵀ to one of (n, 3, 3) matrices."""
    m, at = matrices, np.uint64(index)
    for axis, factor in enumerate(a):
        m[at, axis, 0] += factor * b[0]
        m[at, axis, 1] += factor * b[1]
        m[at, axis, 2] += factor * b[2]
