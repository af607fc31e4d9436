"""Landmark Editor's PTS: a version line, a count, then a name and a point on each line.

The name gives the kind: S000 is a single point, C001-004 a point of curve 1, and P002-017 a point of patch 2.
"""

import re
from itertools import groupby

from shapematch.io.checks import Unusable
from shapematch.io.landmarks.record import SEMI, Curve, Landmarks
from shapematch.io.landmarks.rows import LandmarkRow, format_points, from_rows, parse_point
from shapematch.io.text import CUT_SHORT

_CURVE_POINT, _PATCH_POINT = re.compile(r"(C\d{3})-\d{3,}"), re.compile(r"P\d{3}(-\d{3,})+")


def parse(text: str) -> Landmarks:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) < 2 or not lines[0].lower().startswith("version") or not re.fullmatch("[0-9]{1,9}", lines[1]):
        raise Unusable("does not start with 'Version 1.0' and a count, so it may be a scan; give a landmark file")
    if int(lines[1]) != len(lines) - 2:
        raise Unusable(f"promises {lines[1]} points but has {len(lines) - 2}: {CUT_SHORT}")
    rows, curves, stop = [], [], 0
    for line in lines[2:]:
        label, *cells = line.rsplit(maxsplit=3)
        rows.append(LandmarkRow(label, parse_point(cells, line), SEMI if _PATCH_POINT.fullmatch(label) else ""))
    for name, points in groupby(rows, lambda row: (found := _CURVE_POINT.fullmatch(row.label)) and found[1]):
        start, stop = stop, stop + len(list(points))
        curves += [Curve(start, stop, name=name)] if name else []
    return from_rows(rows, curves=curves)


def compose(landmarks: Landmarks) -> str:
    defaults = [
        f"P000-{index:03d}" if kind == "surface" else f"S{index:03d}" for index, kind in enumerate(landmarks.kinds)
    ]
    for number, curve in enumerate(landmarks.curves):
        defaults[curve.start : curve.stop] = [f"C{number:03d}-{index:03d}" for index in range(curve.stop - curve.start)]
    # Other programs split each line at its spaces.
    names = ["_".join(label.split()) or default for label, default in zip(landmarks.labels, defaults, strict=True)]
    rows = [" ".join([name, *point]) for name, point in zip(names, format_points(landmarks, "9999"), strict=True)]
    return "\n".join(["Version 1.0", str(len(landmarks)), *rows]) + "\n"
