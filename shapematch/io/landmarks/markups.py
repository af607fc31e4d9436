"""3D Slicer's markups JSON. The points of several markups follow one another."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from shapematch.io.checks import Unusable
from shapematch.io.landmarks.record import MISSING, Landmarks, from_rows, to_point

# Slicer knows its files by this line. Nothing is fetched.
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
_IS_PLACED = {"defined": True, "undefined": False, "preview": False, "missing": False}
_MICROMETRE = 0.001


def parse(text: str) -> Landmarks:
    try:
        markups = [_parse_markup(markup) for markup in json.loads(text)["markups"] if markup.get("type") != "ROI"]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Unusable("is not a complete Slicer markups file; save the point list again as .mrk.json") from error
    if not markups:
        return from_rows([])
    first = markups[0]
    points = [markup.in_system(first.system or "LPS").points * (markup.scale / first.scale) for markup in markups]
    labels = tuple(label for markup in markups for label in markup.labels)
    return replace(first, points=np.concatenate(points), labels=labels)


def _parse_markup(markup: dict[str, Any]) -> Landmarks:
    rows = []
    for point in markup.get("controlPoints", ()):
        is_placed = _IS_PLACED[point.get("positionStatus", "defined").strip().lower()] and point.get("position")
        rows.append((str(point.get("label") or ""), to_point(point["position"], point) if is_placed else MISSING))
    units = markup.get("coordinateUnits", "mm")  # or [code, scheme, meaning]
    is_micrometres = (units[0] if isinstance(units, list) else units) == "um"
    landmarks = from_rows(rows, markup.get("coordinateSystem", "LPS").upper())
    return replace(landmarks, scale=_MICROMETRE if is_micrometres else 1.0)


def compose(landmarks: Landmarks) -> str:
    points = [
        {
            "id": str(index + 1),
            "label": landmarks.labels[index],
            "position": np.nan_to_num(landmarks.points[index]).tolist(),
            "positionStatus": "defined" if is_present else "undefined",
        }
        for index, is_present in enumerate(landmarks.present)
    ]
    markup = {
        "type": "Fiducial",
        "coordinateSystem": landmarks.system or "LPS",
        "coordinateUnits": "um" if landmarks.scale == _MICROMETRE else "mm",
        "controlPoints": points,
    }
    return json.dumps({"@schema": _SCHEMA, "markups": [markup]}, indent=2) + "\n"
