import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

from shapematch.errors import InputError
from shapematch.render import ColorScale, Textured, render_grid, render_pair, render_shape, save_image
from shapematch.shape import Shape

RED, GREEN, BLUE = np.eye(3)
HEAD_ON = {"frame": np.eye(3), "view": (0, 0), "size": (120, 120)}
SQUARE = Shape(np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]), np.array([[0, 1, 2], [0, 2, 3]]))


def ball(subdivisions=3):
    mesh = trimesh.creation.icosphere(subdivisions)
    return Shape(np.array(mesh.vertices), np.array(mesh.faces))


def where(image, channel):
    """The pixels in which one channel clearly leads."""
    return image[..., channel].astype(int) - np.delete(image, channel, axis=2).max(axis=2) > 40


def test_a_ball_is_a_disc_with_a_soft_edge():
    image = render_shape(ball(), RED, **HEAD_ON)
    rows, columns = np.nonzero(where(image, 0))
    assert np.ptp(rows) == pytest.approx(np.ptp(columns), abs=1)
    assert len(rows) == pytest.approx(np.pi / 4 * (np.ptp(rows) + 1) ** 2, rel=0.04)
    assert ((image[:50, :, 1] > 80) & (image[:50, :, 1] < 180)).sum() > 20
    assert (image[0, 0] == 255).all()


def test_winding_does_not_show():
    shape = ball()
    faces = shape.faces.copy()
    flipped = np.random.default_rng(0).random(len(faces)) < 0.5
    faces[flipped] = faces[flipped, ::-1]
    difference = render_shape(Shape(shape.vertices, faces), **HEAD_ON).astype(int) - render_shape(shape, **HEAD_ON)
    assert np.abs(difference[20:90, 30:90]).mean() < 0.5


def test_shading_is_smooth_however_coarse_the_mesh():
    coarse, fine = (render_shape(ball(level), **HEAD_ON)[30:80, 35:85].astype(int) for level in (2, 5))
    assert np.abs(coarse - fine).mean() < 2


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_surface_hides_the_farther(order):
    vertices = np.vstack([SQUARE.vertices, np.add(SQUARE.vertices, (0, 0, 0.5))])
    shape = Shape(vertices, np.vstack([SQUARE.faces, SQUARE.faces + 4])[::order])
    image = render_shape(shape, np.repeat([RED, BLUE], 4, axis=0), **HEAD_ON)
    assert where(image, 2).sum() > 5000
    assert not where(image, 0).any()


@pytest.mark.parametrize("per_corner", [False, True])
def test_a_texture_has_its_origin_at_the_bottom_left(per_corner):
    texture = (255 * np.array([[RED, GREEN], [BLUE, RED]])).astype(np.uint8).repeat(16, axis=0).repeat(16, axis=1)
    uv = (SQUARE.vertices[:, :2] + 1) / 2
    image = render_shape(SQUARE, Textured(uv[SQUARE.faces] if per_corner else uv, texture), **HEAD_ON)
    assert image[[30, 30, 85, 85], [30, 90, 30, 90]].argmax(axis=1).tolist() == [0, 1, 2, 0]


def test_a_cloud_closes_into_its_surface():
    solid = where(render_shape(ball(), GREEN, **HEAD_ON), 1)
    cloud = where(render_shape(Shape(ball(4).vertices), (255 * GREEN).astype(np.uint8), **HEAD_ON), 1)
    assert cloud[solid].mean() > 0.98


def test_a_pair_is_drawn_at_one_size_whatever_the_units():
    shape = ball()
    image = render_pair(shape, shape.with_vertices(1e4 * shape.vertices + 1e6), RED, BLUE, size=(300, 150))
    assert where(image[:, :150], 0).sum() == pytest.approx(where(image[:, 150:], 2).sum(), rel=0.03)


def test_a_grid_can_keep_sizes_in_proportion():
    shapes = [ball(), ball().with_vertices(ball().vertices / 2), ball()]
    image = render_grid(shapes, [RED, GREEN, BLUE], columns=2, cell=(100, 100), same_units=True)
    assert image.shape == (200, 200, 3)
    assert where(image[:100, 100:], 1).sum() == pytest.approx(where(image[100:, :100], 2).sum() / 4, rel=0.1)


def test_lines_cross_the_gap_and_points_land_where_they_are():
    shape, same = ball(), np.arange(642)
    plain, joined = (render_pair(shape, shape, vertex_map=same, lines=n, size=(400, 120)) for n in (0, 5))
    assert (plain[:95, 200] == 255).all() and (joined[:95, 200] < 250).any()
    points = np.array([[0, 0, 1], [np.nan] * 3])
    joined = render_pair(shape, shape, source_points=points, target_points=points, join_points=True, size=(400, 120))
    assert (joined[:95, 200, 2] > joined[:95, 200, 0]).any()
    marked = render_shape(SQUARE, points=np.array([[0.5, 0.5, 0], [np.nan] * 3]), **HEAD_ON)
    rows, columns = np.nonzero((marked != render_shape(SQUARE, **HEAD_ON)).any(axis=2))
    top, left = np.argwhere(where(render_shape(SQUARE, RED, **HEAD_ON), 0)).min(axis=0)
    side = 120 - 2 * left
    assert (rows.mean(), columns.mean()) == pytest.approx((top + side / 4, left + 3 * side / 4), abs=1.5)


def test_captions_and_legends_keep_clear_of_the_shape():
    image = render_shape(ball(), BLUE, caption="a ball " * 20, legend=ColorScale(0, 1, "error"), size=(300, 300))
    assert np.nonzero(where(image, 2))[0].max() < np.nonzero(where(image, 0))[0].min() - 20


@pytest.mark.parametrize(
    "shape",
    [
        Shape(np.zeros((1, 3))),
        Shape(np.zeros((80, 3))),
        Shape(np.outer(range(90), (1.0, 0, 0))),
        SQUARE,
    ],
)
def test_shapes_without_volume_are_still_drawn(shape):
    assert where(render_shape(shape, RED, size=(200, 200)), 0).any()


def test_wrong_arguments_are_named():
    with pytest.raises(InputError, match="colors"):
        render_shape(SQUARE, np.zeros((5, 3)))
    with pytest.raises(InputError, match="uv"):
        render_shape(SQUARE, Textured(np.zeros((3, 2)), np.zeros((2, 2, 3), np.uint8)))
    with pytest.raises(InputError, match="vertex_map"):
        render_pair(SQUARE, SQUARE, vertex_map=np.array([0, 1, 2, 4]))
    with pytest.raises(InputError, match="size"):
        render_shape(SQUARE, size=(10**5, 10**5))


def test_saving_is_lossless_and_spares_inputs(tmp_path):
    image, path = render_shape(ball(), **HEAD_ON), tmp_path / "ball.PNG"
    save_image(path, image)
    with pytest.raises(InputError, match="inputs"):
        save_image(path, 255 - image, inputs=[path])
    with pytest.raises(InputError, match=r"\.png"):
        save_image(tmp_path / "ball.obj", image)
    assert np.array_equal(Image.open(path), image)


def test_drawing_and_using_a_saved_match_need_no_heavy_library():
    code = """
import sys, shapematch.render, shapematch.tools.transfer.job, shapematch.tools.interpolation
sys.exit(bool({"torch", "matplotlib", "open3d"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_numbered_points_get_text_and_the_rest_small_dots():
    square = Shape(np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]), np.array([[0, 1, 2], [0, 2, 3]]))
    given = {"frames": np.diag([-1.0, 1, 1]), "cell": (200, 200), "view": (0, 0)}
    point = [np.array([[0.5, 0.5, 0]])]
    marked = [render_grid([square], points=point, numbered=count, **given) for count in (0, None, 1)]
    speck, dot, number = ((picture != render_grid([square], **given)).any(axis=2).sum() for picture in marked)
    assert 0 < speck < dot < number - 20
