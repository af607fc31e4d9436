"""Small shapes and files for the tests of shapematch.io."""

import io
import struct
from functools import partial

import numpy as np
import scipy.io

from shapematch.io import load
from shapematch.shape import Groups, Shape, Skin, Texture

# A house: a square floor, four walls and a roof of four triangles.
VERTICES = np.array([[x, y, z] for z in (0, 1) for x, y in ((0, 0), (2, 0), (2, 3), (0, 3))] + [[1, 1.5, 2.25]]) + 0.1
POLYGONS = [
    [0, 3, 2, 1],
    [0, 1, 5, 4],
    [4, 5, 8],
    [5, 6, 8],
    [1, 2, 6, 5],
    [2, 3, 7, 6],
    [3, 0, 4, 7],
    [6, 7, 8],
    [7, 4, 8],
]


def fans(polygons):
    return np.array([[p[0], p[i], p[i + 1]] for p in polygons for i in range(1, len(p) - 1)])


def texture(seed):
    return Texture.from_image(np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8))


def house():
    """With every attribute that a Shape can have, and a seam at every edge of every polygon."""
    random = np.random.default_rng(0)
    rest = np.array([np.eye(4)] * 6)
    rest[:, :3, 3] = random.normal(size=(6, 3))
    rest[1, :2, :2] = [[0, -1], [1, 0]]
    weights = -np.sort(-random.dirichlet(np.ones(5), 9))
    joints = np.array([random.permutation(6)[:5] for _ in VERTICES])
    return Shape(
        VERTICES,
        fans(POLYGONS),
        name="house",
        system="RAS",
        polygon_sizes=np.array(list(map(len, POLYGONS))),
        uvs=fans([random.integers(0, 64, (len(polygon), 2)) / 64 for polygon in POLYGONS]),
        textures=(texture(0), texture(1)),
        face_textures=np.repeat([-1, 0, 1, 0, 1], [2, 2, 2, 6, 2]),
        colors=random.integers(0, 256, (9, 3)) / 255,
        scalars={"heat": random.integers(0, 9, 9) / 8, "part": np.arange(9) % 3},
        groups=Groups(np.repeat([0, 1, 2, 1, 2], [2, 2, 2, 6, 2]), ("floor", "outer wall", "tôit #1")),
        skin=Skin(joints, weights, tuple("abcdef"), np.array([-1, 0, 1, 1, -1, 4]), rest),
        morphs={"lean": random.normal(size=(9, 3)), "sag": random.normal(size=(9, 3))},
    )


def loaded(folder, name, content, read=load):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read(folder / name)


def rows(values, start="", gap=" "):
    return "".join(start + gap.join(map(str, row)) + "\n" for row in values)


def ply_header(encoding, vertices=9, faces=9):
    return (
        f"ply\nformat {encoding} 1.0\nelement vertex {vertices}\n"
        + rows("xyz", "property double ")
        + f"element face {faces}\nproperty list uchar int vertex_indices\nend_header\n"
    )


def pcd_header(encoding, points=9):
    return f"VERSION .7\nFIELDS x y z\nSIZE 8 8 8\nTYPE F F F\nCOUNT 1 1 1\nPOINTS {points}\nDATA {encoding}\n"


def saved(write, value):
    write(stream := io.BytesIO(), value)
    return stream.getvalue()


def foreign_files():
    """The house (or its vertices) as other programs write it, by file name."""
    points, counted = VERTICES.tolist(), [[len(polygon), *polygon] for polygon in POLYGONS]
    big_endian = VERTICES.astype(">f8").tobytes() + b"".join(struct.pack(f">B{len(c) - 1}i", *c) for c in counted)
    by_field = VERTICES.T.tobytes()
    literals = b"".join(b"\x17" + by_field[start : start + 24] for start in range(0, 216, 24))  # LZF, with no repeats
    surface = dict(zip("XYZ", VERTICES.T, strict=True), TRIV=fans(POLYGONS) + 1.0)
    files = {
        "a.obj": rows(points, "v ") + rows([np.add(polygon, 1) for polygon in POLYGONS], "f "),
        "a.off": "OFF\n9 9 0\n" + rows(points) + rows(counted),
        "text.ply": ply_header("ascii") + rows(points) + rows(counted),
        "big.ply": ply_header("binary_big_endian").encode() + big_endian,
        "a.mat": saved(partial(scipy.io.savemat, do_compression=True), {"note": "hi", "N": surface | {"of": {}}}),
        "cloud.xyz": rows(points),
        "cloud.pts": "9\n" + rows(points),
        "cloud.npy": saved(np.save, VERTICES),
        "cloud_text.pcd": pcd_header("ascii") + rows(points),
        "cloud_binary.pcd": pcd_header("binary").encode() + VERTICES.tobytes(),
        "cloud_packed.pcd": pcd_header("binary_compressed").encode()
        + struct.pack("<II", len(literals), 216)
        + literals,
    }
    return {name: content.encode() if isinstance(content, str) else content for name, content in files.items()}
