import numpy as np
import pytest
from carried_samples import LENGTH, RADIUS, tube

from shapematch import Landmarks, Shape
from shapematch.figures import figure
from shapematch.tools.landmarks import transfer_landmarks
from shapematch.tools.landmarks.placement import diagonal, on_surface
from shapematch.tools.landmarks.settling import cut_patches, settle
from shapematch.tools.landmarks.transfer import Template


def test_landmarks_land_on_the_surface_near_their_true_places():
    *templates, target = (figure("horse", pose, vertices=2000) for pose in range(3))
    found = transfer_landmarks([(known.shape, known.landmark_points) for known in templates], target.shape)
    points, size = found.landmarks.points, diagonal(target.shape)
    assert np.linalg.norm(points - target.landmark_points, axis=1).mean() < 0.03 * size
    assert np.abs(on_surface(target.shape, points) - points).max() < 1e-9 * size
    to_vertices = np.linalg.norm(points[:, None] - target.shape.vertices, axis=2).min(axis=1)
    assert np.median(to_vertices) > 1e-4 * size


@pytest.mark.parametrize(("mirrored", "inside_out"), [(False, False), (True, False), (False, True)])
def test_a_patch_finds_its_bump_where_the_match_missed_it(mirrored, inside_out):
    x, y = np.indices((120, 120)).reshape(2, -1) / 120
    corners = np.arange(120 * 120).reshape(120, 120)[:-1, :-1].reshape(-1, 1)
    faces = (corners + np.array([0, 120, 121, 0, 121, 1])).reshape(-1, 3)

    def sheet(peak):
        return np.column_stack([x, y, 0.04 * np.exp(-((x - peak) ** 2 + (y - 0.5) ** 2) / 0.03**2)])

    def moved(points):
        return 3 * points[..., [1, 2, 0]] * [-1 if mirrored else 1, 1, 1] + 100

    template, peak = Shape(sheet(0.5), faces), np.array([[0.5, 0.5, 0.04]])
    target = Shape(moved(sheet(0.52)), faces[:, ::-1] if inside_out else faces)
    settled = settle(cut_patches(template, peak), moved(template.vertices), moved(peak), target, mirrored)
    assert np.linalg.norm(settled - moved(np.array([0.52, 0.5, 0.04]))) < 0.2 * 3 * 0.02


@pytest.mark.parametrize(("kept", "expected"), [(0.92, [True, False, True]), (0.7, [False, False, True])])
def test_a_landmark_on_the_rim_survives_closer_trimming_but_not_a_break(kept, expected):
    shape = tube()
    template = Template(shape, Landmarks([[RADIUS, 0, share * LENGTH] for share in (1, 0.95, 0.5)]))
    assert template.with_counterpart(shape.vertices[:, 2] < kept * LENGTH).tolist() == expected
