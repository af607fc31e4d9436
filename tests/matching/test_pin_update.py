"""Sliding a map to meet a pin that nearly agrees with it."""

import numpy as np
import pytest

from shapematch import Shape, match
from shapematch.figures import figure
from shapematch.geometry.closest import closest_points
from shapematch.matching.pin_update import slide_to_pins
from shapematch.viewer.correspondence import Correspondence

SOURCE, TARGET = figure("person", vertices=2000), figure("person", body=2, vertices=2200)
KNEE, OTHER_KNEE = (SOURCE.landmark_names.index(f"{side} knee") for side in ("left", "right"))


@pytest.fixture(scope="module")
def result():
    return match(SOURCE.shape, TARGET.shape)


def on(shape, point):
    return closest_points(shape.vertices, shape.faces, point)


def pin_moved(result, point, shift):
    """From the source's closest point, to the target's that is nearest to its image plus the shift."""
    weights, target = on(result.source, point), result.target
    return np.stack(
        [weights @ result.source.vertices, on(target, weights @ result.points + shift) @ target.vertices], 1
    )


def test_pins_between_vertices_are_met_without_folds_and_nothing_far_moves(result):
    pins, slid = np.empty((0, 2, 3)), result
    for height, shift in ((0.005, 0.03), (0.1, 0.01)):
        pins = np.concatenate(
            [pins, pin_moved(slid, SOURCE.landmark_points[KNEE] + np.r_[0, height, 0], (0, shift, 0))]
        )
        slid = slide_to_pins(slid, pins)
        assert np.abs(on(SOURCE.shape, pins[:, 0]) @ slid.points - pins[:, 1]).max() < 0.003
    moved = SOURCE.shape.vertices[(slid.points != result.points).any(axis=1)]
    assert len(moved) > 20 and moved[moved[:, 1] < 0.7, 0].min() > 0 and moved[:, 1].max() < 0.95  # one leg
    assert len(Correspondence(slid, None).folds) <= len(Correspondence(result, None).folds)
    assert slid.reliability == result.reliability and np.array_equal(slid.pins, pins)


def test_a_pin_on_a_cloud_is_met_exactly():
    result, vertex = match(SOURCE.shape, Shape(TARGET.shape.vertices)), SOURCE.landmarks[KNEE]
    pins = pin_moved(result, SOURCE.shape.vertices[vertex], (0, 0.04, 0))
    assert slide_to_pins(result, pins).points[vertex] == pytest.approx(pins[0, 1])


def test_a_far_pin_and_one_on_the_back_of_a_hand_are_refused(result):
    far = np.array([[SOURCE.landmark_points[KNEE], TARGET.landmark_points[OTHER_KNEE]]])
    palm = SOURCE.shape.vertices[np.linalg.norm(SOURCE.address[:, :3] - (0.55, 0.93, 0.018), axis=1).argmin()]
    assert slide_to_pins(result, far) is None
    assert slide_to_pins(result, pin_moved(result, palm, (0.035, 0.026, 0))) is None
