"""Drives the real window with real mouse and key events. tests/viewer/test_window.py gives it a display."""

import os
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import numpy as np
from open3d.visualization import gui
from PIL import ImageGrab

import shapematch
from shapematch.figures import figure, true_map
from shapematch.viewer import actions
from shapematch.viewer.session import Session
from shapematch.viewer.window import Window

PATIENCE = 240  # seconds for one step: the first compiles kernels and shaders


class User:
    def __init__(self, window):
        self.window, self.session, self.ticks = window, window.session, 0
        self.corner = window.window.os_frame.x, window.window.os_frame.y
        window.window.set_on_tick_event(self.tick)

    def tick(self):
        self.ticks += 1
        return self.window.refresh()

    def until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"never saw {what}; questions: {self.session.questions}"
            time.sleep(0.02)
        ticks = self.ticks
        while self.ticks < ticks + 3 and not self.session.closed:  # let the window catch up
            time.sleep(0.01)

    def send(self, *event):
        subprocess.run(["xdotool", *map(str, event)], check=True)
        self.until(lambda: True, "a frame")

    def move(self, x, y):
        self.send("mousemove", round(self.corner[0] + x), round(self.corner[1] + y))

    def click(self, x, y):
        self.move(x, y)
        self.send("mousedown", 1)
        self.send("mouseup", 1)

    def press(self, widget, along=0.5):
        frame = (self.window.panel.controls[widget] if isinstance(widget, str) else widget).frame
        self.click(frame.x + along * frame.width, frame.y + frame.height / 2)

    def pixel(self, side, vertex):
        """Where a vertex is in the window."""
        x, y, _ = self.session.camera.project(side, self.session.scene.surfaces[side].points[[vertex]])[0]
        return x + self.window.stage.widget.frame.x, y + self.window.stage.widget.frame.y

    def sees(self, side, vertex):
        x, y = np.add(self.corner, self.pixel(side, vertex))
        return np.array(ImageGrab.grab().getpixel((round(x), round(y)))) / 255

    def file_dialog(self, button):
        """Press a button, and return the widgets of the dialog that opens, by their class."""
        self.press(button)
        self.until(lambda: self.window.dialogs.current, "a file dialog")
        widgets = [self.window.dialogs.current]
        for widget in widgets:
            widgets += widget.get_children()
        return {type(widget).__name__: widget for widget in widgets}  # the last button is Open or Save

    def answer(self, text):
        self.until(lambda: text in self.window.dialogs.buttons, f"a dialog with {text}")
        self.press(self.window.dialogs.buttons[text])


def flank(made, forward):
    """A vertex on the side of the body that faces the eye."""
    return int(np.linalg.norm(made.address[:, :3] - (-0.3, 1.2, forward), axis=1).argmin())


def drive(user, source, target):
    session, truth = user.session, true_map(source, target)
    start, end = flank(source, 0.0), flank(target, -0.2)

    def shows_its_color(side, vertex):
        seen, meant = user.sees(side, vertex), session.scene.surfaces[side].colors[vertex]
        return seen.max() > 0.3 and np.abs(seen / seen.max() - meant / meant.max()).max() < 0.2

    user.until(lambda: session.camera.size[1] == 660, "the layout")
    user.until(lambda: shows_its_color(1, end), "the target in its colours")
    user.press("match")
    user.until(lambda: session.work.outcome and session.idle, "a match")
    assert shapematch.geodesic_error(target.shape, session.work.outcome.result.vertex_map, truth).mean() < 0.05
    user.until(lambda: shows_its_color(0, start), "the source in the target's colours")

    user.click(*user.pixel(0, start))
    user.until(lambda: session.look.pick and session.idle, "a pick")
    assert np.linalg.norm(session.look.pick.point - source.shape.vertices[start]) < 0.02
    assert np.linalg.norm(session.scene.partner - target.shape.vertices[truth[start]]) < 0.15
    user.until(lambda: user.sees(0, start).min() > 0.75, "a white mark at the pick")

    user.press("Pin")
    user.click(*user.pixel(1, end))
    user.until(lambda: session.work.pins and session.idle, "a pin")
    assert [pin.vertices for pin in session.work.pins] == [(start, end)]
    assert session.work.outcome.result.vertex_map[start] == end

    before = session.scene.surfaces[0].points
    user.press("morph", along=0.75)
    user.until(lambda: 0.7 < session.look.morph < 0.8 and session.idle, "a morph")
    assert np.abs(session.scene.surfaces[0].points - before).max() > 0.2

    yaw = session.camera.yaw
    user.move(*user.pixel(1, end))
    user.send("mousedown", 1)
    user.send("mousemove_relative", 40, 0)
    user.send("mouseup", 1)
    user.until(lambda: session.camera.yaw < yaw, "a turn")
    user.send("key", "3")
    user.until(lambda: user.window.legend.visible, "the confidence's legend")

    gui.Application.instance.post_to_main_thread(user.window.window, user.window.window.close)  # the title bar's cross
    user.answer("Cancel")
    assert not session.closed

    work = session.work
    Path("bad.obj").write_text("v 0 0\n")
    dialog = user.file_dialog("open source")
    user.click(dialog["ListView"].frame.x + 50, dialog["ListView"].frame.y + 32)  # the entry after ".."
    user.press(dialog["Button"])
    user.answer("Open anyway")
    user.until(lambda: session.questions, "a complaint")
    assert "bad.obj" in session.questions[0].text
    user.answer("OK")
    assert session.work is work

    user.file_dialog("save match")
    user.send("key", "Escape")
    user.until(lambda: not user.window.dialogs.current, "the dialog go")
    user.send("key", "Escape")
    assert not session.questions and not session.closed
    dialog = user.file_dialog("save match")
    user.press(dialog["TextEdit"])
    user.send("type", "m")
    user.press(dialog["Button"])
    user.until(lambda: Path("m.npz").exists() and session.idle, "the saved match")
    assert shapematch.load_match("m.npz").vertex_map[start] == end
    user.send("key", "q")
    user.until(lambda: session.closed, "the window close")


def main():
    source, target = figure("horse", 2, vertices=1500), figure("horse", 5, vertices=1500)
    window = Window(Session(actions.from_shapes(source.shape, target.shape)), (900, 660))

    def run():
        try:
            drive(User(window), source, target)
        except BaseException:
            traceback.print_exc()
            ImageGrab.grab().save("failure.png")
            sys.stderr.flush()
            os._exit(1)

    driver = threading.Thread(target=run)
    driver.start()
    window.run()
    driver.join()
    print("driven to the end")


if __name__ == "__main__":
    main()
