"""The min-GSGW paper's horse figure: barycentric interpolation through POT's coupling and through min-GSGW's.

python benchmarks/horse_figure.py HORSE_0 HORSE_1 HORSE_2 OUTPUT_FOLDER

Each row of horse_figure.png is one coupling, unrefined, at t = 0.33 and 0.67 between consecutive poses. The last row is
the default match with `arap`, for comparison.
"""

import sys
from itertools import pairwise
from pathlib import Path

import shapematch
from shapematch.render import render_grid, save_image, standing_frame
from shapematch.tools.interpolation import Morph

TIMES = 0.33, 0.67
ROWS = {
    "POT": ({"method": "gw", "refine": False}, "barycentric"),
    "min-GSGW": ({"method": "min-gsgw", "refine": False}, "barycentric"),
    "default, arap": ({}, "arap"),
}


def main(paths, folder):
    poses = [shapematch.prepare(path) for path in paths]
    folder.mkdir(exist_ok=True)
    shapes, colors, captions = [], [], []
    print("| Coupling | Samples | GW, 0 → 1 | GW, 1 → 2 |\n|---|---|---|---|")
    for name, (options, method) in ROWS.items():
        results = [shapematch.match(source, target, **options) for source, target in pairwise(poses)]
        row = [(poses[0], "pose 0")]
        for number, result in enumerate(results, 1):
            morph = Morph(result, method)
            value = f"\nGW {result.coupling.loss:.2e}" if options else ""
            row += [(morph.shape(t), f"{name}, t = {t}{value}") for t in TIMES] + [(poses[number], f"pose {number}")]
        shapes, captions = shapes + [shape for shape, _ in row], captions + [caption for _, caption in row]
        colors += [(0.80, 0.78, 0.75) if place % 3 == 0 else (0.45, 0.65, 0.88) for place in range(len(row))]
        if options:
            losses = " | ".join(f"{result.coupling.loss:.2e}" for result in results)
            print(f"| {name} | {len(results[0].coupling.source_samples)} | {losses} |", flush=True)
    picture = render_grid(
        shapes, colors, columns=7, frames=standing_frame(poses[0]), captions=captions, same_units=True
    )
    save_image(folder / "horse_figure.png", picture, paths)
    print("\nGW is the squared loss on geodesic distances of mean 1.")


if __name__ == "__main__":
    main(sys.argv[1:4], Path(sys.argv[4])) if len(sys.argv) == 5 else sys.exit(__doc__)
