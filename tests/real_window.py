"""Drives the real window with real mouse and key events. tests/viewer/test_window.py gives it a display.

Each step waits for what it should cause, never for a fixed time.
"""

import os
import subprocess
import sys
import threading
import time
import traceback

import numpy as np
from open3d.visualization import gui
from PIL import ImageGrab

PATIENCE = 600  # seconds for one step: the first compiles kernels and shaders


class User:
    def __init__(self, window):
        self.window, self.session, self.ticks = window, window.session, 0
        self.corner = np.array([window.window.os_frame.x, window.window.os_frame.y])
        window.window.set_on_tick_event(self.tick)

    def tick(self):
        self.ticks += 1
        return self.window.refresh()

    def until(self, condition, what, trying=lambda: time.sleep(0.1)):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"never saw {what}; questions: {self.session.questions}"
            trying()
        ticks = self.ticks
        while self.ticks < ticks + 3 and not self.session.closed:  # let the window catch up
            time.sleep(0.02)

    def send(self, *event):
        subprocess.run(["xdotool", *map(str, event)], check=True)
        self.until(lambda: True, "a frame")

    def move(self, pixel):
        self.send("mousemove", *np.round(self.corner + pixel).astype(int))

    def drag(self, *pixels):
        """With one pixel, a click."""
        self.move(pixels[0])
        self.send("mousedown", 1)
        for pixel in pixels[1:]:
            self.move(pixel)
        self.send("mouseup", 1)

    def press(self, widget, along=0.5):
        frame = (self.window.panel.controls[widget] if isinstance(widget, str) else widget).frame
        self.drag((frame.x + along * frame.width, frame.y + frame.height / 2))

    def pixel(self, side, point):
        """Where a point of a shape is in the window."""
        frame = self.window.viewports[side].widget.frame
        staged = self.session.scene.stage(side, np.array([point]))
        return self.session.cameras[side].project(staged)[0, :2] + (frame.x, frame.y)

    def sees(self, pixel):
        return np.array(ImageGrab.grab().getpixel(tuple(np.round(self.corner + pixel).astype(int).tolist()))) / 255

    def file_dialog(self, button):
        """Press a button, and return the widgets of the dialog that opens, by their class."""
        self.press(button)
        self.until(lambda: self.window.dialogs.current, "a file dialog")
        widgets = [self.window.dialogs.current]
        for widget in widgets:
            widgets += widget.get_children()
        return {type(widget).__name__: widget for widget in widgets}  # the last button is Open or Save

    def save(self, what, name):
        dialog = self.file_dialog(f"save {what}")
        self.press(dialog["TextEdit"])
        self.send("type", name)
        self.press(dialog["Button"])
        self.until(lambda: self.session.status.startswith(f"Saved {name}.") and self.session.idle, f"the saved {what}")

    def answer(self, text):
        self.until(lambda: text in self.window.dialogs.buttons, f"a dialog with {text}")
        self.press(self.window.dialogs.buttons[text])

    def click_the_cross(self):
        gui.Application.instance.post_to_main_thread(self.window.window, self.window.window.close)


def run(window, drive):
    """Call `drive(user)` beside the window's own loop, which must end by the user's doing."""

    def guarded():
        try:
            drive(User(window))
        except BaseException:
            traceback.print_exc()
            ImageGrab.grab().save("failure.png")
            sys.stderr.flush()
            os._exit(1)

    driver = threading.Thread(target=guarded)
    driver.start()
    window.run()
    driver.join()
    print("driven to the end")
