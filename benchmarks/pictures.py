"""One coloured mesh to an 800 x 700 picture with no display, beside Open3D and Matplotlib; and standing figures up."""

import subprocess
import sys
import time

import numpy as np
from scipy.spatial.transform import Rotation

from shapematch.figures import KINDS, figure
from shapematch.render import position_colors, render_shape, standing_frame

SIZES = (5_000, 60_000, 1_000_000)


def seconds(draw, count):
    """The best of three, so that nobody pays for compiling."""
    shape = figure("horse", 2, vertices=count).shape
    colors, times = position_colors(shape), []
    for _ in range(3 if count < 10**6 else 2):
        start = time.perf_counter()
        draw(shape, colors)
        times.append(time.perf_counter() - start)
    return min(times)


def with_matplotlib(shape, colors):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    canvas = FigureCanvasAgg(Figure((8, 7), 100))
    surface = canvas.figure.add_subplot(projection="3d").plot_trisurf(*shape.vertices.T, triangles=shape.faces)
    surface.set_facecolor(colors[shape.faces[:, 0]])
    canvas.draw()


def time_open3d():
    import open3d
    from open3d.visualization import rendering

    renderer, material = rendering.OffscreenRenderer(800, 700), rendering.MaterialRecord()
    material.shader = "defaultLit"

    def draw(shape, colors):
        mesh = open3d.t.geometry.TriangleMesh(shape.vertices.astype(np.float32), shape.faces)
        mesh.vertex.colors = colors.astype(np.float32)
        renderer.scene.clear_geometry()
        renderer.scene.add_geometry("shape", mesh.compute_vertex_normals(), material)
        renderer.setup_camera(30, [0, 1, 0], [-6, 1, 0], [0, 1, 0])
        renderer.render_to_image()

    print("\nseconds", *(seconds(draw, count) for count in SIZES), flush=True)


def open3d_seconds():
    """In a child, as Open3D aborts where there is no Vulkan driver."""
    output = subprocess.run([sys.executable, __file__, "open3d"], capture_output=True, text=True).stdout
    found = [line.split()[1:] for line in output.splitlines() if line.startswith("seconds")]
    return list(map(float, found[0])) if found else [None] * len(SIZES)


def main():
    print("| Vertices | Ours, s | Open3D offscreen, s | Matplotlib, s |\n|-|-|-|-|")
    for count, offscreen in zip(SIZES, open3d_seconds(), strict=True):
        ours, peers = (
            seconds(render_shape, count),
            [offscreen, seconds(with_matplotlib, count) if count < 10**6 else None],
        )
        cells = ["not run" if peer is None else f"{peer:.2f} ({peer / ours:.1f}x)" for peer in peers]
        print(f"| {count:,} | {ours:.3f} | {' | '.join(cells)} |")
    print("\n| Kind | Within 40° of upright, of 20 poses in random frames |\n|-|-|")
    for kind in KINDS:
        upright = 0
        for seed, rotation in enumerate(Rotation.random(20, random_state=1).as_matrix()):
            shape = figure(kind, seed, seed, 2000).shape
            up = standing_frame(shape.with_vertices(shape.vertices @ rotation.T))[1] @ rotation
            upright += up[1] > np.cos(np.radians(40))
        print(f"| {kind} | {upright} |")


if __name__ == "__main__":
    time_open3d() if sys.argv[1:] == ["open3d"] else main()
