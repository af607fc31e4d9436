"""How long the viewer keeps a user waiting: the first match, a match after a pin, and each change of what is shown.

A near pin agrees with the match on show; a far one sends a hoof to the other leg.

python benchmarks/viewer.py [VERTICES...]
"""

import sys
import time

import numpy as np

from shapematch.figures import figure
from shapematch.viewer import actions
from shapematch.viewer.session import Session


def seconds(session, action):
    """From the click until the new scene is ready to draw."""
    start = time.perf_counter()
    action()
    session.wait()
    assert not session.questions, session.questions
    return time.perf_counter() - start


def waits(count):
    source, target = figure("horse", 2, vertices=count), figure("horse", 5, vertices=count)
    session = Session(actions.from_shapes(source.shape, target.shape))
    hoof, other_hoof = (source.landmark_names.index(f"{side} fore sole") for side in ("left", "right"))
    first = seconds(session, session.match)

    def pinning(landmark):
        wait = seconds(session, lambda: session.pin(source.landmark_points[hoof], target.landmark_points[landmark]))
        seconds(session, session.undo)
        return wait

    def click():
        session.click(*session.camera.project(0, np.zeros((1, 3)))[0, :2])

    near, far, picked = pinning(hoof), pinning(other_hoof), seconds(session, click)
    recolored = seconds(session, lambda: session.show(coloring="Confidence", pick=None))
    seconds(session, lambda: session.show(morph=0.3))
    return first, near, far, picked, recolored, seconds(session, lambda: session.show(morph=0.6))


def main(counts):
    waits(1000)  # compiles
    print("| Vertices | First match, s | Near pin, s | Far pin, s | Click, s | Recolour, s | Morph step, s |")
    print("|-|-|-|-|-|-|-|")
    for count in counts:
        first, near, far, *others = np.median([waits(count) for _ in range(5 if count < 10**5 else 1)], axis=0)
        pins = [f"{wait:.2f} ({wait / first:.0%})" for wait in (near, far)]
        print("|", " | ".join([f"{count:,}", f"{first:.2f}", *pins, *(f"{wait:.3f}" for wait in others)]), "|")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [5000, 50_000, 1_000_000])
