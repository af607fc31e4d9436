"""The as-rigid-as-possible energy Σ spring_ij |(x_i − x_j) − R_i (p_i − p_j)|² (Sorkine and Alexa 2007).

All nodes share one scale. A scale for each node gains nothing.
"""

import numpy as np

from shapematch.jit import kernel
from shapematch.matching.prepare.levels import Level

ZERO = np.float32(0)


@kernel
def link_vectors(level: Level) -> np.ndarray:
    """(links, 3) p_i − p_j."""
    indptr, indices, _ = level.graph
    vectors = np.empty((len(indices), 3), np.float32)
    for node in range(len(level.points)):
        for slot in range(indptr[node], indptr[node + 1]):
            for axis in range(3):
                vectors[slot, axis] = level.points[node, axis] - level.points[indices[slot], axis]
    return vectors


@kernel
def local_maps(level: Level, rest: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(k, 3, 3) Σ spring · (x_i − x_j)(p_i − p_j)ᵀ over Σ spring · |p_i − p_j|², whose nearest rotation is R_i."""
    indptr, indices, _ = level.graph
    springs, maps = level.springs, np.empty((len(positions), 3, 3), np.float32)
    for node in range(len(positions)):
        xx = xy = xz = yx = yy = yz = zx = zy = zz = ZERO
        size = np.float32(1e-20)
        for slot in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            other, spring = np.uint32(indices[slot]), springs[slot]
            u, v, w = rest[slot, 0], rest[slot, 1], rest[slot, 2]
            x = spring * (positions[node, 0] - positions[other, 0])
            y = spring * (positions[node, 1] - positions[other, 1])
            z = spring * (positions[node, 2] - positions[other, 2])
            xx, xy, xz, yx, yy, yz = xx + x * u, xy + x * v, xz + x * w, yx + y * u, yy + y * v, yz + y * w
            zx, zy, zz, size = zx + z * u, zy + z * v, zz + z * w, size + spring * (u * u + v * v + w * w)
        maps[node, 0, 0], maps[node, 0, 1], maps[node, 0, 2] = xx / size, xy / size, xz / size
        maps[node, 1, 0], maps[node, 1, 1], maps[node, 1, 2] = yx / size, yy / size, yz / size
        maps[node, 2, 0], maps[node, 2, 1], maps[node, 2, 2] = zx / size, zy / size, zz / size
    return maps


@kernel
def add_spring_forces(
    level: Level, rest: np.ndarray, positions: np.ndarray, rotations: np.ndarray, scale: float, forces: np.ndarray
) -> np.ndarray:
    """Add the springs' pull on each node to `forces`, and return the (k,) energy at each."""
    indptr, indices, _ = level.graph
    springs, r, size = level.springs, rotations, np.float32(scale)
    energies = np.empty(len(positions), np.float32)
    for node in range(len(positions)):
        fx = fy = fz = energy = ZERO
        for slot in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            other, half = np.uint32(indices[slot]), springs[slot] * np.float32(0.5)
            u, v, w = size * rest[slot, 0], size * rest[slot, 1], size * rest[slot, 2]
            x = r[node, 0, 0] * u + r[node, 0, 1] * v + r[node, 0, 2] * w - positions[node, 0] + positions[other, 0]
            y = r[node, 1, 0] * u + r[node, 1, 1] * v + r[node, 1, 2] * w - positions[node, 1] + positions[other, 1]
            z = r[node, 2, 0] * u + r[node, 2, 1] * v + r[node, 2, 2] * w - positions[node, 2] + positions[other, 2]
            fx, fy, fz, energy = fx + half * x, fy + half * y, fz + half * z, energy + half * (x * x + y * y + z * z)
            forces[other, 0] -= half * x
            forces[other, 1] -= half * y
            forces[other, 2] -= half * z
        forces[node, 0] += fx
        forces[node, 1] += fy
        forces[node, 2] += fz
        energies[node] = energy
    return energies


@kernel
def bending_rates(level: Level, rotations: np.ndarray) -> np.ndarray:
    """(k,) how fast the rotations change about each node, per unit length."""
    indptr, indices, _ = level.graph
    flat, rates = rotations.reshape(-1, 9), np.empty(len(rotations), np.float32)
    for node in range(len(flat)):
        total = ZERO
        for slot in range(indptr[node], indptr[node + 1]):
            for entry in range(9):
                total += level.springs[slot] * (flat[node, entry] - flat[indices[slot], entry]) ** 2
        rates[node] = np.sqrt(total / level.areas[node])
    return rates


@kernel
def solve_step(level: Level, hessians: np.ndarray, forces: np.ndarray, iterations: int) -> np.ndarray:
    """The (k, 3) step that solves (springs' Laplacian + hessians) step = forces, by preconditioned conjugate gradients.

    `hessians` are (k, 3, 3) symmetric blocks, which change at every call, so no factorisation could be kept.
    """
    indptr, indices, _ = level.graph
    springs, count = level.springs, len(forces)
    blocks, inverses = np.empty((count, 6), np.float32), np.empty((count, 6), np.float32)
    for node in range(count):
        own = np.float32(1e-6)
        for slot in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            own += springs[slot]
        a, d, f = hessians[node, 0, 0] + own, hessians[node, 1, 1] + own, hessians[node, 2, 2] + own
        b, c, e = hessians[node, 0, 1], hessians[node, 0, 2], hessians[node, 1, 2]
        cofactors = (d * f - e * e, c * e - b * f, b * e - c * d, a * f - c * c, b * c - a * e, a * d - b * b)
        determinant = a * cofactors[0] + b * cofactors[1] + c * cofactors[2]
        for entry, value in enumerate((a, b, c, d, e, f)):
            blocks[node, entry], inverses[node, entry] = value, cofactors[entry] / determinant
    step, direction, product = np.zeros_like(forces), np.zeros_like(forces), np.empty_like(forces)
    flat_step, flat_direction, flat_product, flat_forces = (
        step.ravel(),
        direction.ravel(),
        product.ravel(),
        forces.ravel(),
    )
    previous = np.float32(1)
    for _iteration in range(iterations):
        remaining = ZERO
        for node in range(count):
            u, v, w = forces[node, 0], forces[node, 1], forces[node, 2]
            x, y, z = _times(inverses, node, u, v, w)
            product[node, 0], product[node, 1], product[node, 2] = x, y, z
            remaining += u * x + v * y + w * z
        if remaining < 1e-20:
            break
        kept, previous, curvature = remaining / previous, remaining, ZERO
        for entry in range(3 * count):
            flat_direction[entry] = flat_product[entry] + kept * flat_direction[entry]
        for node in range(count):
            u, v, w = direction[node, 0], direction[node, 1], direction[node, 2]
            x, y, z = _times(blocks, node, u, v, w)
            for slot in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
                other, spring = np.uint32(indices[slot]), springs[slot]
                x, y, z = (
                    x - spring * direction[other, 0],
                    y - spring * direction[other, 1],
                    z - spring * direction[other, 2],
                )
            product[node, 0], product[node, 1], product[node, 2] = x, y, z
            curvature += u * x + v * y + w * z
        if not curvature > 0:
            break
        length = remaining / curvature
        for entry in range(3 * count):
            flat_step[entry] += length * flat_direction[entry]
            flat_forces[entry] -= length * flat_product[entry]
    return step


@kernel
def _times(blocks: np.ndarray, node: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A symmetric 3×3 block, stored as its upper triangle, times a vector."""
    return (
        blocks[node, 0] * x + blocks[node, 1] * y + blocks[node, 2] * z,
        blocks[node, 1] * x + blocks[node, 3] * y + blocks[node, 4] * z,
        blocks[node, 2] * x + blocks[node, 4] * y + blocks[node, 5] * z,
    )
