"""Shapes that only overlap: the map holds on what they share, and `matched` says what that is, both ways."""

import numpy as np
import pytest
from bodies import bone, cut, error, horses, made, overlap_score, piece

from shapematch import match
from shapematch.figures import true_map


@pytest.mark.parametrize("sealed", [False, True])
def test_two_ends_of_a_bone_meet_along_the_shaft(sealed):
    whole, other = bone(), bone(1.04)
    along = whole.vertices[:, 0]
    (source, ours), (target, theirs) = cut(whole, along < 0.55, sealed), cut(other, along > -0.6, sealed)
    result = match(source, target.with_vertices(3 * target.vertices))
    shared, covered = np.isin(ours, theirs), np.isin(theirs, ours)
    assert error(other, result.points[: len(ours)][shared] / 3, ours[shared]) < 3
    assert overlap_score(result.matched[: len(ours)], shared) > 0.85
    assert overlap_score(result.inverse().matched[: len(theirs)], covered) > 0.85
    assert result.matched[len(ours) :].sum() <= 0.3 * (len(source.vertices) - len(ours))
    assert not result.mirrored


@pytest.mark.parametrize(("kind", "axis"), [("horse", 2), ("person", 1)])
def test_two_posed_pieces_of_a_body_are_matched_where_they_overlap(kind, axis):
    first, second = made(kind, 1), made(kind, 4, 2)
    heights = [each.shape.vertices[:, axis] for each in (first, second)]
    source, ours = piece(first.shape, heights[0] < np.quantile(heights[0], 0.8))
    target, theirs = piece(second.shape, heights[1] > np.quantile(heights[1], 0.2))
    result, truth = match(source, target), true_map(first, second)[ours]
    shared = np.isin(truth, theirs)
    assert error(second.shape, result.points[shared], truth[shared]) < 3.5
    assert overlap_score(result.matched, shared) > 0.85
    assert not result.poor and not result.confidence[~result.matched].any()


def test_a_missing_arm_has_no_counterpart_and_nothing_takes_its_place():
    first, second = made("person", 1), made("person", 2)
    armless, kept = piece(first.shape, first.labels != 2)
    result = match(second.shape, armless)
    assert result.matched[second.labels == 2].mean() < 0.15
    assert result.matched[second.labels != 2].mean() > 0.95
    assert (second.labels[result.inverse().vertex_map] == first.labels[kept]).mean() > 0.95


def test_shapes_said_to_be_whole_are_matched_throughout():
    source, target, _, _ = horses()
    shorter, _ = piece(target, target.vertices[:, 2] < np.quantile(target.vertices[:, 2], 0.8))
    assert match(source, shorter, partial=False).matched.all()
    assert 0.65 < match(source, shorter, partial=True).matched.mean() < 0.92
