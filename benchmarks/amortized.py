"""Part-label accuracy and time of the amortized method beside POT, as in the min-GSGW paper's ShapeNet table.

python benchmarks/amortized.py [FOLDER] [--pairs N] [--sizes N...] [--only METHOD...]

With no folder, on procedural objects that were never trained on. A folder holds off/NAME.off, corres/NAME.labels and
pairs.txt. Each cloud is turned at random. Time runs from the two arrays to the plan.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import ot
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.figures.objects import OBJECT_KINDS, object_cloud
from shapematch.training.collection import TRAINED_SEEDS
from shapematch.transport import Space
from shapematch.transport.amortized.network import Network
from shapematch.transport.amortized.solver import solve
from shapematch.transport.loss import exact_loss


def pot(solver, x, y, **options):
    return solver(cdist(x, x), cdist(y, y), symmetric=True, **options)


def amortized(x, y, weights=None):
    return solve(Space(x), Space(y), weights=weights, device="cpu").plan


METHODS = {
    "POT GW": partial(pot, ot.gromov.gromov_wasserstein),
    **{
        f"Sinkhorn {epsilon}": partial(
            pot, ot.gromov.entropic_gromov_wasserstein, epsilon=epsilon, max_iter=50, tol=1e-6
        )
        for epsilon in (0.05, 0.5, 1)
    },
    "untrained": partial(amortized, weights=Network()),
    "amortized": amortized,
}


def procedural_pairs(count):
    for number in range(count):
        kind = OBJECT_KINDS[number % len(OBJECT_KINDS)]
        clouds = (object_cloud(kind, TRAINED_SEEDS + 2 * number + side, 4096) for side in (0, 1))
        yield [(cloud.shape.vertices, cloud.labels) for cloud in clouds]


def folder_pairs(folder, count):
    for line in (folder / "pairs.txt").read_text().splitlines()[:count]:
        yield [
            (shapematch.load(folder / "off" / f"{name}.off").vertices, np.loadtxt(folder / "corres" / f"{name}.labels"))
            for name in line.split()
        ]


def drawn(points, labels, size, random):
    """With a mean distance of 1: GW compares lengths, and POT does worse on clouds of unlike sizes."""
    rows = random.choice(len(points), size, replace=False)
    points = Rotation.from_quat(random.normal(size=4)).apply(points[rows])
    return points / cdist(points, points).mean(), labels[rows]


def measured(method, pairs):
    """Mean accuracy, mean GW loss and mean seconds."""
    rows = []
    for (x, x_labels), (y, y_labels) in pairs:
        start = time.process_time()
        plan = method(x, y)
        seconds = time.process_time() - start
        accuracy = (x_labels[plan.argmax(axis=0)] == y_labels).mean()
        rows.append((accuracy, exact_loss(plan, cdist(x, x), cdist(y, y)), seconds))
    return np.mean(rows, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--pairs", type=int, default=12)
    parser.add_argument("--sizes", type=int, nargs="+", default=[256, 512, 1024])
    parser.add_argument("--only", nargs="+", choices=METHODS, default=list(METHODS))
    given = parser.parse_args()
    warnings.filterwarnings("ignore", module="ot")
    clouds = list(folder_pairs(given.folder, given.pairs) if given.folder else procedural_pairs(given.pairs))
    for name in given.only:
        METHODS[name](*(points[:64] for points, _ in clouds[0]))
    print("| Points | Method | Accuracy | GW loss | ms a pair | Time over the last row's |\n|---|---|---|---|---|---|")
    for size in given.sizes:
        random = np.random.default_rng(size)
        pairs = [[drawn(*cloud, size, random) for cloud in pair] for pair in clouds]
        rows = [measured(METHODS[name], pairs) for name in given.only]
        for name, (accuracy, loss, seconds) in zip(given.only, rows, strict=True):
            times = f"{1000 * seconds:.1f} | {seconds / rows[-1][2]:.1f}"
            print(f"| {size} | {name} | {accuracy:.1%} | {loss:.4f} | {times} |", flush=True)


if __name__ == "__main__":
    main()
