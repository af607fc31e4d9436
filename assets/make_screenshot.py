"""Photograph the real viewer for the README: `xvfb-run -s "-screen 0 1600x900x24" python assets/make_screenshot.py`."""

import threading
import time
from pathlib import Path

from PIL import ImageGrab

from shapematch.figures import figure
from shapematch.viewer import actions, pins
from shapematch.viewer.session import Session
from shapematch.viewer.window import Window


def photograph(session, box):
    """Once the window has stopped changing: software rendering takes a while over its first frames."""
    earlier, latest = None, ImageGrab.grab(box)
    while latest != earlier or latest.getcolors(20_000):
        time.sleep(4)
        earlier, latest = latest, ImageGrab.grab(box)
    latest.save(Path(__file__).with_name("viewer.png"), optimize=True)
    session.closed = True


if __name__ == "__main__":
    source, target = figure("horse", 3, vertices=12_000), figure("horse", 5, vertices=12_000)
    session = Session(actions.open_shapes(source.shape, target.shape))
    session.match()
    session.wait()
    for row in map(source.landmark_names.index, ("withers", "nose")):
        session.edit(pins.add_pin, source.landmark_points[row], target.landmark_points[row])
    session.toggle_alternatives()
    session.use_tool("Pin")
    session.show(lines=True)
    session.wait()
    window = Window(session)
    frame = window.window.os_frame
    box = frame.x, frame.y, frame.get_right(), frame.get_bottom()
    threading.Thread(target=photograph, args=(session, box), daemon=True).start()
    window.run()
