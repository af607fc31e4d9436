"""The rotation nearest to each of many 3×3 matrices."""

import numpy as np

from shapematch.jit import kernel


@kernel
def _entry(matrix: np.ndarray, rotation: np.ndarray, index: int, row: int, column: int) -> float:
    """Of matrix · rotationᵀ."""
    total = 0.0
    for k in range(3):
        total += matrix[index, row, k] * rotation[index, column, k]
    return total


@kernel
def turn_towards(matrices: np.ndarray, rotations: np.ndarray, index: int) -> None:
    """One Cayley step (Zhang, Jacobson, Alexa 2021) that raises tr(rotationᵀ matrix). A reflection stays one."""
    m, r = matrices, rotations
    xx, xy, xz = _entry(m, r, index, 0, 0), _entry(m, r, index, 0, 1), _entry(m, r, index, 0, 2)
    yx, yy, yz = _entry(m, r, index, 1, 0), _entry(m, r, index, 1, 1), _entry(m, r, index, 1, 2)
    zx, zy, zz = _entry(m, r, index, 2, 0), _entry(m, r, index, 2, 1), _entry(m, r, index, 2, 2)
    trace, tx, ty, tz = xx + yy + zz, zy - yz, xz - zx, yx - xy
    xy, xz, yz = xy + yx, xz + zx, yz + zy
    # A Gershgorin bound keeps the system below positive definite, however far the rotation has to go.
    bound = max(2 * xx + abs(xy) + abs(xz), 2 * yy + abs(xy) + abs(yz), 2 * zz + abs(xz) + abs(yz))
    shift = trace + 1.000001 * np.sqrt(max(trace, bound - trace) ** 2 + tx * tx + ty * ty + tz * tz) + 1e-30
    a, d, f = shift - 2 * xx, shift - 2 * yy, shift - 2 * zz
    ca, cb, cc = d * f - yz * yz, xz * yz + xy * f, xy * yz + xz * d
    cd, ce, cf = a * f - xz * xz, xy * xz + a * yz, a * d - xy * xy
    x, y, z = ca * tx + cb * ty + cc * tz, cb * tx + cd * ty + ce * tz, cc * tx + ce * ty + cf * tz
    w = a * ca - xy * cb - xz * cc
    scale = 2 / (x * x + y * y + z * z + w * w + 1e-300)
    for column in range(3):
        p, q, s = r[index, 0, column], r[index, 1, column], r[index, 2, column]
        u, v, t = y * s - z * q, z * p - x * s, x * q - y * p
        r[index, 0, column] = p + scale * (w * u + y * t - z * v)
        r[index, 1, column] = q + scale * (w * v + z * u - x * t)
        r[index, 2, column] = s + scale * (w * t + x * v - y * u)


@kernel
def nearest_rotations(matrices: np.ndarray, mirrored: bool = False) -> np.ndarray:
    """(n, 3, 3) rotations, or reflections if `mirrored`, nearest to the matrices."""
    rotations = np.zeros_like(matrices)
    for index in range(len(matrices)):
        # The best of the four axis-aligned half turns is never the saddle opposite the answer.
        x, y, z = matrices[index, 0, 0], matrices[index, 1, 1], matrices[index, 2, 2]
        best = -np.inf
        for sx, sy in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            sz = -sx * sy if mirrored else sx * sy
            if sx * x + sy * y + sz * z > best:
                best = sx * x + sy * y + sz * z
                rotations[index, 0, 0], rotations[index, 1, 1], rotations[index, 2, 2] = sx, sy, sz
        for _ in range(6):
            turn_towards(matrices, rotations, index)
    return rotations


def rotations_about(axes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """(k, 3, 3) turns by (k,) radians about (k, 3) unit axes, or about one. SciPy's takes 0.2 s to import."""
    cross = np.cross(np.eye(3), axes[..., None, :])
    sines, cosines = np.sin(angles)[:, None, None], np.cos(angles)[:, None, None]
    return np.eye(3) + sines * cross + (1 - cosines) * (cross @ cross)
