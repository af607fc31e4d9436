"""Are landmarks read through a collection as good as pairwise ones?

python benchmarks/collection.py FOLDER...

A folder holds off/NAME.off, corres/NAME.vts with each specimen's landmarks as vertex numbers from 1, and pairs.txt with
a source's and a target's name on each line.
"""

import sys
from pathlib import Path

import numpy as np

import shapematch
from shapematch.matching.inversion import size_of
from shapematch.tools.landmarks import place_landmarks


def errors(folder):
    """(pairs, 2) mean distances to the true landmarks over √area, ×100: through the collection, then by `match`."""
    shapes = [shapematch.prepare(path) for path in sorted(folder.glob("off/*.off"))]
    known = [place_landmarks(folder / "corres" / f"{shape.name}.vts", shape).points for shape in shapes]
    collection, rows = shapematch.match_collection(shapes), []
    print(collection.summary(), file=sys.stderr)
    for line in (folder / "pairs.txt").read_text().splitlines():
        source, target = map(collection.names.index, line.split())
        results = collection[source, target], shapematch.match(shapes[source], shapes[target])
        misses = np.array([result.transfer_points(known[source]) for result in results]) - known[target]
        rows.append(100 * np.linalg.norm(misses, axis=2).mean(axis=1) / size_of(shapes[target]))
    return np.array(rows)


if __name__ == "__main__":
    folders = [Path(folder) for folder in sys.argv[1:]] or sys.exit(__doc__)
    print("| Set | Pairs | Through the collection | Pairwise | The collection is better on |\n|---|---|---|---|---|")
    for folder in folders:
        through, direct = errors(folder).T
        cells = folder.name, len(direct), f"{through.mean():.2f}", f"{direct.mean():.2f}", (through < direct).sum()
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
