"""Small specimens that share one mesh, so that a stand-in for the matcher knows the true map."""

import csv
from dataclasses import replace
from functools import cache

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from shapematch import Match, Shape

LANDMARKS = np.arange(12)  # the icosahedron's corners, which pair up across x = 0


@cache
def _ball(subdivisions):
    mesh = trimesh.creation.icosphere(subdivisions)
    return np.array(mesh.vertices), np.array(mesh.faces)


def blob(scores=(0, 0, 0), subdivisions=2, lopsided=0.0):
    """An egg with a snout and two ears, bilateral unless `lopsided`. Each score adds one mode of variation."""
    ball, faces = _ball(subdivisions)

    def bump(*direction, width=12):
        return np.exp(width * (ball @ direction / np.linalg.norm(direction) - 1))

    radii = (
        1 + 0.5 * bump(0, -0.4, 1) + 0.45 * (bump(0.7, 1, 0.3) + bump(-0.7, 1, 0.3)) + lopsided * bump(1, -0.3, -0.5)
    )
    radii = radii + scores[0] * bump(0, 0, 1, width=3) + scores[1] * bump(0, 1, -1, width=4)
    return Shape(ball * radii[:, None] * [0.8 * (1 + scores[2] / 2), 1, 1.3], faces)


def moved(shape, seed, scale=1.0, mirrored=False):
    rng = np.random.default_rng(seed)
    vertices = scale * Rotation.random(random_state=rng).apply(shape.vertices * [-1 if mirrored else 1, 1, 1])
    return Shape(vertices + scale * rng.normal(size=3), shape.faces[:, ::-1].copy() if mirrored else shape.faces)


def true_match(source, target, reliability=1.0, matched=None, **options):
    """Vertex i to vertex i. The target is mirrored if it is wound the other way."""
    result = Match.from_map(source, target, np.arange(len(source.vertices)))
    result = replace(result, mirrored=not np.array_equal(source.faces, target.faces))
    return with_reliability(result if matched is None else replace(result, matched=matched), reliability)


def with_reliability(result, reliability):
    return replace(result, reliability=reliability)


def read_table(path):
    """Rows by their first cell, each as a dict."""
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    return {next(iter(row.values())): row for row in rows}


def read_matrix(path):
    rows = list(csv.reader(path.read_text(encoding="utf-8").replace("NA", "nan").splitlines()))
    return np.array([row[1:] for row in rows[1:]], float)
