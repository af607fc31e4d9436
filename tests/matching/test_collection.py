from functools import cache

import numpy as np
import pytest
from bodies import error, horses, made, prepared, sphere
from carried_samples import run_command
from numpy.testing import assert_allclose, assert_array_equal

from shapematch import InputError, Match, load, match_collection
from shapematch.figures import true_map
from shapematch.matching.collection import _agreed

POSES = 2, 5, 3


@cache
def herd():
    return match_collection([prepared("horse", pose) for pose in POSES])


def test_maps_are_right_and_agree_around_a_cycle():
    collection = herd()
    for source, target in ((0, 1), (1, 2), (2, 0)):
        truth, found = true_map(made("horse", POSES[source]), made("horse", POSES[target])), collection[source, target]
        assert error(found.target, found.points, truth) < 1.5
    around = collection[0, 1].then(collection[1, 2]).then(collection[2, 0])
    assert error(around.target, around.points, np.arange(len(around.points))) < 0.25
    assert_array_equal(collection.points[collection.template], collection.matches[0].source.vertices)


def test_a_wrong_route_is_outvoted():
    source, target, _, truth = horses()
    right, wrong = (Match.from_map(source, target, images) for images in (truth, truth[::-1]))
    agreed = _agreed([wrong, right, right])
    assert error(target, agreed.points, truth) < 0.05
    assert np.median(agreed.confidence) == pytest.approx(2 / 3, abs=0.01)


def test_given_maps_compose_as_permutations_do():
    ball, rng = sphere(1), np.random.default_rng(0)
    first, second = rng.permutation(42), rng.permutation(42)
    both = Match.from_map(ball, ball, first).then(Match.from_map(ball, ball, second))
    assert_array_equal(both.vertex_map, second[first])
    with pytest.raises(InputError, match="starts from"):
        both.then(horses()[2])


def test_the_command_writes_one_mesh_and_one_template_file_for_each_shape(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, target, _, truth = horses()
    source.save("a.ply")
    target.save("b.obj")
    assert "one of the inputs" in run_command(["collection", "b.obj", "--template", "a.ply", "-o", "."])
    assert run_command(["collection", "b.obj", "--template", "a.ply", "-o", "out"]) == 0
    assert_array_equal(np.loadtxt("out/a.vts", int), np.arange(len(truth)) + 1)
    assert error(target, target.vertices[np.loadtxt("out/b.vts", int) - 1], truth) < 1.5
    assert_array_equal(load("out/b.ply").faces, source.faces)
    assert_allclose(load("out/a.ply").vertices, source.vertices, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: match_collection([sphere(1)]), "at least two"),
        (lambda: match_collection(3), "a list"),
        (lambda: match_collection([sphere(1)] * 2, template=2), "from 0 to 1"),
        (lambda: match_collection([sphere(1)] * 2, detours=-1), "detours"),
        (lambda: match_collection([sphere(1)] * 2, mirror="no"), "mirror"),
        (lambda: herd()[0], "two numbers"),
        (lambda: herd()[0, 3], "from 0 to 2"),
    ],
)
def test_bad_arguments_name_their_cause(call, words):
    with pytest.raises(InputError, match=words):
        call()
