"""The viewer's state and actions, with no window."""

import re
import threading
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from io_samples import house
from PIL import Image
from scipy.spatial.transform import Rotation

import shapematch
from shapematch.arguments import no_progress
from shapematch.cli import main
from shapematch.figures import figure, true_map
from shapematch.geometry.closest import closest_points
from shapematch.io import Landmarks
from shapematch.matching import Match
from shapematch.render import MISSING
from shapematch.shape import Groups, Shape
from shapematch.tools.landmarks import LandmarkFolder, landmark_specimens
from shapematch.viewer import actions, masks, model, pins, review
from shapematch.viewer.camera import Camera
from shapematch.viewer.layers import COLORINGS, MASKED
from shapematch.viewer.mouse import Mouse
from shapematch.viewer.scene import Handle
from shapematch.viewer.session import Session
from shapematch.viewer.status import describe_cautions, describe_cursor, describe_state

SOURCE, TARGET = figure("horse", 2, vertices=1200), figure("horse", 5, vertices=1400)
TRUTH = true_map(SOURCE, TARGET)
TURN = Rotation.random(random_state=3).as_matrix()
MOVED = TARGET.shape.with_vertices(1000 * TARGET.shape.vertices @ TURN.T + 1e5)


@pytest.fixture(scope="module")
def matched():
    return actions.match(actions.open_shapes(SOURCE.shape, MOVED), no_progress, {})


@pytest.fixture
def session(matched):
    return Session(matched)


def session_of(source=SOURCE.shape, images=TRUTH, **changes):
    return Session(actions.open_match(replace(Match.from_map(source, MOVED, images), **changes)))


def flank(made, forward, side=-1):
    """A vertex of the body; by default on the side that faces the eye."""
    return int(np.linalg.norm(made.address[:, :3] - (0.3 * side, 1.2, forward), axis=1).argmin())


def pixel(session, side, vertex):
    return session.cameras[side].project(session.scene.bodies[side].points[[vertex]])[0, :2]


def drag(session, side, *vertices):
    """With one vertex, a click."""
    mouse = Mouse(session)
    mouse.press(side, *pixel(session, side, vertices[0]))
    for vertex in vertices[1:]:
        mouse.move(side, *pixel(session, side, vertex))
    mouse.release()
    session.wait()


def pin(session, start, end):
    session.use_tool("Pin")
    drag(session, 0, start)
    drag(session, 1, end)


def pinned(session):
    """The nearest vertices to each pin's first point."""
    models = session.work.models
    return [tuple(models[side].nearest_vertex(made.ends[0, side]) for side in (0, 1)) for made in session.work.pins]


def show(session, **look):
    session.show(**look)
    session.wait()
    assert not session.questions
    return session.scene


def test_the_shapes_face_alike_and_wear_alike_whatever_their_frames(session):
    source, target = session.scene.coloring.sides
    turns = [
        camera.rotation @ each.frame for camera, each in zip(session.cameras.sides, session.work.models, strict=True)
    ]
    assert np.diag(turns[0] @ (turns[1] @ TURN).T).min() > 0.95
    assert np.abs(source.colors - target.colors[TRUTH]).mean() < 0.05
    source, target = show(session, coloring="Checker").coloring.sides
    assert np.abs(source.colors.uv - target.colors.uv[TRUTH]).mean() < 0.02


def test_a_wrong_match_does_not_turn_the_target_over():
    upside_down = closest_points(TARGET.shape.vertices, [], TARGET.shape.vertices[TRUTH] * (-1, -1, 1) + (0, 1.8, 0))
    result = Match.from_map(SOURCE.shape, TARGET.shape, upside_down.indices)
    for reliability in (0.2, 0.9):
        assert actions.open_match(replace(result, reliability=reliability)).heading[1, 1] > 0.5


@pytest.mark.parametrize("side", [0, 1])
def test_hovering_on_either_shape_finds_its_partner_from_any_camera(session, side):
    vertices, metre = (start := flank(SOURCE, 0.0), TRUTH[start]), (1, 1000)
    ends = SOURCE.shape.vertices[start], MOVED.vertices[TRUTH[start]]
    session.cameras = session.cameras.orbit(0, 30, -20).pan(1, 50, 10)
    mouse = Mouse(session)
    mouse.wheel(0, 300, 400, 1.5)
    mouse.move(side, *pixel(session, side, vertices[side]))
    point = session.cursor.hover.points[0]
    assert np.linalg.norm(point - ends[side]) < 0.002 * metre[side]
    assert np.linalg.norm(session.work.find_partner(side, point) - ends[1 - side]) < 0.15 * metre[1 - side]
    assert f"vertex {vertices[side]} is" in describe_cursor(session)
    mouse.move(side, 0, 0)
    assert session.cursor.hover is None


def test_zooming_keeps_the_point_under_the_mouse():
    camera, point = Camera(), np.array([[0.5, 0.7, 0.3]])
    assert camera.dolly(3, point[0]).project(point)[0, :2] == pytest.approx(camera.project(point)[0, :2])


def test_a_double_click_centres_both_viewports_unless_they_are_free(session, monkeypatch):
    monkeypatch.setattr("shapematch.viewer.mouse._DOUBLE_CLICK", np.inf)
    for linked, forward in ((True, 0.4), (False, -0.5)):
        session.link_cameras(linked)
        session.use_tool("Landmark")
        mouse, start, before = Mouse(session), flank(SOURCE, forward), session.cameras[1]
        for _ in range(2):
            mouse.press(0, *pixel(session, 0, start))
            mouse.release()
        session.wait()
        assert pixel(session, 0, start) == pytest.approx((400, 450), abs=1)
        assert (
            np.abs(pixel(session, 1, TRUTH[start]) - (400, 450)).max() < 30 if linked else session.cameras[1] is before
        )
        assert session.work.landmarks is None  # the first click was taken back


def test_pins_are_met_keep_their_order_and_can_be_dragged_removed_and_undone(session):
    first = session.work
    a, b, c = ((flank(SOURCE, z), flank(TARGET, z + 0.1)) for z in (0.3, -0.5, -0.1))
    for ends in (a, b, c):
        pin(session, *ends)
    assert pinned(session) == [a, b, c]
    assert session.work.prepared == first.prepared  # nothing was prepared again
    assert session.work.shown.result.vertex_map[[a[0], b[0], c[0]]].tolist() == [a[1], b[1], c[1]]

    drag(session, 1, a[1], end := flank(TARGET, 0.2))
    session.select(Handle(session.work.pins[1], 0))
    session.remove_selected()
    session.wait()
    assert pinned(session) == [(a[0], end), c] and session.work.shown.result.vertex_map[a[0]] == end
    session.undo()
    session.wait()
    assert pinned(session) == [(a[0], end), b, c]
    for _ in range(9):
        session.undo()
    session.wait()
    assert session.work is first and not session.unsaved


def test_only_a_pin_that_contradicts_the_match_starts_a_search(matched, monkeypatch):
    calls, before = [], matched.shown.result
    monkeypatch.setattr(shapematch.matching, "match", lambda *_, **given: calls.append(given) or before)
    start = flank(SOURCE, 0.0)
    for forward, side in ((0.05, -1), (0.17, -1), (0.0, 1)):
        ends = SOURCE.shape.vertices[start], MOVED.vertices[flank(TARGET, forward, side)]
        actions.match(pins.add_pin(matched, *ends), no_progress, {})
    assert ["init" in given for given in calls] == [True, False]  # the first slid the map


def test_a_pin_works_under_another_method_with_its_options(matched):
    session = Session(matched, method="amortized,samples=100")
    pin(session, flank(SOURCE, 0.0), flank(TARGET, 0.25))
    assert not session.questions and session.work.shown.result.coupling.plan.shape == (100, 100)


def test_a_curve_is_pinned_along_its_length_and_mirrored(session):
    session.use_tool("Curve")
    session.symmetric = True
    for side, made in enumerate((SOURCE, TARGET)):
        drag(session, side, *(flank(made, z) for z in (-0.3, 0.0, 0.3)))
    assert not session.questions
    curve, twin = session.work.pins
    assert len(curve.ends) > 5 and len(session.work.shown.result.pins) == 2 * len(curve.ends)
    for side, made in enumerate((SOURCE, TARGET)):
        here, there = (
            made.address[session.work.models[side].nearest_drawn(each.ends[:, side]), :3] for each in (curve, twin)
        )
        assert (np.diff(here[:, 2]) >= 0).all() and np.abs(here * (-1, 1, 1) - there).max() < 0.15


def test_a_mask_is_painted_erased_and_saved_for_the_command(session, tmp_path):
    session.use_tool("Mask")
    stroke = [flank(SOURCE, z) for z in (-0.3, 0.3)]
    drag(session, 0, *stroke)
    kept, middle = session.work.masks[0], flank(SOURCE, 0.0)
    assert not kept[[*stroke, middle]].any() and kept[flank(SOURCE, 0.0, side=1)] and kept.mean() > 0.9
    assert not session.work.shown.result.matched[~kept].any()
    assert (session.scene.layers[0][0].colors[~kept] == MASKED).all()
    session.mask_mode = "Erase"
    drag(session, 0, middle)
    assert session.work.masks[0][middle] and session.unsaved == "masks"
    session.save("source mask", tmp_path / "mask")
    session.wait()
    assert np.array_equal(shapematch.prepare(SOURCE.shape, next(tmp_path.iterdir())).mask, session.work.masks[0])
    reopened = actions.open_match(session.work.shown.result)
    assert np.array_equal(reopened.masks[0], session.work.masks[0])
    assert actions.match(masks.clear_masks(reopened), no_progress, {}).shown.result.matched[stroke].all()


def test_a_part_is_masked_by_a_click_or_by_its_name():
    is_tail = SOURCE.labels == 6
    groups = Groups(is_tail[SOURCE.shape.faces].any(axis=1).astype(np.int64), ("body", "tail"))
    work = actions.open_shapes(SOURCE.shape.replace(groups=groups), MOVED)
    tip = SOURCE.landmark_points[SOURCE.landmark_names.index("tail tip")]
    clicked = masks.toggle_part_at(work, 0, tip)
    assert not clicked.masks[0][is_tail].any() and clicked.masks[0][~is_tail].mean() > 0.98
    assert masks.toggle_part_at(clicked, 0, tip).masks[0].all()
    assert not masks.toggle_named_part(work, 0, "tail").masks[0][is_tail].any()


def test_the_alternatives_have_thumbnails_and_one_key_steps_through_them():
    other = replace(Match.from_map(SOURCE.shape, MOVED, TRUTH[::-1]), reliability=0.1)
    session = session_of(find_alternatives=lambda: [other])
    for expected in (other, session.work.shown.result):
        session.choose_alternative()
        session.wait()
        assert session.work.shown.result is expected
        assert ("Alternative 1 of 1" in describe_state(session)) == (expected is other)
        assert any("poor" in line for line in describe_cautions(session.work)) == (expected is other)
    assert len(session.scene.thumbnails) == 2 and not np.array_equal(*session.scene.thumbnails)


def test_the_status_gives_the_numbers_of_the_command(session):
    numbers = re.findall(r"(?:reliability|confidence):? (\d\.\d+)", describe_state(session).lower())
    command = shapematch.match(SOURCE.shape, MOVED).summary()
    assert len(numbers) == 2 and numbers == re.findall(r"(?:reliability|confidence): (\d\.\d+)", command)


def test_every_coloring_is_drawn_and_the_buttons_write_what_the_commands_do(matched, tmp_path):
    result = replace(matched.shown.result, source=SOURCE.shape.replace(colors=matched.models[0].colors))
    session = Session(replace(actions.open_match(result), truth=TRUTH))
    scenes = {name: show(session, coloring=name) for name in COLORINGS}
    own, carried = scenes["Transferred"].coloring.sides
    assert np.abs(own.colors - carried.colors[TRUTH]).mean() < 0.05
    target, wrapped = scenes["Wrapped"].layers[1]
    assert np.median(np.linalg.norm(wrapped.points - target.points[TRUTH], axis=1)) < 0.08
    result.save(tmp_path / "match.npz")
    for what, flags in (("transfer", []), ("wrap", ["--wrap"])):
        session.save(what, tmp_path / f"{what}.ply")
        session.wait()
        with pytest.raises(SystemExit):
            main(["transfer", str(tmp_path / "match.npz"), "-o", str(tmp_path / "command.ply"), *flags])
        ours, theirs = (shapematch.load(tmp_path / name) for name in (f"{what}.ply", "command.ply"))
        assert np.allclose(ours.vertices, theirs.vertices, atol=1) and np.allclose(
            ours.colors, theirs.colors, atol=0.02
        )


def test_folds_are_shown_where_the_map_has_them():
    images, swapped = np.arange(len(MOVED.vertices)), MOVED.faces[(MOVED.faces == flank(TARGET, 0.0)).any(axis=1)][0]
    images[swapped[0]] = swapped[1]
    assert not len(session_of(MOVED, np.arange(len(images))).work.shown.folds)
    folds = session_of(MOVED, images).work.shown.folds
    assert set(swapped) <= set(folds) and len(folds) < 12


def test_the_morph_ends_in_the_targets_pose_and_marks_ride_along(session):
    start = flank(SOURCE, 0.0)
    before, after = session.scene, show(session, morph=1.0)
    assert after.layers[1] == before.layers[1]
    goal = before.bodies[1].points[TRUTH] @ session.work.shown.heading.T
    gaps = [np.linalg.norm(scene.bodies[0].points - goal, axis=1).mean() for scene in (after, before)]
    assert gaps[0] < 0.06 < gaps[1]
    assert after.stage(0, SOURCE.shape.vertices[[start]]) == pytest.approx(after.bodies[0].points[[start]], abs=1e-3)


@pytest.mark.parametrize("base", [0, 1])
def test_the_error_is_shown_where_the_map_is_wrong(tmp_path, base):
    truth = TRUTH.clip(1, 1398)  # neither end shows where it counts from
    wrong = np.where(SOURCE.labels == 6, TARGET.landmarks[0], truth)  # the tail goes to the nose
    np.savetxt(tmp_path / "truth.txt", truth + base, "%d")
    session = session_of(images=wrong)
    session.load_truth(tmp_path / "truth.txt")
    scene = show(session)
    assert np.allclose(scene.layers[0][0].colors, scene.coloring.legend(np.where(SOURCE.labels == 6, np.inf, 0)))


def test_what_has_no_counterpart_is_grey_and_has_no_partner_line_or_landmark():
    result = replace(Match.from_map(SOURCE.shape, MOVED, TRUTH), matched=SOURCE.labels != 0)
    session = Session(replace(actions.open_match(result), landmarks=Landmarks(SOURCE.landmark_points)))
    assert (session.scene.layers[0][0].colors[SOURCE.labels == 0] == MISSING).all()
    assert np.array_equal(session.work.target_landmarks.present, result.matched[SOURCE.landmarks])
    drag(session, 0, flank(SOURCE, 0.0))
    assert "no counterpart" in describe_cursor(session)
    scene = show(session, lines=True)
    starts = [np.abs(scene.bodies[0].points - start.point).sum(axis=1).argmin() for start, _ in scene.lines]
    assert len(starts) == 16 and result.matched[starts].all()


def test_landmarks_are_loaded_placed_carried_and_saved(session, tmp_path):
    points = SOURCE.landmark_points.copy()
    points[7] = np.nan
    Landmarks(points, SOURCE.landmark_names).save(tmp_path / "given.csv")
    session.load_landmarks(tmp_path / "given.csv")
    session.use_tool("Landmark")
    placed = [flank(SOURCE, 0.0), flank(SOURCE, 0.3)]
    for vertex in placed:
        drag(session, 0, vertex)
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


def test_a_folder_is_reviewed_worst_first_and_corrections_are_saved_and_undone(tmp_path):
    paths = [tmp_path / name for name in ("horse.ply", "person.ply", "broken.ply")]
    TARGET.shape.save(paths[0])
    figure("person", vertices=800).shape.save(paths[1])
    paths[2].write_text("ply")
    landmark_specimens(
        [(SOURCE.shape, Landmarks(SOURCE.landmark_points))], paths, tmp_path / "out", pictures=False, workers=1
    )
    session = Session(review.open_folder(tmp_path / "out"))
    names = [each.name for each in session.work.review.specimens]
    assert names == [each.name for each in LandmarkFolder(tmp_path / "out").review().specimens]
    session.open_specimen(names.index("broken"))
    assert not show(session).layers[1] and "broken.ply" in describe_cautions(session.work)[0]

    def saved():
        session.wait()
        return shapematch.load_landmarks(session.work.review.specimen.path).points

    session.open_specimen(names.index("horse"))
    before = saved()
    session.select(Handle(None, 7))
    session.remove_selected()
    assert np.isnan(saved()[7]).all()
    session.reset_cameras()
    drag(session, 1, vertex := flank(TARGET, 0.0))
    assert saved()[7] == pytest.approx(TARGET.shape.vertices[vertex], abs=0.002)
    session.undo()
    session.undo()
    assert saved() == pytest.approx(before, abs=1e-5)


def test_closing_asks_until_the_pins_are_saved_and_a_saved_match_brings_them_back(session, tmp_path):
    pin(session, flank(SOURCE, 0.0), flank(TARGET, 0.1))
    session.close()
    assert not session.closed and "pins" in session.questions.pop().text
    session.save("match", tmp_path / "match")
    session.wait()
    before = pinned(session)
    session.open(tmp_path / "match.npz")
    session.wait()
    assert pinned(session) == before and not session.history
    pin(session, flank(SOURCE, 0.3), flank(TARGET, 0.3))
    assert pinned(session)[:-1] == before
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
    assert trimesh.registration.procrustes(half, scene.bodies[0].points)[2] < 1e-6
    vertex = flank(SOURCE, -0.55)
    seen = Image.open(tmp_path / "view.png").getpixel(tuple(pixel(session, 0, vertex).astype(int)))
    assert np.array_equal(np.argsort(seen), np.argsort(scene.layers[0][0].colors[vertex]))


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
    monkeypatch.setattr(actions, "match", lambda work, progress, _: gate.wait() and progress("choosing", 0.5))
    session.match()
    session.show(coloring="Confidence")
    while session.scene.coloring.legend is None:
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
    session = session_of(shape, true_map(fine, TARGET))
    drawn = session.work.models[0].drawn
    assert 1000 < len(session.scene.layers[0][0].points) <= 4000
    chosen = np.linalg.norm(shape.vertices[drawn] - shape.vertices[flank(fine, 0.0)], axis=1).argmin()
    drag(session, 0, chosen)
    assert f"Source vertex {drawn[chosen]} is" in describe_cursor(session)
    partner = session.work.find_partner(1, MOVED.vertices[flank(TARGET, 0.0)])
    assert np.linalg.norm(partner - shape.vertices[flank(fine, 0.0)]) < 0.15
    assert np.isfinite(show(session, morph=0.5).layers[0][0].points).all()


def test_the_command_draws_a_saved_match_with_no_display(matched, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    matched.shown.result.save(tmp_path / "match.npz")
    with pytest.raises(SystemExit) as stopped:
        main(["view", str(tmp_path / "match.npz"), "--screenshot", str(tmp_path / "view.png")])
    assert not stopped.value.code
    left, right = np.hsplit(np.ptp(np.array(Image.open(tmp_path / "view.png")), axis=2) > 60, 2)
    assert left.mean() > 0.05 and right.mean() == pytest.approx(left.mean(), rel=0.25)


def test_the_command_takes_the_matching_flags_and_shows_that_it_mirrored(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    calls, mirrored = [], replace(Match.from_map(SOURCE.shape, MOVED, TRUTH), mirrored=True)
    monkeypatch.setattr(shapematch.matching, "match", lambda **given: calls.append(given) or mirrored)
    for name, shape, made in (("a", SOURCE.shape, SOURCE), ("b", MOVED, TARGET)):
        shape.save(f"{name}.ply")
        Landmarks(shape.vertices[made.landmarks]).save(f"{name}.csv")
    np.savetxt("mask.txt", SOURCE.labels != 6, "%d")
    flags = "--mirror --whole --aligned --pins a.csv b.csv --source-mask mask.txt --screenshot v.png --html v.html"
    with pytest.raises(SystemExit) as stopped:
        main(["view", "a.ply", "b.ply", *flags.split()])
    assert not stopped.value.code and "mirrored" in capsys.readouterr().out
    (given,) = calls
    assert (given["mirror"], given["partial"], given["init"], len(given["pins"])) == (True, False, "aligned", 18)
    assert np.array_equal(given["source_mask"], SOURCE.labels != 6)
    assert np.ptp(np.array(Image.open("v.png"))[0], axis=1).min() > 50  # the band of cautions
    assert "mirror image" in (tmp_path / "v.html").read_text(encoding="utf-8")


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
