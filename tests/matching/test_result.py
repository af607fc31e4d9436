from pathlib import Path

import numpy as np
import pytest
from bodies import error, horses, prepared, size, sphere
from numpy.testing import assert_allclose, assert_array_equal

from shapematch import InputError, Match, load_match, match
from shapematch.geometry.closest import closest_points


def test_the_map_is_barycentric_on_the_targets_faces():
    _, target, result, _ = horses()
    assert result.matrix.min() >= 0
    assert_allclose(result.matrix.sum(axis=1), 1)
    assert_allclose(
        closest_points(target.vertices, target.faces, result.points) @ target.vertices, result.points, atol=1e-9
    )
    assert np.linalg.norm(result.deformed - result.points, axis=1).mean() < 0.005 * size(target)
    assert_allclose(result.coupling.plan.sum(), 1, rtol=1e-3)


def test_the_inverse_leads_back():
    source, _, result, _ = horses()
    back = result.inverse()
    assert error(source, back.transfer_points(result.points), np.arange(len(source.vertices))) < 0.2
    assert back.inverse() is result
    assert back.matched.all()


def test_points_between_vertices_are_carried_and_missing_ones_stay_missing():
    ball = sphere()
    result = Match.from_map(ball, ball.with_vertices(2 * ball.vertices), np.arange(642))
    points = ball.vertices[ball.faces[:5]].mean(axis=1)
    points[2] = np.nan
    assert_allclose(result.transfer_points(points), 2 * points)


def test_values_go_either_way_and_labels_are_never_blended():
    ball, order = sphere(), np.random.default_rng(0).permutation(642)
    result = Match.from_map(ball, (ball.vertices[order], np.argsort(order)[ball.faces]), np.argsort(order))
    assert_allclose(result.to_source(ball.vertices[order]), ball.vertices)
    assert_allclose(result.to_target(ball.vertices), ball.vertices[order], atol=1e-9)
    _, target, result, _ = horses()
    assert set(result.to_source(10 * (target.vertices[:, 0] > 0))) == {0, 10}
    with pytest.raises(InputError, match="a row for each"):
        result.to_source([1.0, 2.0])


def test_a_person_turned_front_to_back_is_an_alternative():
    result = match(prepared("person", 0), prepared("person", 0, 1))
    other = max(result.alternatives, key=lambda each: error(result.target, each.points, result.vertex_map))
    assert error(result.target, other.points, result.vertex_map) > 10
    assert other.reliability < result.reliability


def test_a_saved_match_stands_alone(tmp_path):
    source, target, _, truth = horses()
    result = match(source, target, pins=[[5, truth[5]]])
    result.save(tmp_path / "m.npz")
    loaded = load_match(tmp_path / "m.npz")
    for name in ("points", "vertex_map", "deformed", "confidence", "matched", "pins"):
        assert_array_equal(getattr(loaded, name), getattr(result, name))
    assert_array_equal(loaded.source.faces, source.faces)
    assert_array_equal(loaded.inverse().points, result.inverse().points)
    assert loaded.summary() == result.summary()
    assert_allclose(loaded.coupling.loss, result.coupling.loss)
    assert [each.vertex_map.tolist() for each in loaded.alternatives] == [
        each.vertex_map.tolist() for each in result.alternatives
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"shapematch_version": 3}, "newer"),
        ({"matrix/indices": np.full(642, 10**6)}, "damaged"),
        ({"deformed": np.zeros(3)}, "damaged"),
        ({"confidence": np.array([{}], object)}, "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, change, words):
    path = tmp_path / "m.npz"
    Match.from_map(sphere(), sphere(), np.arange(642)).save(path)
    np.savez(path, **dict(np.load(path)) | change)
    with pytest.raises(InputError, match=words):
        load_match(path)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(InputError, match="damaged"):
        load_match(path)


def test_a_notebook_shows_a_picture_and_names_stay_text():
    ball = sphere(1).replace(name="<b>ball")
    page = Match.from_map(ball, ball, np.arange(42))._repr_html_()
    assert "data:image/png" in page and "&lt;b&gt;ball" in page and "<b>" not in page


def test_a_version_1_file_still_opens_whole():
    loaded = load_match(Path(__file__).with_name("saved-version-1.npz"))
    assert (loaded.source.name, len(loaded.target.vertices), loaded.method, loaded.refined) == (
        "horse-2",
        100,
        "auto",
        True,
    )
    assert_array_equal(loaded.points[0], loaded.pins[0, 1])
    assert_allclose(loaded.matrix.sum(axis=1), 1)
    assert_allclose(loaded.coupling.plan.sum(), 1, rtol=1e-3)
    assert len(loaded.alternatives) == 1
