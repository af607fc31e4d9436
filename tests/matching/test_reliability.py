"""Sides are found, and a wrong map is never given in silence."""

from dataclasses import replace

import numpy as np
import pytest
from bodies import bone, disguised, error, horses, mirror_image, prepared, sheet, sphere

from shapematch import Shape, match, prepare
from shapematch.figures import zoo
from shapematch.matching.prepare.hypotheses import without_mistaken_body


def test_a_left_bone_matches_a_right_one_and_says_so():
    left, right = bone(), mirror_image(bone(1.04))
    other, order = disguised(right, 0)
    result = match(left, other)
    assert result.mirrored and result.inverse().mirrored and not result.poor
    assert error(right, result.matrix @ right.vertices[order], np.arange(len(order))) < 1.5
    assert "mirrored" in result.summary()
    assert not match(left, other, mirror=False).mirrored
    assert not match(left, disguised(bone(1.04), 0)[0], mirror=True).mirrored


def test_a_body_is_mirrored_only_when_asked_and_clearly_better():
    source = prepared("person", 4)
    image, same = mirror_image(source), np.arange(len(source.vertices))
    kept, allowed = match(source, image), match(source, image, mirror=True)
    assert not kept.mirrored and error(image, kept.points, same) > 10
    assert allowed.mirrored and error(image, allowed.points, same) < 0.1
    assert not match(source, prepared("person", 1), mirror=True).mirrored


@pytest.mark.parametrize("flipped", [False, True])
def test_a_flat_shape_finds_its_copy_either_way_up(flipped):
    square = sheet(24, jitter=0.3)
    x, y, z = square.vertices.T
    outline = square.with_vertices(np.c_[x * (1.5 + y**2), y * (1 + 0.6 * np.sin(4 * x)), z])
    copy, order = disguised(Shape(outline.vertices, outline.faces[:, ::-1].copy() if flipped else outline.faces), 1)
    result = match(outline, copy)
    assert (order[result.vertex_map] == np.arange(len(order))).all()
    assert not result.mirrored


def test_unrelated_shapes_are_called_poor_with_a_next_step():
    result = match(prepared("person", 1), bone())
    assert result.poor and result.inverse().poor and result.reliability < 0.3
    assert "poor" in result.summary() and "pin" in result.summary()
    assert match(result.source, result.target, init=result).poor


def test_a_wrong_alternative_is_poor_and_the_right_match_is_not():
    source, target, result, truth = horses()
    assert result.reliability > 0.9
    wrong = [each for each in result.alternatives if error(target, each.points, truth) > 10]
    assert wrong and all(each.poor for each in wrong)
    assert (match(source, target, alternative=1).vertex_map == result.alternatives[0].vertex_map).all()


def test_a_lumpy_bone_that_the_network_half_takes_for_a_body_is_not_known():
    person = prepared("person", 4)
    unsure = replace(person.embedding, share=1.0, spread=np.full_like(person.embedding.spread, 0.18))
    assert without_mistaken_body(unsure, prepare(sphere()).surface.proxy).known == 0
    for body in person, prepare(zoo.draw_specimen(0, "biped", fused=True).shape), prepared("elephant", 1):
        assert without_mistaken_body(unsure, body.surface.proxy).known > 0.9
