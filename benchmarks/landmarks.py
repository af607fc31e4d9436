"""Do three templates beat one? Each specimen is landmarked from the next three, alone and by consensus.

python benchmarks/landmarks.py FOLDER...

A folder holds off/NAME.off, and corres/NAME.vts with each specimen's landmarks as vertex numbers from 1.
"""

import sys
from pathlib import Path

import numpy as np

import shapematch
from shapematch.tools.landmarks import place_landmarks, transfer_landmarks


def errors(folder):
    """(specimens, 4, k) distances to the true landmarks: from each of three templates, then from their consensus."""
    shapes = [shapematch.prepare(path) for path in sorted(folder.glob("off/*.off"))]
    known = [(shape, place_landmarks(folder / "corres" / f"{shape.name}.vts", shape)) for shape in shapes]
    rows = []
    for index, (target, truth) in enumerate(known):
        found = transfer_landmarks([known[(index + step) % len(known)] for step in (1, 2, 3)], target)
        rows.append(np.linalg.norm([*found.opinions, found.landmarks.points] - truth.points, axis=2))
    return np.array(rows)


def main(folders):
    print(
        "| Set | Specimens | One template | Three | Three are better on | Reported missing |\n|---|---|---|---|---|---|"
    )
    for folder in folders:
        found = errors(folder)
        one, three = np.nanmean(found[:, :3], axis=(1, 2)), np.nanmean(found[:, 3], axis=1)
        cells = folder.name, len(one), f"{one.mean():.3g}", f"{three.mean():.3g}", (three < one).sum()
        print("| " + " | ".join(map(str, cells)) + f" | {np.isnan(found[:, 3]).mean():.1%} |", flush=True)
    print("\nErrors are mean straight-line distances in the files' units.")


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]] or sys.exit(__doc__))
