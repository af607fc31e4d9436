"""Write the meshes and pictures in this folder, all from shapematch.figures: `python assets/make.py`."""

from pathlib import Path

import numpy as np

from shapematch.figures import KINDS, figure, true_map
from shapematch.render import position_colors, render_grid, save_image

FOLDER = Path(__file__).parent
MESHES = [("horse", 2), ("horse", 3), ("horse", 5), ("cat", 3), ("elephant", 4), ("person", 4)]
FROM_THE_SIDE = np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]])


def write_meshes():
    for kind, pose in MESHES:
        figure(kind, pose, vertices=2500).shape.save(FOLDER / f"{kind}-{pose}.ply")


def write_gallery():
    """Each kind at rest and in four poses and bodies, coloured by the true correspondence."""
    rows = []
    for kind in KINDS:
        frame = np.eye(3) if kind == "person" else FROM_THE_SIDE
        figures = [figure(kind, seed, seed, 8000) for seed in (0, 2, 4, 5, 12)]
        colors = position_colors(figures[0].shape, frame)
        shapes, carried = [made.shape for made in figures], [colors[true_map(made, figures[0])] for made in figures]
        rows.append(render_grid(shapes, carried, frames=frame, cell=(280, 210), same_units=True))
    save_image(FOLDER / "figures.png", np.vstack(rows))


if __name__ == "__main__":
    write_meshes()
    write_gallery()
