"""Rohlf's TPS: any number of specimens, with no labels. The points of curves follow the landmarks."""

import math
import re
from pathlib import PureWindowsPath

import numpy as np

from shapematch.io.checks import Unusable
from shapematch.io.landmarks.record import MISSING, Curve, Landmarks
from shapematch.io.landmarks.rows import format_points, parse_number, parse_point
from shapematch.io.text import CUT_SHORT, one_line, quoted

_SPECIMEN_START = re.compile(r"(?im)^(?=[ \t]*LM3?[ \t]*=)")
_MISSING_ROW = re.compile(r"\s*(-1([.,]0*)?(e[-+]0+)?(\s+|$)){3}", re.IGNORECASE)  # tpsDig's mark


def parse_specimens(text: str) -> list[Landmarks]:
    return [_parse_specimen(block) for block in _SPECIMEN_START.split(text)[1:]]


def _parse_specimen(block: str) -> Landmarks:
    points, curves, promised, notes = [], [], 0, {}
    for line in filter(str.strip, block.split("\n")):
        key, has_value, value = (part.strip() for part in line.partition("="))
        if not has_value:
            if len(cells := line.split()) == 2:
                raise Unusable(f"the row {quoted(line)} has two coordinates; landmarks on a shape need three")
            points.append(MISSING if _MISSING_ROW.fullmatch(line) else parse_point(cells, line))
        elif key.upper() in ("LM", "LM3", "POINTS"):
            if not re.fullmatch("[0-9]{1,9}", value):
                raise Unusable(f"the line {quoted(line)} does not give a count; mend it")
            curves += [Curve(promised, promised + int(value))] if key.upper() == "POINTS" and int(value) else []
            promised += int(value)
        else:
            notes[key.upper()] = value
    if len(points) != promised:
        raise Unusable(f"promises {promised} points for a specimen but has {len(points)}: {CUT_SHORT}")
    try:
        scale = parse_number(notes.get("SCALE") or "1")
    except ValueError:
        scale = math.nan
    if not 0 < scale < 1e30:
        raise Unusable(f"SCALE={quoted(notes['SCALE'])} is not a positive number; mend or remove it")
    # tpsDig numbers its specimens in ID= and names them in IMAGE=.
    identity, image = notes.get("ID", ""), PureWindowsPath(notes.get("IMAGE", "")).name
    image = re.sub(r"\.[A-Za-z]{3,4}$", "", image)
    name = image if image and (not identity or identity.isdigit()) else identity
    return Landmarks(np.array(points).reshape(-1, 3), name=name, scale=scale, curves=tuple(curves))


def compose(landmarks: Landmarks) -> str:
    # A landmark that is really at (-1, -1, -1) is spelled so that it does not read as missing.
    rows = [" ".join(["-1e0"] * 3 if point == ["-1.0"] * 3 else point) for point in format_points(landmarks, "NA")]
    count, curves = len(rows), list[Curve]()
    for curve in reversed(landmarks.curves):  # only curves at the end can be written as such with no renumbering
        if curve.stop == count and curve.start:
            count, curves = curve.start, [curve, *curves]
    lines = [f"LM3={count}", *rows[:count], *([f"CURVES={len(curves)}"] if curves else [])]
    for curve in curves:
        lines += [f"POINTS={curve.stop - curve.start}", *rows[curve.start : curve.stop]]
    lines.append(f"ID={one_line(landmarks.name)}")
    return "\n".join(lines + ([f"SCALE={landmarks.scale!r}"] if landmarks.scale != 1 else [])) + "\n"
