import numpy as np
import pytest
from bodies import error, made, prepared, sphere

from shapematch import Shape, match, prepare
from shapematch.geometry.rotations import rotations_about
from shapematch.matching.register.extremities import find_extremities

ELBOW, WRIST = np.array([0.365, 1.19, -0.025]), np.array([0.52, 1.0, 0.01])


def with_turned_hand(degrees):
    """The person at rest with the left forearm twisted, and which vertices are that hand."""
    person, forearm = made("person", 0, 0, 5000).shape, WRIST - ELBOW
    along = (person.vertices - ELBOW) @ forearm / (forearm @ forearm) * (person.vertices[:, 0] > 0.3)
    turns = rotations_about(forearm / np.linalg.norm(forearm), np.radians(degrees) * along.clip(0, 1))
    return person, Shape(ELBOW + np.einsum("nab,nb->na", turns, person.vertices - ELBOW), person.faces), along > 1


@pytest.mark.parametrize(("degrees", "mirror"), [(170, False), (-140, False), (140, True)])
def test_a_hand_turned_over_is_matched_thumb_to_thumb(degrees, mirror):
    person, turned, hand = with_turned_hand(degrees)
    same = np.arange(len(person.vertices))
    if mirror:
        turned = Shape(turned.vertices * [-1, 1, 1], turned.faces[:, ::-1].copy())
    result = match(person, turned, mirror=mirror, init=same if mirror else None)
    assert error(turned, result.points[hand], same[hand]) < 0.8
    assert error(turned, result.points, same) < 0.5


def test_a_person_ends_in_hands_and_a_ball_in_nothing():
    person, shape = made("person", 1), prepared("person", 1)
    parts = {person.labels[shape.surface.proxy.origin[end.from_tip.argmin()]] for end in find_extremities(shape)}
    assert parts >= {2, 3}
    assert not list(find_extremities(prepare(sphere())))
