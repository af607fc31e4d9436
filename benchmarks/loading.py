"""How fast files are read and written, beside each peer that keeps a file's vertex order. Best processor time.

python benchmarks/loading.py [VERTICES...]
"""

import importlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import shapematch

READERS = {  # module: the suffixes that it reads, and how
    "trimesh": (
        (".ply", ".obj", ".off", ".stl", ".glb"),
        # An STL has no shared vertices until it is welded, as ours is.
        lambda peer, path: peer.load_mesh(path, process=path.endswith(".stl"), maintain_order=True),
    ),
    "potpourri3d": ((".ply", ".obj", ".off", ".stl"), lambda peer, path: peer.read_mesh(path)),
    "igl": ((".ply", ".obj", ".off"), lambda peer, path: peer.read_triangle_mesh(path)),
    "pyminiply": ((".ply",), lambda peer, path: peer.read(path)),
}
WRITERS = {
    "trimesh": (
        (".ply", ".obj", ".off", ".stl", ".glb"),
        lambda peer, path, vertices, faces: peer.Trimesh(vertices, faces, process=False).export(path),
    ),
    "igl": ((".ply", ".obj", ".off"), lambda peer, *mesh: peer.write_triangle_mesh(*mesh)),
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


def compare(job, ours, peers, repeats, path, *mesh):
    """A row of the table."""
    own = seconds(repeats, ours, path, *mesh)
    theirs, name = min(
        (seconds(repeats, function, importlib.import_module(name), path, *mesh), name)
        for name, (suffixes, function) in peers.items()
        if path.endswith(suffixes) and importlib.util.find_spec(name)
    )
    print(f"| {job} | {1e3 * own:.2f} | {name} | {1e3 * theirs:.2f} | {theirs / own:.1f} |", flush=True)


def save(path, vertices, faces):
    shapematch.Shape(vertices, faces).save(path)


def main(counts):
    print("| Vertices | Job | shapematch, ms | Fastest peer | Peer, ms | Peer / ours |\n|---|---|---|---|---|---|")
    for count in counts:
        vertices, faces = torus(count)
        repeats = 9 if count < 50_000 else 2
        # As files usually are: six decimals in text, and single precision otherwise.
        rounded, single = vertices.round(6), vertices.astype(np.float32).astype(float)
        files = [(".ply", "", single), (".obj", "", rounded), (".off", "", rounded), (".off", ", 17 digits", vertices)]
        for suffix, note, points in *files, (".stl", "", single), (".glb", "", single):
            with tempfile.TemporaryDirectory() as folder:
                path, size = str(Path(folder, "torus" + suffix)), f"{len(points):,}"
                compare(f"{size} | write {suffix}{note}", save, WRITERS, repeats, path, points, faces)
                save(path, points, faces)
                compare(f"{size} | read {suffix}{note}", shapematch.load, READERS, repeats, path)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [5_000, 100_000])
