"""Landmark Editor's PTS: a version line, a count, then a name and a point on each line."""

import re

from shapematch.io.checks import Unusable
from shapematch.io.landmarks.record import Landmarks, from_rows, to_point, written_points
from shapematch.io.text import CUT_SHORT


def parse(text: str) -> Landmarks:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) < 2 or not lines[0].lower().startswith("version") or not re.fullmatch("[0-9]{1,9}", lines[1]):
        raise Unusable("does not start with 'Version 1.0' and a count, so it may be a scan; give a landmark file")
    if int(lines[1]) != len(lines) - 2:
        raise Unusable(f"promises {lines[1]} points but has {len(lines) - 2}: {CUT_SHORT}")
    rows = []
    for line in lines[2:]:
        label, *cells = line.rsplit(maxsplit=3)
        rows.append((label, to_point(cells, line)))
    return from_rows(rows)


def compose(landmarks: Landmarks) -> str:
    # Other programs split each line at its spaces.
    names = ["_".join(label.split()) or f"S{index:03d}" for index, label in enumerate(landmarks.labels)]
    rows = [" ".join([name, *point]) for name, point in zip(names, written_points(landmarks, "9999"), strict=True)]
    return "\n".join(["Version 1.0", str(len(landmarks)), *rows]) + "\n"
