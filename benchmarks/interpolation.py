"""What half way keeps of area and volume, and what 30 frames cost beside a match and beside libigl's ARAP.

python benchmarks/interpolation.py [MESH MESH...]

Every pair of the meshes is tried, both ways. With none given, three of our horses are.
"""

import sys
import time
from itertools import permutations

import igl
import numpy as np

import shapematch
from shapematch.figures import figure
from shapematch.geometry.measures import face_normals, lengths_of
from shapematch.geometry.rigid import fit_similarity
from shapematch.tools.interpolation import Morph

FRAMES = 30


def area_and_volume(shape):
    normals, corners = face_normals(shape.vertices, shape.faces), shape.vertices[shape.faces[:, 0]]
    return np.array([lengths_of(normals).sum(), (normals * (corners - corners.mean(axis=0))).sum() / 3])


def distance(points, onto):
    return lengths_of(fit_similarity(points, onto, scale=False)(points) - onto).mean()


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def our_frames(result):
    morph = Morph(result)
    return [morph.vertices(t) for t in morph.times(FRAMES)]


def libigl_frames(result):
    """libigl has no interpolation: its ARAP follows 100 handles that move in straight lines, 3 iterations a frame."""
    vertices, data = result.source.vertices, igl.ARAPData()
    handles, data.max_iter = np.linspace(0, len(vertices) - 1, 100).astype(np.int32), 3
    igl.arap_precomputation(vertices, result.source.faces, 3, handles, data)
    frames = [vertices]
    for t in np.linspace(0, 1, FRAMES)[1:]:
        frames.append(igl.arap_solve((1 - t) * vertices[handles] + t * result.points[handles], data, frames[-1]))
    return frames


def main(shapes):
    our_frames(shapematch.match(*shapes[:2]))  # compiles, and loads what is compiled
    print("| Pair | arap: area, volume | barycentric | To A / to B | Off target | Frames / match | libigl / ours |")
    print("|---" * 7 + "|")
    for source, target in permutations(shapes, 2):
        result, matching = timed(shapematch.match, source, target)
        frames, ours = timed(our_frames, result)
        ends = (area_and_volume(source) + area_and_volume(target)) / 2
        arap, straight = (shapematch.interpolate(result, 0.5, method) for method in ("arap", "barycentric"))
        off = np.sqrt(igl.point_mesh_squared_distance(frames[-1], target.vertices, target.faces)[0].max() / ends[0])
        cells = [
            f"{source.name} → {target.name}",
            *("{:+.1%}, {:+.1%}".format(*area_and_volume(half) / ends - 1) for half in (arap, straight)),
            f"{distance(arap.vertices, frames[0]) / distance(arap.vertices, frames[-1]):.2f}",
            f"{off:.0e}",
            f"{ours / matching:.2f}",
            f"{timed(libigl_frames, result)[1] / ours:.0f}×",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
    print(
        "\nArea and volume at t = 0.5 are against the mean of the two inputs. Off target is the worst vertex, in √area."
    )


if __name__ == "__main__":
    main([shapematch.load(path) for path in sys.argv[1:]] or [figure("horse", pose).shape for pose in (0, 2, 3)])
