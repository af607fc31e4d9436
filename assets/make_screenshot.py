"""Photograph the real viewer for the README: `xvfb-run -s "-screen 0 1600x900x24" python assets/make_screenshot.py`."""

import threading
import time
from pathlib import Path

from PIL import ImageGrab

from shapematch.figures import figure
from shapematch.viewer import actions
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
    session = Session(actions.from_shapes(source.shape, target.shape))
    session.match()
    withers = source.landmark_names.index("withers")
    session.pin(source.landmark_points[withers], target.landmark_points[withers])
    session.show(lines=True)
    session.wait()
    window = Window(session)
    frame = window.window.os_frame
    box = frame.x, frame.y, frame.get_right(), frame.get_bottom()
    threading.Thread(target=photograph, args=(session, box), daemon=True).start()
    window.run()
