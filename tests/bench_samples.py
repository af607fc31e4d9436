"""Small benchmarks whose answers are known, and cheap methods to run on them."""

import csv
import os
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from shapematch.shape import Shape


def sheet(side=12, seed=None, name="sheet", bend=0.0):
    """The unit square as a grid, and each grid point's vertex. With a seed the vertices are in random order."""
    x, y = np.mgrid[:side, :side].reshape(2, -1) / (side - 1)
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = np.concatenate([corners + np.array([0, side, side + 1]), corners + np.array([0, side + 1, 1])])
    order = np.arange(side * side) if seed is None else np.random.default_rng(seed).permutation(side * side)
    template = np.argsort(order)
    return Shape(np.column_stack([x, y, bend * x * y])[order], template[faces], name=name), template


def write_numbers(path, numbers):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, numbers, "%d")
    return path


def write_set(root, names=("a", "b", "c"), shapes="off", truth="corres", side=12, mirrored=False):
    """Sheets that lie on one another, so that `nearest` is exactly right. Returns their templates."""
    (root / shapes).mkdir(parents=True, exist_ok=True)
    templates = {}
    for seed, name in enumerate(names):
        shape, templates[name] = sheet(side, seed, bend=0.002 * (seed % 10))
        shape.save(root / shapes / f"{name}.off")
        write_numbers(root / truth / f"{name}.vts", templates[name] + 1)
        if mirrored:
            write_numbers(root / truth / f"{name}.sym.vts", templates[name].reshape(side, side)[::-1].ravel() + 1)
    return templates


def map_between(source_template, target_template):
    return target_template[np.argsort(source_template)]


def read_pairs(run):
    with (run / "pairs.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _closest(points, queries):
    return ((queries[:, None] - points) ** 2).sum(axis=2).argmin(axis=1)


def nearest(source, target, shift=0.0):
    return _closest(target.vertices, source.vertices + np.array([shift, 0, 0]))


def mirror_image(source, target):
    return _closest(target.vertices, source.vertices * [-1, 1, 1] + [1, 0, 0])


def half_overlap(source, target):
    return nearest(source, target), source.vertices[:, 0] < 0.5


def mirrored_match(source, target):
    """Stands in for a Match that is mirrored and poor."""
    flags = {"reliability": 0.25, "poor": True, "mirrored": True}
    return SimpleNamespace(
        vertex_map=mirror_image(source, target), matched=np.ones(len(source.vertices), bool), **flags
    )


def by_order(source, target):
    return np.arange(len(source.vertices))


def logged(source, target, log, stall_at=""):
    """Note each call and answer at random. The first call on the pair `stall_at` hangs."""
    with Path(log).open("a") as file:
        file.write(f"{source.name} {target.name} {os.getpid()} {os.getppid()}\n")
    if source.name + target.name == stall_at and not Path(f"{log}.stalled").exists():
        Path(f"{log}.stalled").touch()
        time.sleep(600)
    return np.random.randint(len(target.vertices), size=len(source.vertices))  # noqa: NPY002


def troubled(source, target):
    """Goes wrong in the way that the source's name says, when the target is "fine"."""
    print("chatter that must not reach the parent's pipe", flush=True)
    trouble, images = source.name if target.name == "fine" else "", nearest(source, target)
    if trouble == "raises":
        raise RuntimeError("no\nluck")
    if trouble == "hangs":
        sum(range(10**15))  # holds the interpreter's lock
    if trouble == "vandal":
        target.vertices[:] = 0
    return images[:-1] if trouble == "short" else images
