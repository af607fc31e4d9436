"""How whole a texture stays across seams, and what carrying colours costs beside libigl and Open3D.

python benchmarks/transfer.py [PICTURE.png]

The source horse is cut into UV islands, one group for each of six directions, and painted with a solid checker.
"""

import sys
import time
from dataclasses import replace

import igl
import numpy as np
import open3d
from scipy import ndimage

import shapematch
from shapematch.figures import figure
from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import edge_graph
from shapematch.geometry.measures import face_areas, vertex_normals
from shapematch.render import Textured, label_colors, position_colors, render_grid, save_image, standing_frame
from shapematch.shape import Texture
from shapematch.tools.transfer import transfer
from shapematch.tools.transfer.blending import fine_match
from shapematch.tools.transfer.texels import colors_at

SQUARE = 0.12  # metres
SIZE = 2048


def unwrapped(shape):
    """Each face projected along the nearest of six directions, in a 3 × 2 atlas."""
    normals = smoothed(edge_graph(shape.vertices, shape.faces), vertex_normals(shape.vertices, shape.faces), 2)
    normals = normals[shape.faces].sum(axis=1)
    sides = np.hstack([normals, -normals]).argmax(axis=1)
    corners = (shape.vertices - shape.vertices.min(axis=0))[shape.faces] / np.ptp(shape.vertices, axis=0).max()
    flat = np.take_along_axis(corners, ((sides[:, None] + [1, 2]) % 3)[:, None], axis=2)
    return shape.replace(uvs=(0.02 + 0.96 * flat + np.column_stack([sides % 3, sides // 3])[:, None]) / 3)


def packed(shape):
    """Each pair of faces in a square of its own, as a lightmap packer lays them."""
    across = int(np.ceil(np.sqrt(len(shape.faces) / 2)))
    cell, half = np.divmod(np.arange(len(shape.faces)), 2)
    lower = np.array([[0.08, 0.08], [0.8, 0.08], [0.08, 0.8]])
    inside = np.where(half[:, None, None], 1 - lower, lower)
    return shape.replace(uvs=(inside + np.column_stack(np.divmod(cell, across))[:, None]) / across)


def checkered(shape):
    """A checker whose squares run on for 6 texels past each island, on black."""
    shape = unwrapped(shape)
    used = np.zeros((SIZE, SIZE), bool)
    dots = np.random.default_rng(0).dirichlet((1, 1, 1), 60) @ shape.uvs
    used[(SIZE * (1 - dots[..., 1])).astype(int), (SIZE * dots[..., 0]).astype(int)] = True
    row, column = np.mgrid[:SIZE, :SIZE]
    texels = SQUARE / np.ptp(shape.vertices, axis=0).max() * SIZE / 3
    tints = label_colors(np.arange(9))[3 * (2 - 3 * row // SIZE) + 3 * column // SIZE]
    image = np.where(((row // texels + column // texels) % 2 == 0)[..., None], tints, 0.97)
    image *= ndimage.binary_dilation(used, iterations=6)[..., None]
    return shape.replace(textures=(Texture.from_image((255 * image).astype(np.uint8)),))


def wrong_share(result, made):
    """The share of the target's area whose colour is off by over 0.25 from that of its counterpart on the source."""
    source, target, random = result.source, result.target, np.random.default_rng(0)
    areas = face_areas(target.vertices, target.faces)
    faces, weights = random.choice(len(areas), 50_000, p=areas / areas.sum()), random.dirichlet((1, 1, 1), 50_000)
    points = np.einsum("kc,kcd->kd", weights, result.inverse().points[target.faces[faces]])
    _, under, closest = igl.point_mesh_squared_distance(points, source.vertices, source.faces)
    shares = igl.barycentric_coordinates(closest, *map(np.ascontiguousarray, source.vertices[source.faces[under].T]))
    first = np.zeros(len(faces), int)
    true = colors_at(source, first, np.einsum("kc,kcd->kd", shares, source.uvs[under]))
    shown = colors_at(made, first, np.einsum("kc,kcd->kd", weights, made.uvs[faces]))
    return (np.abs(true - shown).max(axis=1) > 0.25).mean()


def per_vertex_uvs(result):
    """What blending one UV a vertex gives."""
    uvs = np.zeros((len(result.source.vertices), 2))
    uvs[result.source.faces] = result.source.uvs
    return result.target.replace(uvs=result.to_target(uvs)[result.target.faces], textures=result.source.textures)


def seams(picture):
    source = checkered(figure("horse", 0, vertices=6000).shape)
    result = fine_match(shapematch.match(source, packed(figure("horse", 3, vertices=9000).shape)))
    made = {"one UV a vertex": per_vertex_uvs(result), "transfer": transfer(result)}
    made["transfer, baked"] = transfer(result, bake=SIZE)
    print("| Method | Area in a wrong colour |\n|---|---|")
    for name, shape in made.items():
        print(f"| {name} | {wrong_share(result, shape):.1%} |")
    if picture:
        shown = {"source": source, **made}
        colors = [Textured(shape.uvs, shape.texture.image) for shape in shown.values()]
        frame = standing_frame(source)
        sheet = render_grid([*shown.values()], colors, columns=2, frames=frame, captions=[*shown], cell=(640, 520))
        save_image(picture, sheet)


def with_libigl(result):
    source = result.source
    _, under, closest = igl.point_mesh_squared_distance(result.target.vertices, result.deformed, source.faces)
    corners = source.faces[under]
    weights = igl.barycentric_coordinates(closest, *map(np.ascontiguousarray, result.deformed[corners.T]))
    return np.einsum("nc,ncd->nd", weights, source.colors[corners])


def with_open3d(result):
    scene = open3d.t.geometry.RaycastingScene()
    scene.add_triangles(result.deformed.astype(np.float32), result.source.faces.astype(np.uint32))
    found = scene.compute_closest_points(result.target.vertices.astype(np.float32))
    uv, corners = found["primitive_uvs"].numpy(), result.source.faces[found["primitive_ids"].numpy()]
    return np.einsum("nc,ncd->nd", np.c_[1 - uv.sum(axis=1), uv], result.source.colors[corners])


def seconds(function, result):
    """The best of three, in CPU time."""
    times = []
    for _ in range(3):
        start = time.process_time()
        function(result)
        times.append(time.process_time() - start)
    return min(times)


def speed():
    print(
        "\n| Vertices | Fine stage, inverse | Then colours | libigl | Open3D | Both / Open3D | UVs | Baking 1024² |\n"
        + "|---" * 8
        + "|"
    )
    for count in 5_000, 50_000:
        source = checkered(figure("horse", 0, vertices=count).shape)
        source = source.replace(colors=position_colors(source))
        result = shapematch.match(source, unwrapped(figure("horse", 3, vertices=count).shape))
        set_up, fine = seconds(lambda r: fine_match(replace(r)).inverse(), result), fine_match(result)
        jobs = (lambda r: transfer(r, "colors")), with_libigl, with_open3d, (lambda r: transfer(r, "uvs"))
        ours, igl_time, open3d_time, uvs = (seconds(job, fine) for job in jobs)
        baking = seconds(lambda r: transfer(r, "uvs", bake=1024), fine)
        cells = [f"{1000 * each:.0f} ms" for each in (set_up, ours, uvs, baking)]
        cells[2:2] = (f"{each:.1f}×" for each in (igl_time / ours, open3d_time / ours, (set_up + ours) / open3d_time))
        print(f"| {count:,} | " + " | ".join(cells) + " |", flush=True)
    print("\nThe peers look up closest points on the same fitted source; their times are over ours for colours.")


if __name__ == "__main__":
    seams(sys.argv[1] if len(sys.argv) > 1 else None)
    speed()
