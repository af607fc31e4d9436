import numpy as np

from shapematch.figures import figure
from shapematch.tools.landmarks import transfer_landmarks
from shapematch.tools.landmarks.placement import diagonal, on_surface


def test_landmarks_land_on_the_surface_near_their_true_places():
    *templates, target = (figure("horse", pose, vertices=2000) for pose in range(3))
    found = transfer_landmarks([(known.shape, known.landmark_points) for known in templates], target.shape)
    points, size = found.landmarks.points, diagonal(target.shape)
    assert np.linalg.norm(points - target.landmark_points, axis=1).mean() < 0.03 * size
    assert np.abs(on_surface(target.shape, points) - points).max() < 1e-9 * size
    to_vertices = np.linalg.norm(points[:, None] - target.shape.vertices, axis=2).min(axis=1)
    assert np.median(to_vertices) > 1e-4 * size
