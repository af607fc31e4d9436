"""What a user does in the real window. Run as `python window_stories.py STORY`, in an empty folder, under a display."""

import sys
from pathlib import Path

import numpy as np
from real_window import run

import shapematch
from shapematch.figures import figure
from shapematch.geometry.closest import closest_points
from shapematch.tools.landmarks import LandmarkFolder, landmark_specimens
from shapematch.viewer import actions, review
from shapematch.viewer.session import Session
from shapematch.viewer.window import Window

SOURCE, TARGET = figure("person", vertices=3000), figure("person", body=3, vertices=3200)
EYE_CORNER, KNEE = (0.016, 1.657, 0.1), (-0.124, 0.505, 0.07)  # on the standard body
DOWN = np.array([0, 1])  # a pixel


def place(person, address):
    """The middle of the triangle there, which is no vertex."""
    faces = person.shape.faces
    face = faces[np.linalg.norm(person.address[faces, :3].mean(axis=1) - address, axis=1).argmin()]
    return person.shape.vertices[face].mean(axis=0)


def gap(one, other):
    return np.linalg.norm(np.subtract(one, other), axis=-1).max()


def shows(user, side, point, color):
    seen = user.sees(user.pixel(side, point))
    return seen.max() > 0.15 and np.abs(seen / seen.max() - color / color.max()).max() < 0.2


def shows_its_color(user, side, point):
    vertex = user.session.work.models[side].nearest_drawn(point[None])[0]
    return shows(user, side, point, user.session.scene.layers[side][0].colors[vertex])


def zoom_on(user, side, point, notches):
    """Double-click to centre both viewports, and turn the wheel up."""
    session = user.session

    def is_centered():
        return gap(session.cameras[side].center, session.scene.stage(side, point[None])) < 0.03

    def double_click():  # which a loaded machine may take for two clicks
        user.move(user.pixel(side, point))
        user.send("click", "--repeat", 2, "--delay", 60, 1)

    user.until(is_centered, "the point centred", double_click)
    user.move(user.pixel(side, point))
    user.send("click", "--repeat", notches, "--delay", 10, 4)
    user.until(lambda: min(camera.zoom for camera in session.cameras.sides) > 0.7 * 1.2**notches, "both zoomed")


def pin_an_eye_corner(user):
    session, corners = user.session, [place(person, EYE_CORNER) for person in (SOURCE, TARGET)]
    zoom_on(user, 0, corners[0], 13)
    user.move(user.pixel(0, corners[0]))
    user.until(lambda: "is target vertex" in user.window.hint.text, "the partner, on hovering")

    user.send("key", "p")
    user.drag(user.pixel(0, corners[0]))
    rough = user.pixel(1, corners[1]) + 15 * DOWN
    user.drag(rough)
    user.until(lambda: session.work.pins and session.idle, "a pin")
    first = session.work.pins[0]
    assert gap(first.ends[0, 1], corners[1]) > 0.005
    user.drag(rough, rough - 8 * DOWN, user.pixel(1, corners[1]))
    user.until(lambda: session.work.pins[0] is not first and session.idle, "the pin adjusted")
    assert len(session.work.pins) == 1 and gap(session.work.pins[0].ends[0], corners) < 0.002  # metres
    result = session.work.shown.result
    assert (
        gap(closest_points(SOURCE.shape.vertices, SOURCE.shape.faces, corners[0]) @ result.points, corners[1]) < 0.003
    )
    user.send("key", "r")
    return corners


def pinning(user):
    session, knees = user.session, [place(person, KNEE) for person in (SOURCE, TARGET)]
    user.until(lambda: session.scene and session.cameras[0].size[1] < 520, "the layout")
    user.until(lambda: shows_its_color(user, 1, knees[1]), "the target in its colours")
    user.press("match")
    user.until(lambda: session.work.shown and session.idle, "a match")
    user.until(lambda: shows_its_color(user, 0, knees[0]), "the source in the target's colours")
    corners = pin_an_eye_corner(user)

    user.press("Mask")
    start = user.pixel(0, knees[0])
    user.drag(start, start + 10 * DOWN, start + 20 * DOWN)
    user.until(lambda: session.work.masks[0] is not None and session.idle, "a mask")
    masked = ~session.work.masks[0]
    assert masked.sum() > 10 and gap(SOURCE.shape.vertices[masked], knees[0]) < 0.3
    assert not session.work.shown.result.matched[masked].any()

    user.press("Wrapped")
    user.until(lambda: session.idle and len(session.scene.layers[1]) == 2, "the wrapped mesh over the target")
    user.save("wrap", "wrapped")
    wrapped = shapematch.load("wrapped.glb")
    assert np.array_equal(wrapped.faces, SOURCE.shape.faces)
    landed = closest_points(TARGET.shape.vertices, TARGET.shape.faces, wrapped.vertices) @ TARGET.shape.vertices
    assert np.median(np.linalg.norm(landed - wrapped.vertices, axis=1)) < 0.002
    assert gap(closest_points(SOURCE.shape.vertices, wrapped.faces, corners[0]) @ wrapped.vertices, corners[1]) < 0.004

    user.click_the_cross()
    user.answer("Cancel")
    user.file_dialog("save match")
    user.send("key", "Escape")
    user.until(lambda: not user.window.dialogs.current, "the dialog go")
    assert not session.questions and not session.closed
    user.save("match", "pinned")
    assert gap(shapematch.load_match("pinned.npz").pins[0], corners) < 0.002
    user.save("source mask", "mask")
    user.send("key", "q")
    user.until(lambda: session.closed, "the window close")


def correcting(user):
    session, chest = user.session, SOURCE.landmark_names.index("chest")
    user.until(lambda: session.scene and session.idle and session.cameras[0].size[1] < 520, "the first specimen")
    user.send("key", "n")
    user.until(lambda: session.work.review.index == 1 and session.idle, "the second specimen")
    name, before = session.work.review.specimen.name, session.work.target_landmarks.points
    zoom_on(user, 1, before[chest], 6)
    start = user.pixel(1, before[chest])
    user.drag(start, start + 15 * DOWN, start + 30 * DOWN)
    user.until(lambda: session.work.review.specimen.status == "corrected" and session.idle, "the correction")

    saved = {each.name: each for each in LandmarkFolder("out").review().specimens}
    assert [each.name for each in saved.values() if each.status == "corrected"] == [name]
    after = shapematch.load_landmarks(saved[name].path).points
    assert gap(user.pixel(1, after[chest]), start + 30 * DOWN) < 2  # pixels
    assert gap(np.delete(after, chest, axis=0), np.delete(before, chest, axis=0)) < 1e-5
    user.send("key", "q")
    user.until(lambda: session.closed, "the window close")


def landmarked_folder():
    paths = [Path(f"person-{body}.ply") for body in (1, 2)]
    for body, path in enumerate(paths, 1):
        figure("person", body=body, vertices=1500).shape.save(path)
    marks = shapematch.Landmarks(SOURCE.landmark_points, SOURCE.landmark_names)
    landmark_specimens([(SOURCE.shape, marks)], paths, "out", pictures=False, workers=1)
    return review.open_folder(Path("out"))


if __name__ == "__main__":
    story = {"pinning": pinning, "correcting": correcting}[sys.argv[1]]
    work = actions.open_shapes(SOURCE.shape, TARGET.shape) if story is pinning else landmarked_folder()
    run(Window(Session(work), (900, 520)), story)
