"""How fast files load, beside each peer that keeps a file's vertex order. CPU time, best of several runs.

python benchmarks/loading.py [VERTICES...]
"""

import importlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import shapematch

PEERS = {  # module: the suffixes that it reads, and how
    "trimesh": (
        (".ply", ".obj", ".off", ".stl", ".glb"),
        # An STL has no shared vertices until it is welded, as ours is.
        lambda peer, path: peer.load_mesh(path, process=path.endswith(".stl"), maintain_order=True),
    ),
    "potpourri3d": ((".ply", ".obj", ".off", ".stl"), lambda peer, path: peer.read_mesh(path)),
    "igl": ((".ply", ".obj", ".off"), lambda peer, path: peer.read_triangle_mesh(path)),
    "pyminiply": ((".ply",), lambda peer, path: peer.read(path)),
}


def torus(count):
    side = round(count**0.5)
    around, tube = np.indices((side, side)).reshape(2, -1) * 2 * np.pi / side
    radius = 3 + np.cos(tube)
    vertices = np.column_stack([radius * np.cos(around), radius * np.sin(around), np.sin(tube)])
    grid = np.arange(side * side).reshape(side, side)
    a, b, c, d = (np.roll(grid, shift, (0, 1)).ravel() for shift in ((0, 0), (-1, 0), (-1, -1), (0, -1)))
    return vertices, np.column_stack([a, b, c, a, c, d]).reshape(-1, 3)


def seconds(repeats, function, *arguments):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def main(counts):
    peers = {name: importlib.import_module(name) for name in PEERS if importlib.util.find_spec(name)}
    print("| Vertices | Format | shapematch, ms | Fastest peer | Peer, ms | Peer / ours |\n|---|---|---|---|---|---|")
    for count in counts:
        vertices, faces = torus(count)
        repeats = 9 if count < 50_000 else 2
        for suffix in ".ply", ".obj", ".off", ".stl", ".glb":
            # As files usually are: six decimals in text, and single precision otherwise.
            rounded = vertices.round(6) if suffix in (".obj", ".off") else vertices.astype(np.float32)
            with tempfile.TemporaryDirectory() as folder:
                shapematch.Shape(rounded, faces).save(path := str(Path(folder, "torus" + suffix)))
                ours = seconds(repeats, shapematch.load, path)
                theirs, name = min(
                    (seconds(repeats, PEERS[name][1], peer, path), name)
                    for name, peer in peers.items()
                    if suffix in PEERS[name][0]
                )
            cells = (
                f"{len(vertices):,}",
                suffix,
                f"{1e3 * ours:.1f}",
                name,
                f"{1e3 * theirs:.1f}",
                f"{theirs / ours:.1f}",
            )
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [5_000, 300_000])
