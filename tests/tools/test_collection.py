import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from bodies import error, made, prepared, sphere
from carried_samples import run_command
from numpy.testing import assert_allclose, assert_array_equal
from study_samples import LANDMARKS, blob, moved, read_table, true_match

from shapematch import InputError, Landmarks, Match, load, load_landmarks, match_collection
from shapematch.figures import true_map
from shapematch.geometry.measures import face_normals
from shapematch.tools.collection import correspond_specimens, tasks
from shapematch.tools.collection.routes import Route, choose_route
from shapematch.tools.study import refit

POSES = 2, 5, 3


@cache
def herd():
    return match_collection([prepared("horse", pose) for pose in POSES])


@pytest.fixture
def calls(monkeypatch):
    """The matches made so far by a stand-in, which is lost between shapes whose names are numbers over 1 apart."""
    made = []

    def match(source, target, init=None, **options):
        made.append((source.name, target.name, options))
        if init is not None:
            return init
        if source.name.isdigit() and abs(int(source.name) - int(target.name)) > 1:
            wrong = np.random.default_rng(len(made)).permutation(len(target.vertices))
            return replace(Match.from_map(source, target, wrong), reliability=0.1)
        return true_match(source, target, 0.98)

    for module in tasks, refit:
        monkeypatch.setattr(module, "match", match)
    return made


def test_maps_are_right_and_agree_around_a_cycle():
    collection = herd()
    for source, target in ((0, 1), (1, 2), (2, 0)):
        truth, found = true_map(made("horse", POSES[source]), made("horse", POSES[target])), collection[source, target]
        assert error(found.target, found.points, truth) < 1.5
    around = collection[0, 1].then(collection[1, 2]).then(collection[2, 0])
    assert error(around.target, around.points, np.arange(len(around.points))) < 0.25
    assert_array_equal(collection.points[collection.template], collection.matches[0].source.vertices)


def test_no_mesh_is_torn():
    faces = herd().matches[0].source.faces
    areas = np.array([np.linalg.norm(face_normals(points, faces), axis=1) for points in herd().points])
    assert (areas / areas[herd().template]).max() < 30


def test_a_study_recovers_known_modes_and_sides_and_finds_planted_faults(tmp_path):
    measure = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/study.py"))["measure"]
    found = measure(tmp_path, 18, "collection", vertices=1000, detours=0, workers=2)
    assert found["sound specimens analysed, of all"] == (13, 13)
    assert found["wrong sides"] == 0
    assert found["correlations"].min() > 0.95
    assert found["total variance over the true"] == pytest.approx(1, abs=0.15)
    assert abs(found["pull of the mean towards the template"]) < 0.15
    assert all(name.startswith("bad-") for name in found["first to review"])


def test_whole_maps_vote():
    def route(key, place, reliability=0.9, mirrored=False):
        return Route(key, np.full((5, 3), place), mirrored, reliability)

    outvoted = choose_route([route("wrong", 1.0), route("right", 0.0), route("near", 0.02)])
    assert (outvoted.route.key, outvoted.poor) == ("right", False)
    assert choose_route([route("direct", 0.0), route("detour", 0.01)]).is_confirmed
    assert choose_route([route("left", 0.0), route("right", 0.0, mirrored=True)]).poor
    assert choose_route([route("unsure", 0.0, 0.3)] * 4).poor
    assert choose_route([route("alone", 0.0, 0.45)]).reliability == pytest.approx(0.45)
    assert not choose_route([route("seconded", 0.0, 0.45)] * 2).poor
    assert choose_route([route("unsure", 1.0, 0.2), route("unsure", 1.0, 0.2), route("sure", 0.0)]).route.key == "sure"


def test_far_shapes_are_reached_through_near_ones(calls):
    shapes = [blob((0.15 * number, 0, 0)).replace(name=str(number)) for number in range(5)]
    collection = match_collection(shapes, template=0, detours=1)
    assert_allclose(collection.points, [shape.vertices for shape in shapes], atol=1e-9)
    assert not any(each.poor for each in collection.matches)
    assert [each.poor for each in match_collection(shapes, template=0, detours=0).matches] == [False] * 2 + [True] * 3


def test_the_mean_is_the_same_from_any_template_and_either_side(calls):
    scores = -0.2, -0.1, 0.0, 0.1, 0.2
    shapes = [moved(blob((score, 0, 0), lopsided=0.4), n, 1 + n, n == 3) for n, score in enumerate(scores)]
    for template in 0, 4:
        collection = match_collection(shapes, template)
        mean, true = collection.mean.vertices, blob(lopsided=0.4).vertices
        spans = [np.linalg.norm(each[:, None] - each[:12], axis=2) for each in (mean, true)]
        assert_allclose(spans[0] / spans[0].mean(), spans[1] / spans[1].mean(), atol=0.005)
        assert [each.name for each in collection.specimens if each.mirrored] == ["shape-3"]
    assert collection.suggest_templates(1) == ["shape-2"]


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "scans").mkdir()
    for number, name in enumerate("abc"):
        moved(blob((0.1 * number, 0, 0)), number).save(folder / f"{name}.obj")
    return folder


def test_the_command_takes_a_folder_goes_on_past_a_bad_file_and_resumes(scans, calls, capsys):
    (scans / "broken.ply").write_text("ply\n")
    command = ["collection", "scans", "--template", "scans/a.obj", "-o", "out"]
    assert run_command(command) == 1
    assert "broken.ply" in capsys.readouterr().out
    out = scans.with_name("out")
    assert_array_equal(np.loadtxt(out / "b.vts", int), np.arange(162) + 1)
    assert_array_equal(load(out / "b.ply").faces, blob().faces)
    assert_allclose(load(out / "b.ply").vertices, load(scans / "b.obj").vertices, atol=1e-6)
    assert next(iter(read_table(out / "review.csv"))) == "broken"
    assert sorted(path.name for path in (out / "pictures").iterdir()) == ["a.png", "b.png", "c.png"]
    count = len(calls)
    assert run_command(command) == 1
    assert len(calls) == count


def test_no_file_of_the_users_is_replaced(scans, calls):
    (scans / "a.vts").write_text("mine")
    assert "did not write it" in run_command(["collection", "scans", "-o", "scans"])
    blob().save("a.ply")
    assert "one of the inputs" in run_command(["collection", "a.ply", "scans/b.obj", "-o", "."])
    assert not calls


def test_landmarks_become_pins(scans, calls):
    for name in "ab":
        Landmarks(load(scans / f"{name}.obj").vertices[LANDMARKS]).save(scans / f"{name}.fcsv")
    collection = correspond_specimens(scans, "out", landmarks=scans, pictures=False)
    guided = {"a": "b", "b": "a"}[collection.names[collection.template]]
    for _, target, options in calls:
        assert (options.get("pins") is not None) == (target == guided)
    pins = next(options["pins"] for _, target, options in calls if target == guided)
    assert_allclose(pins[:, 1], load(scans / f"{guided}.obj").vertices[LANDMARKS])
    assert_allclose(load_landmarks("out/template/mean.mrk.json").points, collection.mean.vertices[LANDMARKS], atol=1e-5)


def test_given_maps_compose_as_permutations_do():
    ball, rng = sphere(1), np.random.default_rng(0)
    first, second = rng.permutation(42), rng.permutation(42)
    both = Match.from_map(ball, ball, first).then(Match.from_map(ball, ball, second))
    assert_array_equal(both.vertex_map, second[first])
    with pytest.raises(InputError, match="starts from"):
        both.then(true_match(blob(), blob()))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: match_collection([sphere(1)]), "at least two"),
        (lambda: match_collection(3), "a list"),
        (lambda: match_collection([sphere(1)] * 2, template=2), "from 0 to 1"),
        (lambda: match_collection([sphere(1)] * 2, detours=-1), "detours"),
        (lambda: match_collection([sphere(1)] * 2, mirror="no"), "mirror"),
        (lambda: match_collection([sphere(1)] * 2, alternative=1), "by vote"),
        (lambda: match_collection([sphere(1)] * 2, landmarks=[None]), "for each of 2"),
        (lambda: herd()[0], "two numbers"),
        (lambda: herd()[0, 3], "from 0 to 2"),
    ],
)
def test_bad_arguments_name_their_cause(call, words):
    with pytest.raises(InputError, match=words):
        call()
