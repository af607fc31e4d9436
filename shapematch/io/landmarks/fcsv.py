"""3D Slicer's fiducial CSV."""

import re

from shapematch.io.checks import Unusable
from shapematch.io.landmarks.cells import read_rows, write_rows
from shapematch.io.landmarks.record import MISSING, Landmarks, from_rows, to_point, written_points
from shapematch.io.text import quoted

_SYSTEMS = {"0": "RAS", "RAS": "RAS", "1": "LPS", "LPS": "LPS"}
_LABEL, _STATUS = 11, 14  # Slicer 5 adds a status after the columns that its header lists
_UNDEFINED, _DEFINED = "0", "2"


def parse(text: str) -> Landmarks:
    stated = re.search(r'(?im)^[ \t"]*#\s*CoordinateSystem\s*=\s*(\w+)', text)
    if (system := _SYSTEMS.get(stated[1].upper() if stated else "RAS")) is None:
        raise Unusable(f"its coordinates are in {quoted(stated[1] if stated else '')}; save it again as RAS or LPS")
    has_version = re.search(r"(?i)#\s*Markups fiducial file version", text)
    rows = []
    for cells in filter(any, read_rows([line for line in text.split("\n") if not re.match(r'[\s"]*#', line)])):
        if has_version and len(cells) < 5:
            raise Unusable(f"the row {quoted(','.join(cells))} is not complete; mend it or save the file again")
        label = cells[_LABEL] if len(cells) > _LABEL else cells[0]  # Slicer 3 puts the label first
        is_placed = len(cells) <= _STATUS or cells[_STATUS] not in ("0", "1", "3")
        rows.append((label, to_point(cells[1:4], ",".join(cells)) if is_placed else MISSING))
    return from_rows(rows, system)


def compose(landmarks: Landmarks) -> str:
    # Old versions of Slicer take any name for RAS, and all of them read the number.
    header = (
        "# Markups fiducial file version = 4.11\n"
        f"# CoordinateSystem = {0 if landmarks.system == 'RAS' else 1}\n"
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
    )
    present = landmarks.present
    rows = [
        [f"vtkMRMLMarkupsFiducialNode_{index}", *point, 0, 0, 0, 1, 1, 1, 0, " ".join(label.splitlines()), "", ""]
        for index, (point, label) in enumerate(zip(written_points(landmarks, "nan"), landmarks.labels, strict=True))
    ]
    if not present.all():  # some programs stumble over the extra columns, so they appear only when needed
        for row, is_present in zip(rows, present, strict=True):
            row += [_DEFINED if is_present else _UNDEFINED, 0]
    return header + write_rows(rows)
