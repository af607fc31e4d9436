"""Which triangle or point each sample sees. Screen points are (x right, y down, z towards the eye), in samples."""

import numpy as np

from shapematch.jit import kernel

FAR = -(2.0**40)  # the depth of a sample that sees nothing


@kernel
def draw_triangles(points: np.ndarray, faces: np.ndarray, depth: np.ndarray, seen: np.ndarray) -> None:
    """Keep the nearest triangle's depth and index at each sample, whichever way it is wound."""
    height, width = depth.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, bx, cx = points[a, 0], points[b, 0], points[c, 0]
        ay, by, cy = points[a, 1], points[b, 1], points[c, 1]
        left, right = max(int(np.ceil(min(ax, bx, cx))), 0), min(int(np.floor(max(ax, bx, cx))), width - 1)
        top, bottom = max(int(np.ceil(min(ay, by, cy))), 0), min(int(np.floor(max(ay, by, cy))), height - 1)
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if left > right or top > bottom or abs(area) < 1e-12:
            continue
        az, bz, cz = points[a, 2], points[b, 2], points[c, 2]
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                u = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                v = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                if u >= -1e-7 and v >= -1e-7 and u + v <= 1 + 1e-7:
                    z = az + u * (bz - az) + v * (cz - az)
                    if z > depth[y, x]:
                        depth[y, x] = z
                        seen[y, x] = face


@kernel
def draw_balls(points: np.ndarray, radius: float, depth: np.ndarray, seen: np.ndarray) -> None:
    """The same for a ball around each point."""
    height, width = depth.shape
    for point in range(len(points)):
        px, py, pz = points[point, 0], points[point, 1], points[point, 2]
        for y in range(max(int(np.ceil(py - radius)), 0), min(int(py + radius) + 1, height)):
            for x in range(max(int(np.ceil(px - radius)), 0), min(int(px + radius) + 1, width)):
                rise = radius * radius - (x - px) ** 2 - (y - py) ** 2
                if rise >= 0 and pz + np.sqrt(rise) > depth[y, x]:
                    depth[y, x] = pz + np.sqrt(rise)
                    seen[y, x] = point


@kernel
def unsigned_normals(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(n, 3) unit vertex normals of arbitrary sign. Faces wound against their neighbours do not cancel them."""
    normals = np.zeros((len(points), 3))
    for face in range(len(faces)):
        nx, ny, nz = face_normal(points, faces[face, 0], faces[face, 1], faces[face, 2])
        for corner in range(3):
            vertex = faces[face, corner]
            sign = -1.0 if normals[vertex, 0] * nx + normals[vertex, 1] * ny + normals[vertex, 2] * nz < 0 else 1.0
            normals[vertex, 0] += sign * nx
            normals[vertex, 1] += sign * ny
            normals[vertex, 2] += sign * nz
    for vertex in range(len(points)):
        length = np.sqrt(normals[vertex, 0] ** 2 + normals[vertex, 1] ** 2 + normals[vertex, 2] ** 2) + 1e-300
        for axis in range(3):
            normals[vertex, axis] /= length
    return normals


@kernel
def face_normal(points: np.ndarray, a: int, b: int, c: int) -> tuple[float, float, float]:
    """Twice the triangle's area vector."""
    ux, uy, uz = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
    vx, vy, vz = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1], points[c, 2] - points[a, 2]
    return uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
