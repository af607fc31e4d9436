"""How long the viewer keeps a user waiting, from a click until the new scene is ready to draw.

Pins are at landmarks. An agreeing pin is true, on the best match. A correcting pin is true, on a map that is wrong all
over. A false pin sends a foot to the other leg. `--cpu` counts CPU time, for a busy machine.

python benchmarks/viewer.py [--cpu] [VERTICES...]
"""

import sys
import time

import numpy as np

from shapematch.figures import figure
from shapematch.matching import Match
from shapematch.viewer import actions, pins
from shapematch.viewer.mouse import Mouse
from shapematch.viewer.session import Session

CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter


def seconds(session, action):
    start = CLOCK()
    action()
    session.wait()
    assert not session.questions, session.questions
    return CLOCK() - start


def waits(kind, count):
    source, target = figure(kind, 2, vertices=count), figure(kind, 5, body=2, vertices=count)
    session = Session(actions.open_shapes(source.shape, target.shape))
    first, names = seconds(session, session.match), source.landmark_names

    def pinning(session, ours, theirs):
        ends = source.landmark_points[names.index(ours)], target.landmark_points[names.index(theirs)]
        wait = seconds(session, lambda: session.edit(pins.add_pin, *ends))
        seconds(session, session.undo)
        return wait

    wrong = Session(actions.open_match(Match.from_map(*session.work.prepared, np.zeros(len(source.address), int))))
    sole = next(name for name in names if name.startswith("left") and name.endswith("sole"))
    agreeing = np.median([pinning(session, name, name) for name in names[::2]])
    correcting = np.median([pinning(wrong, name, name) for name in ("nose", sole, sole.replace("left", "right"))])
    false = pinning(session, sole, sole.replace("left", "right"))
    hover = np.median([seconds(session, lambda y=y: Mouse(session).move(0, 400, y)) for y in range(400, 410)])
    seconds(session, lambda: session.show(morph=0.3))
    return first, agreeing, correcting, false, hover, seconds(session, lambda: session.show(morph=0.6))


def main(counts):
    for count in 1000, 50_000:  # each size compiles kernels of its own
        waits("horse", count)
    print("| Seconds | Vertices | First match | Agreeing pin | Correcting pin | False pin | Hover | Morph step |")
    print("|-|-|-|-|-|-|-|-|")
    for count in counts:
        for kind in ("horse", "person"):
            first, *others = np.median([waits(kind, count) for _ in range(3 if count < 10**4 else 1)], axis=0)
            cells = [f"{wait:.3f}" + f" ({wait / first:.0%})" * (column < 3) for column, wait in enumerate(others)]
            print("|", " | ".join([kind, f"{count:,}", f"{first:.2f}", *cells]), "|", flush=True)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:] if count != "--cpu"] or [5000, 50_000, 1_000_000])
