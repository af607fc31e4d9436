"""From a shape to its surface, beside Open3D's nearest equivalent, in CPU time. Run with OMP_NUM_THREADS=1.

python benchmarks/surfaces.py [MESH...]
"""

import sys
import time

import numpy as np
import open3d

import shapematch
from shapematch.geometry.surface import PROXY_VERTICES, surface_of


def peer(shape):
    """A mesh is welded, oriented and decimated. A cloud loses its outliers and gets oriented normals."""
    points = open3d.utility.Vector3dVector(shape.vertices)
    if len(shape.faces):
        mesh = open3d.geometry.TriangleMesh(points, open3d.utility.Vector3iVector(shape.faces.astype(np.int32)))
        mesh.remove_duplicated_vertices().remove_duplicated_triangles().orient_triangles()
        mesh.simplify_vertex_clustering(np.sqrt(1.5 * mesh.get_surface_area() / PROXY_VERTICES))
    else:
        cloud, _ = open3d.geometry.PointCloud(points).remove_statistical_outlier(12, 2.0)
        cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(12))
        cloud.orient_normals_consistent_tangent_plane(12)


def milliseconds(function, shape):
    start = time.process_time()
    function(shape)
    return 1000 * (time.process_time() - start)


def procedural_shapes():
    small, large = (shapematch.figures.figure("horse", 2, vertices=count).shape for count in (5000, 80_000))
    return small, large, shapematch.Shape(np.random.default_rng(0).permutation(large.vertices)[:20_000], name="cloud")


if __name__ == "__main__":
    print("| shape | vertices | ours, ms | Open3D, ms | ratio |\n|---|---|---|---|---|")
    for shape in map(shapematch.load, sys.argv[1:]) if sys.argv[1:] else procedural_shapes():
        ours, theirs = (min(milliseconds(each, shape) for _ in range(2)) for each in (surface_of, peer))
        print(
            f"| {shape.name} | {len(shape.vertices):,} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.1f}x |", flush=True
        )
