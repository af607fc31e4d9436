"""The viewer's state and actions, with no window."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from io_samples import house
from PIL import Image
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.cli import main
from shapematch.figures import figure, true_map
from shapematch.io import Landmarks
from shapematch.matching import Match
from shapematch.render import MISSING
from shapematch.shape import Shape
from shapematch.viewer import actions, model
from shapematch.viewer.camera import Camera
from shapematch.viewer.session import Session
from shapematch.viewer.wording import hint, summary

SOURCE, TARGET = figure("horse", 2, vertices=1200), figure("horse", 5, vertices=1400)
TRUTH = true_map(SOURCE, TARGET)
TURN = Rotation.random(random_state=3).as_matrix()
MOVED = TARGET.shape.with_vertices(1000 * TARGET.shape.vertices @ TURN.T + 1e5)


@pytest.fixture(scope="module")
def matched():
    return actions.match(actions.from_shapes(SOURCE.shape, MOVED), lambda stage, done: None, "auto", False)


@pytest.fixture
def session(matched):
    return Session(matched)


def flank(made, forward):
    """A vertex on the side of the body that faces the eye."""
    return int(np.linalg.norm(made.address[:, :3] - (-0.3, 1.2, forward), axis=1).argmin())


def click(session, side, vertex):
    session.click(*session.camera.project(side, session.scene.surfaces[side].points[[vertex]])[0, :2])
    session.wait()


def pin(session, start, end):
    session.show(tool="Pin")
    click(session, 0, start)
    click(session, 1, end)


def show(session, **look):
    session.show(**look)
    session.wait()
    assert not session.questions
    return session.scene


def test_the_shapes_stand_alike_and_wear_alike_whatever_their_frames(session):
    source, target = session.scene.surfaces
    frames = [model.frame for model in session.work.models]
    assert np.diag(frames[0] @ (frames[1] @ TURN).T).min() > 0.97
    assert source.points.std() == pytest.approx(target.points.std(), rel=0.1)
    assert np.abs(source.colors - target.colors[TRUTH]).mean() < 0.05
    source, target = show(session, coloring="Checker").surfaces
    assert np.abs(source.colors.uv - target.colors.uv[TRUTH]).mean() < 0.02


@pytest.mark.parametrize("side", [0, 1])
def test_a_click_on_either_shape_finds_its_partner_from_any_camera(session, side):
    start = flank(SOURCE, 0.0)
    ends = SOURCE.shape.vertices[start], MOVED.vertices[TRUTH[start]]
    session.camera = session.camera.turned(30, -20).zoomed(1.5, 300, 400).panned(50, 10)
    click(session, side, (start, TRUTH[start])[side])
    metre = (1, 1000)
    assert np.linalg.norm(session.look.pick.point - ends[side]) < 0.002 * metre[side]
    assert np.linalg.norm(session.scene.partner - ends[1 - side]) < 0.15 * metre[1 - side]
    assert f"vertex {(start, TRUTH[start])[side]} is" in hint(session)
    session.click(0, 0)
    assert session.look.pick is None


def test_zooming_keeps_the_point_under_the_mouse():
    camera, point = Camera(yaw=0, pitch=0), np.array([[0.5, 0.7, 0]])
    pixel = camera.project(1, point)[0, :2]
    assert camera.zoomed(3, *pixel).project(1, point)[0, :2] == pytest.approx(pixel, abs=1.5)
    assert camera.zoomed(1e9, *pixel).eye[2] > np.hypot(*camera.room)


def test_pins_are_met_keep_their_order_and_can_be_moved_removed_and_undone(session):
    first = session.work
    a, b, c = ((flank(SOURCE, z), flank(TARGET, z + 0.1)) for z in (0.3, -0.5, -0.1))
    for ends in (a, b, c):
        pin(session, *ends)
    assert [made.vertices for made in session.work.pins] == [a, b, c]
    assert session.work.ready == first.ready  # nothing was prepared again
    assert session.work.outcome.result.vertex_map[[a[0], b[0], c[0]]].tolist() == [a[1], b[1], c[1]]

    a = a[0], flank(TARGET, 0.2)
    pin(session, *a)
    session.remove_pin(session.work.pins[1])
    session.wait()
    assert [made.vertices for made in session.work.pins] == [a, c]
    session.undo()
    session.wait()
    assert [made.vertices for made in session.work.pins] == [a, b, c]
    for _ in range(9):
        session.undo()
    session.wait()
    assert session.work is first and not session.unsaved


def test_a_near_pin_works_under_another_method_with_its_options(matched):
    session, start = Session(matched, "amortized,samples=100"), flank(SOURCE, 0.0)
    pin(session, start, TRUTH[start])
    assert not session.questions
    assert session.work.outcome.result.coupling.plan.shape == (100, 100)


def test_one_key_steps_through_the_alternatives_and_back():
    best, other = (Match.from_map(SOURCE.shape, MOVED, images) for images in (TRUTH, TRUTH[::-1]))
    best = replace(best, find_alternatives=lambda: [other])
    session = Session(actions.from_match(best))
    for expected in (other, best):
        session.next_alternative()
        session.wait()
        assert session.work.outcome.result is expected
        assert ("Alternative 1 of 1" in summary(session)) == (expected is other)


def test_the_morph_ends_in_the_targets_pose_and_marks_ride_along(session):
    start = flank(SOURCE, 0.0)
    click(session, 0, start)
    before = session.scene
    source, target = show(session, morph=1.0).surfaces
    assert target is before.surfaces[1]
    gaps = [
        np.linalg.norm(points - target.points[TRUTH], axis=1).mean()
        for points in (source.points, before.surfaces[0].points)
    ]
    assert gaps[0] < 0.06 < gaps[1]
    assert session.scene.marks[0].point == pytest.approx(source.points[start], abs=1e-3)


@pytest.mark.parametrize("base", [0, 1])
def test_the_error_is_shown_where_the_map_is_wrong(tmp_path, base):
    truth = TRUTH.clip(1, 1398)  # neither end shows where it counts from
    wrong = np.where(SOURCE.labels == 6, TARGET.landmarks[0], truth)  # the tail goes to the nose
    np.savetxt(tmp_path / "truth.txt", truth + base, "%d")
    session = Session(actions.from_match(Match.from_map(SOURCE.shape, MOVED, wrong)))
    session.load_truth(tmp_path / "truth.txt")
    scene = show(session)
    assert np.allclose(scene.surfaces[0].colors, scene.legend(np.where(SOURCE.labels == 6, np.inf, 0)))


def test_what_has_no_counterpart_is_grey_and_has_no_partner_line_or_landmark():
    result = replace(Match.from_map(SOURCE.shape, MOVED, TRUTH), matched=SOURCE.labels != 0)
    session = Session(replace(actions.from_match(result), landmarks=Landmarks(SOURCE.landmark_points)))
    assert (session.scene.surfaces[0].colors[SOURCE.labels == 0] == MISSING).all()
    assert np.array_equal(session.work.transferred.present, result.matched[SOURCE.landmarks])
    click(session, 0, flank(SOURCE, 0.0))
    assert "no counterpart" in hint(session)
    starts = [start.point for start, _ in show(session, lines=True).lines]
    assert len(starts) == 16
    assert result.matched[
        [np.abs(session.scene.surfaces[0].points - start).sum(axis=1).argmin() for start in starts]
    ].all()


def test_landmarks_are_loaded_placed_carried_and_saved(session, tmp_path):
    points = SOURCE.landmark_points.copy()
    points[7] = np.nan
    Landmarks(points, SOURCE.landmark_names).save(tmp_path / "given.csv")
    session.load_landmarks(tmp_path / "given.csv")
    session.show(tool="Landmark")
    placed = [flank(SOURCE, 0.0), flank(SOURCE, 0.3)]
    for vertex in placed:
        click(session, 0, vertex)
    assert session.unsaved == "landmarks"
    session.save("source landmarks", tmp_path / "source.txt")
    session.save("target landmarks", tmp_path / "target")
    session.wait()
    expected = np.append(np.where(np.arange(18) == 7, placed[0], SOURCE.landmarks), placed[1])
    assert np.array_equal(shapematch.load_landmarks(tmp_path / "source.txt").vertices, expected)
    carried = shapematch.load_landmarks(tmp_path / "target.mrk.json")
    assert carried.labels[:18] == SOURCE.landmark_names
    assert np.median(np.linalg.norm(carried.points - MOVED.vertices[TRUTH[expected]], axis=1)) < 80
    assert not session.unsaved


def test_closing_asks_until_the_pins_are_saved_and_a_saved_match_brings_them_back(session, tmp_path):
    pin(session, flank(SOURCE, 0.0), flank(TARGET, 0.1))
    session.close()
    assert not session.closed and "pins" in session.questions.pop().text
    session.save("match", tmp_path / "match")
    session.wait()
    pins = session.work.pins
    session.open(tmp_path / "match.npz")
    session.wait()
    assert session.work.pins == pins and not session.history
    pin(session, flank(SOURCE, 0.3), flank(TARGET, 0.3))
    assert session.work.pins[:-1] == pins
    session.undo()
    session.wait()
    session.close()
    assert session.closed and not session.questions


def test_the_morph_and_the_picture_are_saved(session, tmp_path):
    scene = show(session, morph=0.5, lines=True)
    for what, name in (("morph", "whole"), ("morph", "half.ply"), ("picture", "view")):
        session.save(what, tmp_path / name)
    session.wait()
    assert len(shapematch.load(tmp_path / "whole.glb").morphs) == 24
    half = shapematch.load(tmp_path / "half.ply").vertices
    assert trimesh.registration.procrustes(half, scene.surfaces[0].points)[2] < 1e-6
    vertex = flank(SOURCE, -0.55)
    pixel = session.camera.project(0, scene.surfaces[0].points[[vertex]])[0, :2]
    seen = Image.open(tmp_path / "view.png").getpixel(tuple(pixel.astype(int)))
    assert np.array_equal(np.argsort(seen), np.argsort(scene.surfaces[0].colors[vertex]))


def test_saving_asks_before_replacing_and_never_replaces_an_input(session, tmp_path):
    path = tmp_path / "target.ply"
    MOVED.save(path)
    written = path.read_bytes()
    session.open(path, side=1)
    session.match()
    session.save("morph", path)
    session.questions.pop().proceed()
    session.wait()
    assert "inputs" in session.questions.pop().text
    assert path.read_bytes() == written


def test_a_screenshot_never_replaces_a_shapes_texture(tmp_path):
    house().save(tmp_path / "house.obj")
    with pytest.raises(shapematch.InputError, match="one of the inputs"):
        shapematch.view(tmp_path / "house.obj", MOVED, screenshot=next(tmp_path.glob("*.png")))


@pytest.mark.parametrize(
    ("action", "name"), [("open", "a.obj"), ("open", "a.npz"), ("load_landmarks", "a.csv"), ("load_truth", "a.txt")]
)
def test_a_bad_file_gives_a_message_and_leaves_the_work(session, tmp_path, action, name):
    work = session.work
    (tmp_path / name).write_text("v 1 nonsense\n")
    getattr(session, action)(tmp_path / name)
    session.wait()
    assert name in session.questions.pop().text
    assert session.work is work and session.scene.work is work


def test_the_look_changes_while_a_match_runs_and_the_match_can_be_stopped(session, monkeypatch):
    work, gate = session.work, threading.Event()
    monkeypatch.setattr(actions, "match", lambda work, progress, **_: gate.wait() and progress("choosing", 0.5))
    session.match()
    session.show(coloring="Confidence")
    while session.scene.legend is None:
        gate.wait(0.01)
    assert session.busy
    session.stop()
    gate.set()
    session.wait()
    assert session.work is work and session.status == "Stopped"


@pytest.mark.parametrize("cloud", [False, True])
def test_a_large_shape_is_drawn_lighter_but_picked_in_full(monkeypatch, cloud):
    monkeypatch.setattr(model, "MOST_DRAWN", 2000)
    fine = figure("horse", 2, vertices=10_000)
    shape = Shape(fine.shape.vertices) if cloud else fine.shape
    session = Session(actions.from_match(Match.from_map(shape, MOVED, true_map(fine, TARGET))))
    drawn = session.work.models[0].drawn
    assert 1000 < len(session.scene.surfaces[0].points) <= 4000
    chosen = np.linalg.norm(shape.vertices[drawn] - shape.vertices[flank(fine, 0.0)], axis=1).argmin()
    click(session, 0, chosen)
    assert f"Source vertex {drawn[chosen]} is" in hint(session)
    click(session, 1, flank(TARGET, 0.0))
    assert np.linalg.norm(session.scene.partner - shape.vertices[flank(fine, 0.0)]) < 0.15
    assert np.isfinite(show(session, morph=0.5).surfaces[0].points).all()


def test_the_command_draws_a_saved_match_with_no_display(matched, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    matched.outcome.result.save(tmp_path / "match.npz")
    with pytest.raises(SystemExit) as stopped:
        main(["view", str(tmp_path / "match.npz"), "--screenshot", str(tmp_path / "view.png")])
    assert not stopped.value.code
    left, right = np.hsplit(np.ptp(np.array(Image.open(tmp_path / "view.png")), axis=2) > 60, 2)
    assert left.mean() > 0.05 and right.mean() == pytest.approx(left.mean(), rel=0.25)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "cannot open a window.*(xvfb|pip install)"),
        (["a.obj", "--screenshot", "a.png"], "second shape"),
        (["--screenshot", "a.obj"], r"\.png"),
        (["--screenshot", "a.png", "--method", "best"], "choose from auto"),
    ],
)
def test_the_command_says_what_is_wrong_in_one_line(arguments, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("DISPLAY", "")
    monkeypatch.setenv("WAYLAND_DISPLAY", "")
    with pytest.raises(SystemExit, match=advice) as stopped:
        main(["view", *arguments])
    assert "\n" not in stopped.value.code
