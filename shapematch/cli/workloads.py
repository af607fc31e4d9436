"""Small jobs that between them call the kernels of every feature, so that numba compiles and caches them."""

import logging
from collections.abc import Callable

import numpy as np

import shapematch
from shapematch.figures import figure
from shapematch.shape import Shape, Texture


def _horse(pose: int, vertices: int = 2000) -> Shape:
    return figure("horse", pose, vertices=vertices).shape


def _given_match() -> shapematch.Match:
    """One that needs none of the matcher's kernels."""
    source = _horse(1)
    return shapematch.Match.from_map(source, source.with_vertices(1.1 * source.vertices), range(len(source.vertices)))


def _match() -> shapematch.Match:
    return shapematch.match(_horse(1), _horse(2))


def matching() -> None:
    assert _match().inverse().alternatives is not None


def scans() -> None:
    large, small = _horse(1, 30_000), _horse(2)
    count = len(small.vertices)
    layered = Shape(np.r_[small.vertices, small.vertices + 0.01], np.r_[small.faces, small.faces[::2] + count])
    for shape in large, Shape(large.vertices), layered, Shape(np.eye(3), np.array([[0, 1, 2]])):
        shapematch.prepare(shape)
    shapematch.match(layered, layered.with_vertices(layered.vertices**3 + layered.vertices), pins=[[0, 0]])


def pictures() -> None:
    _given_match().picture((64, 64))


def scoring() -> None:
    result = _given_match()
    for protocol in "princeton", "remeshed":
        shapematch.score_map(result.source, result.target, result.vertex_map[::-1], protocol=protocol)
    shapematch.geodesic_matrix(result.source, range(10))


def solvers() -> None:
    shapematch.couple(*np.random.default_rng(0).normal(size=(2, 100, 3)))


def tools() -> None:
    source, texture = _horse(1), Texture.from_image(np.zeros((8, 8, 3), np.uint8))
    painted = source.replace(uvs=source.vertices[source.faces][..., :2] % 1, textures=(texture,))
    result = shapematch.match(painted, _horse(2))
    for bake in None, 32:
        shapematch.transfer(result, bake=bake)
    shapematch.wrap(result)
    shapematch.interpolate(result, 0.5)
    shapematch.transfer_landmarks([(source, source.vertices[:5])], result.target)


# The later ones share most of their kernels with the first, and wait for it.
PHASES: list[list[Callable[[], None]]] = [[matching, solvers, pictures, scoring], [scans, tools]]


def run_quietly(workload: Callable[[], None]) -> None:
    logging.getLogger("shapematch").disabled = True  # the command has said that it is compiling
    workload()
