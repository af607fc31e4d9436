"""From two files to a vertex map, beside pyFM, through the library and through the command.

python benchmarks/matching.py [SOURCE TARGET]...
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import shapematch

SIZES = 500, 5000, 50_000, 1_000_000
PEER_LIMIT = 20_000  # vertices; at 50,000 pyFM needs minutes


def ours(source, target):
    return shapematch.match(source, target).vertex_map


def pyfm(source, target):
    """Its usual recipe: wave kernel descriptors with an orientation term, then ZoomOut."""
    from pyFM.functional import FunctionalMapping
    from pyFM.mesh import TriMesh

    shapes = shapematch.load(target), shapematch.load(source)
    model = FunctionalMapping(
        *(TriMesh(shape.vertices, shape.faces, area_normalize=True, center=True) for shape in shapes)
    )
    model.preprocess(descr_type="WKS", subsample_step=5, k_process=130)
    model.fit(K=(35, 35), w_descr=1.0, w_lap=1e-2, w_dcomm=1e-1, w_orient=1.0)
    return model.get_p2p(model.zoomout_refine(nit=16, step=5))


def seconds(repeats, function, *arguments):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments):
    """Seconds and peak megabytes of a whole Python process."""
    launcher = (
        "import os, sys; _, failed, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0); "
        "sys.exit(1) if failed else print(used.ru_maxrss)"
    )
    start = time.perf_counter()
    # A process inherits its parent's peak, so a small one stands between.
    printed = subprocess.check_output([sys.executable, "-S", "-c", launcher, sys.executable, *arguments])
    return time.perf_counter() - start, int(printed.split()[-1]) / 1024


def row(source, target):
    count = len(shapematch.load(source).vertices)
    repeats = 5 if count < 100_000 else 1
    ours(source, target)
    library = seconds(repeats, ours, source, target)
    whole, memory = min(command("-m", "shapematch", "match", source, target) for _ in range(min(repeats, 3)))
    peer = seconds(3, pyfm, source, target) if count < PEER_LIMIT else None
    beside = f"{peer:.2f} | {peer / library:.0f}x" if peer else " | "
    return f"| {count:,} | {library:.2f} | {beside} | {whole:.2f} | {memory:.0f} |"


def horse_files(folder):
    for size in SIZES:
        paths = [os.fspath(Path(folder, f"{size}-{pose}.ply")) for pose in (2, 5)]
        for pose, path in zip((2, 5), paths, strict=True):
            shapematch.figures.figure("horse", pose, vertices=size).shape.save(path)
        yield paths


if __name__ == "__main__":
    print("| vertices | library, s | pyFM, s | ratio | command, s | command, MB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for pair in zip(sys.argv[1::2], sys.argv[2::2], strict=True) if sys.argv[1:] else horse_files(scratch):
            print(row(*pair), flush=True)
    print(f"\n`import torch` alone: {min(command('-c', 'import torch') for _ in range(3))[0]:.2f} s")
