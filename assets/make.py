"""Write the meshes and pictures here and in docs/images, all from shapematch.figures: `python assets/make.py`.

make_screenshot.py takes viewer.png, and `benchmarks/papers.py lines` draws papers-lines.png.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import shapematch
from shapematch.figures import KINDS, figure, true_map, zoo
from shapematch.render import position_colors, render_grid, save_image

FOLDER = Path(__file__).parent
IMAGES = FOLDER.parent / "docs/images"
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


def draw_zoo():
    """A row each of people, animals, damage and other plans, coloured by their canonical coordinates."""
    wanted = [(seed, plan, "whole") for plan in zoo.PLANS[:2] for seed in range(7)]
    wanted += [(seed, zoo.PLANS[seed % 2], damage) for seed, damage in enumerate(list(zoo.DAMAGES)[1:8], 20)]
    wanted += [(seed, plan, "whole") for seed, plan in enumerate(zoo.PLANS[2:])]
    specimens = [zoo.draw_specimen(*each, vertices=8000) for each in wanted]
    colors = [np.clip(specimen.coordinates / [1.5, 1.7, 2.8] + [0.55, 0.75, 0.55], 0, 1) for specimen in specimens]
    for specimen, color in zip(specimens, colors, strict=True):
        color[specimen.foreign | (specimen.plan == "unknown")] = 0.75
    frames = [np.eye(3) if specimen.plan in ("biped", "toy", "bust") else FROM_THE_SIDE for specimen in specimens]
    shapes = [specimen.shape for specimen in specimens]
    save_image(IMAGES / "zoo.png", render_grid(shapes, colors, frames=frames, columns=7, cell=(180, 170)))


def draw_match():
    cat, horse = figure("cat", 3).shape, figure("horse", 5).shape
    save_image(IMAGES / "matching.png", shapematch.match(cat, horse).picture((1200, 480)))


def draw_interpolation():
    first, *others = (figure("horse", pose).shape for pose in (0, 3, 5))
    morph, times = shapematch.Morph([shapematch.match(first, other) for other in others]), np.linspace(0, 2, 5)
    shapes, colors = [morph.shape(t) for t in times], [position_colors(first)] * len(times)
    captions = [f"t = {t:g}" + ("" if t % 1 else ", given") for t in times]
    strip = render_grid(shapes, colors, frames=FROM_THE_SIDE, captions=captions, cell=(280, 250), same_units=True)
    save_image(IMAGES / "interpolation.png", strip)


def draw_landmarks(scratch):
    horse = figure("horse")
    horse.shape.save(scratch / "stallion.ply")
    figure("horse", pose=2, body=1).shape.save(scratch / "mare.ply")
    shapematch.landmark_specimens(
        [(scratch / "stallion.ply", horse.landmark_points)], [scratch / "mare.ply"], scratch / "done"
    )
    shutil.copy(scratch / "done/pictures/mare.png", IMAGES / "landmarks.png")


def draw_with_scripts(scratch):
    subprocess.run([sys.executable, FOLDER.parent / "benchmarks/transfer.py", IMAGES / "attributes.png"], check=True)
    subprocess.run([sys.executable, FOLDER.parent / "apps/score_benchmark.py", "-o", scratch / "run"], check=True)
    shutil.copy(scratch / "run/curves.png", IMAGES / "benchmark-curves.png")


if __name__ == "__main__":
    write_meshes()
    write_gallery()
    draw_zoo()
    draw_match()
    draw_interpolation()
    with tempfile.TemporaryDirectory() as folder:
        draw_landmarks(Path(folder))
        draw_with_scripts(Path(folder))
