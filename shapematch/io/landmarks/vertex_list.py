"""Landmarks as vertex numbers, one on each line, with a label before or after it if any."""

import re

import numpy as np

from shapematch.io.checks import MAX_VERTICES, Unusable
from shapematch.io.landmarks.record import Landmarks
from shapematch.io.spreadsheets import is_comment

# numpy.savetxt writes 12 as 1.200000000000000000e+01.
_NUMBER = r'"?(?P<number>-1|na|nan|#n/a|[0-9]{1,12}(?:\.0*)?|[0-9]\.[0-9]+e\+0[0-9])"?'
_LABEL = r'"?(?P<label>[^,;\t"]*?)"?'
_ROWS = [
    re.compile(row, re.I)
    for row in (_NUMBER + "(?P<label>)", _NUMBER + r"[\s,;]+" + _LABEL, _LABEL + r"[\s,;]+" + _NUMBER)
]
_TITLE = re.compile(r"(?i)[\w\s,;\"]*(vert|ind|idx)[a-z_\s,;\"]*")
_COORDINATES = re.compile(r"(?i)((^|[\s,;]+)([-+.0-9e]*[0-9]|na|nan)){3}")


def parse(text: str, first: int) -> Landmarks | None:
    """None when the text is something else. `first` is the number of a mesh's first vertex."""
    lines = [bare for line in text.split("\n") if (bare := line.strip().rstrip(",;")) and not is_comment(bare)]
    if lines and _TITLE.fullmatch(lines[0][:200]):
        lines = lines[1:]
    if not lines or any(len(line) > 200 or _COORDINATES.search(line) for line in lines):
        return None
    readings = [
        found for row in _ROWS if len(found := [m for line in lines if (m := row.fullmatch(line))]) == len(lines)
    ]
    if not readings:
        return None
    if len(readings) > 1:
        raise Unusable("has two numbers on each line; give one vertex number, or x, y and z")
    numbers = np.array([-1 if row["number"][0] in "nN#" else float(row["number"]) for row in readings[0]])
    if (wrong := (numbers != -1) & ((numbers < first) | (numbers > MAX_VERTICES) | (numbers % 1 != 0))).any():
        raise Unusable(f"has vertex number {numbers[wrong][0]:g}, but this format counts from {first}; mend it")
    vertices = np.where(numbers == -1, -1, numbers - first).astype(np.int64)
    return Landmarks(np.full((len(lines), 3), np.nan), tuple(row["label"] for row in readings[0]), vertices=vertices)


def compose(landmarks: Landmarks, first: int) -> str:
    if landmarks.vertices is None:
        raise Unusable("this format holds vertex numbers, not points; use snap_to_vertices first, or save as .csv")
    numbers = np.where(landmarks.vertices < 0, -1, landmarks.vertices + first).tolist()
    return "".join(f"{number}\n" for number in numbers)
