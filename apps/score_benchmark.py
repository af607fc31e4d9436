"""Score shapematch against a baseline on a benchmark, and write the table, curves and report.

python apps/score_benchmark.py                 on a small benchmark of our own figures
python apps/score_benchmark.py FAUST_r         on one that you have downloaded
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from shapematch import InputError, Shape
from shapematch.cli.progress import progress_display
from shapematch.evaluation import run_benchmark, write_figure_benchmark


def nearest(source: Shape, target: Shape) -> np.ndarray:
    """The baseline, and a pattern for your own method: return a target vertex for each source vertex."""
    return KDTree(target.vertices).query(source.vertices)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("benchmark-run"))
    parser.add_argument("--protocol", help="remeshed, diffusionnet or princeton")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster to run on")
    given = parser.parse_args()
    methods = ["auto", f"{__file__}:nearest"]
    try:
        folder = given.folder or write_figure_benchmark(given.output / "people")
        with progress_display() as progress:
            results = run_benchmark(
                folder, given.output, methods, protocol=given.protocol, scheduler=given.scheduler, progress=progress
            )
    except InputError as error:
        sys.exit(f"error: {error}")
    print(f"{results.summary()}\nopen {given.output / 'report.html'}")


if __name__ == "__main__":
    main()
