import bodies
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.matching.same_mesh import shares_vertex_order
from shapematch.shape import Shape


@pytest.fixture(scope="module")
def asset():
    """A cat with a seam, a ball inside it, a far speck and a vertex that no face uses."""
    cat, ball = bodies.made("cat", 2, vertices=1000).shape, bodies.sphere(1)
    count, size, centre = len(cat.vertices), bodies.size(cat), np.median(cat.vertices, axis=0)
    faces = cat.faces + count * (cat.vertices[cat.faces[:, 0], 2] > centre[2])[:, None]
    used, faces = np.unique(faces, return_inverse=True)
    parts = (
        cat.vertices[used % count],
        centre + 0.02 * size * ball.vertices,
        centre + size * (1 + 0.002 * ball.vertices),
    )
    faces = faces.reshape(-1, 3), ball.faces + len(used), ball.faces + len(used) + len(ball.vertices)
    return Shape(np.concatenate([*parts, [centre]]), np.concatenate(faces))


def assert_exact(result, images):
    assert_array_equal(result.vertex_map, images)
    assert_array_equal(result.points, result.target.vertices[images])
    assert_array_equal(shapematch.wrap(result).vertices, result.points)
    assert_array_equal(result.inverse().vertex_map, np.argsort(images))
    assert result.matched.all() and result.inverse().matched.all() and not result.poor


def test_a_shape_against_itself_is_the_identity(asset):
    assert_exact(shapematch.match(asset, asset), np.arange(len(asset.vertices)))


def test_a_renumbered_rigid_copy_is_matched_exactly(asset):
    copy, order = bodies.disguised(asset, 0)
    assert_exact(shapematch.match(copy, asset), order)


def test_a_symmetric_cloud_keeps_its_order():
    points = bodies.sphere().vertices * [1.4, 1, 0.8]
    turned = Rotation.from_rotvec([0, 0, 3]).apply(points).astype(np.float32)
    assert_exact(shapematch.match(Shape(points), Shape(turned)), np.arange(len(points)))


def test_a_pose_keeps_its_order_though_its_seam_opens_and_its_faces_are_shuffled(asset):
    rng, size = np.random.default_rng(0), bodies.size(asset)
    posed = asset.vertices + size * (0.05 * np.sin(4 * asset.vertices[:, [2, 0, 1]] / size))
    posed += 1e-4 * size * rng.normal(size=posed.shape)
    assert_exact(shapematch.match(asset, Shape(posed, rng.permutation(asset.faces))), np.arange(len(posed)))


def test_quads_split_the_other_way_are_the_same_mesh():
    sheet = bodies.sheet(30)
    a, b, c, _, _, d = sheet.faces.reshape(-1, 6).T
    other = sheet.replace(faces=np.c_[a, b, d, b, c, d].reshape(-1, 3))
    assert shares_vertex_order(sheet, other) and not shares_vertex_order(sheet, bodies.disguised(sheet, 0)[0])


def test_geometry_overrules_a_shared_order():
    ball = bodies.sphere()
    bumps = Rotation.random(7, random_state=0).apply([1, 0, 0])

    def lumpy(directions):
        heights = 1 + np.exp(12 * (directions @ bumps.T - 1)) @ np.linspace(0.2, 0.8, 7)
        return ball.replace(vertices=directions * heights[:, None] * [1.4, 1, 0.8])

    source = lumpy(ball.vertices)
    result = shapematch.match(source, lumpy(Rotation.from_rotvec([0.6, 0.9, 0]).apply(ball.vertices)))
    assert np.linalg.norm(result.points - source.vertices, axis=1).mean() < 0.05
