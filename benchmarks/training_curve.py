"""Draw a training run's held-out losses.

python benchmarks/training_curve.py RUN_DIR PICTURE
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def main(run, picture):
    steps, *losses = np.loadtxt(Path(run) / "validation.csv", delimiter=",", skiprows=1, ndmin=2).T
    figure = Figure((8, 2.6), layout="constrained")
    for axes, values, title in zip(figure.subplots(1, 2), losses, ("GW loss", "twin loss"), strict=True):
        axes.plot(steps, values, marker=".")
        axes.set(title=f"Held-out {title}", xlabel="step")
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:3]) if len(sys.argv) == 3 else sys.exit(__doc__)
