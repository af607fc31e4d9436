"""3D Slicer's fiducial CSV."""

import re

from shapematch.io.checks import Unusable
from shapematch.io.landmarks.cells import read_rows, write_rows
from shapematch.io.landmarks.record import MISSING, Landmarks
from shapematch.io.landmarks.rows import LandmarkRow, flat_descriptions, format_points, from_rows, parse_point
from shapematch.io.text import quoted

_SYSTEMS = {"0": "RAS", "RAS": "RAS", "1": "LPS", "LPS": "LPS"}
_LABEL, _DESCRIPTION, _STATUS = 11, 12, 14  # Slicer 5 adds a status after the columns that its header lists
_UNDEFINED, _DEFINED = "0", "2"
_ESTIMATED = "(estimated)"  # ends the description, since the format has no other place for it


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
        note = cells[_DESCRIPTION] if len(cells) > _DESCRIPTION else ""
        is_placed = len(cells) <= _STATUS or cells[_STATUS] not in ("0", "1", "3")
        point = parse_point(cells[1:4], ",".join(cells)) if is_placed else MISSING
        rows.append(LandmarkRow(label, point, note.removesuffix(_ESTIMATED).strip(), note.endswith(_ESTIMATED)))
    return from_rows(rows, system)


def compose(landmarks: Landmarks) -> str:
    header = (
        "# Markups fiducial file version = 4.11\n"
        f"# CoordinateSystem = {landmarks.system or 'LPS'}\n"  # by name: Morpho takes the number 1 for RAS
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
    )
    present, descriptions, rows = landmarks.present, flat_descriptions(landmarks), []
    has_status = not present.all()  # some programs stumble over the extra columns, so they appear only when needed
    for index, point in enumerate(format_points(landmarks, "nan")):
        label = " ".join(landmarks.labels[index].splitlines())
        note = f"{descriptions[index]} {_ESTIMATED}".strip() if landmarks.estimated[index] else descriptions[index]
        status = [_DEFINED if present[index] else _UNDEFINED, 0] if has_status else []
        rows.append([f"vtkMRMLMarkupsFiducialNode_{index}", *point, 0, 0, 0, 1, 1, 1, 0, label, note, "", *status])
    return header + write_rows(rows)
