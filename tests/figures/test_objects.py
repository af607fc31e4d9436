import numpy as np
import pytest
from scipy.spatial import KDTree

from shapematch.errors import InputError
from shapematch.figures.objects import OBJECT_KINDS, object_cloud
from shapematch.figures.objects.making import surface_points
from shapematch.figures.objects.solids import SQUARE, slab


@pytest.mark.parametrize(
    ("kind", "upwards"),
    [("chair", ["leg", "seat", "back"]), ("table", ["leg", "top"]), ("lamp", ["base", "pole", "shade"])],
)
def test_parts_lie_in_order_from_the_floor(kind, upwards):
    for seed in range(30):
        cloud = object_cloud(kind, seed)
        heights = [cloud.shape.vertices[cloud.labels == cloud.part_names.index(name), 1].mean() for name in upwards]
        assert heights == sorted(heights)


def test_an_aeroplane_has_wide_wings_and_its_tail_behind():
    for seed in range(30):
        cloud = object_cloud("aeroplane", seed)
        body, wing, tail = (cloud.shape.vertices[cloud.labels == part] for part in range(3))
        assert np.ptp(wing[:, 0]) > 3 * np.ptp(body[:, 0])
        assert tail[:, 2].max() < -0.6


@pytest.mark.parametrize("kind", OBJECT_KINDS)
def test_the_seed_fixes_the_design_and_the_drawing_the_points(kind):
    def gap(**changes):
        other = object_cloud(kind, **{"seed": 3, "points": 8000} | changes)
        return KDTree(other.shape.vertices).query(object_cloud(kind, 3, 8000).shape.vertices)[0].mean()

    assert gap() == 0 < gap(drawing=1) < gap(seed=4) / 2


def test_points_are_drawn_by_area():
    corners = slab(1, 2, 0.5, 1, SQUARE).reshape(-1, 3)  # 4 by 1 by 1: the two ends are 2 of its 18
    points, _ = surface_points(corners, np.arange(len(corners)).reshape(-1, 3), 20_000, np.random.default_rng(0))
    assert np.isclose(np.abs(points[:, 0]), 2).mean() == pytest.approx(2 / 18, abs=0.01)


@pytest.mark.parametrize("arguments", [("sofa",), ("chair", -1), ("chair", 0, 0), ("chair", 0, 1.5)])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        object_cloud(*arguments)
