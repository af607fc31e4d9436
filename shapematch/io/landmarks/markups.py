"""3D Slicer's markups JSON. The points of several markups follow one another."""

import json
from itertools import pairwise
from typing import Any

from shapematch.io.checks import Unusable
from shapematch.io.landmarks.record import HALF_TURN, MISSING, Curve, Landmarks
from shapematch.io.landmarks.rows import LandmarkRow, from_rows, parse_point

# Slicer knows its files by this line. Nothing is fetched.
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
_IS_PLACED = {"defined": True, "undefined": False, "preview": False, "missing": False}
_FROM_LPS = {"LPS": abs(HALF_TURN), "RAS": HALF_TURN}
_MICROMETRE = 0.001


def parse(text: str) -> Landmarks:
    try:
        return _join([markup for markup in json.loads(text)["markups"] if markup.get("type") != "ROI"] or [{}])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Unusable("is not a complete Slicer markups file; save the point list again as .mrk.json") from error


def _join(markups: list[dict[str, Any]]) -> Landmarks:
    """All their points, in the coordinate system and units of the first."""
    system, scale = _coordinates(markups[0])
    rows: list[LandmarkRow] = []
    curves = []
    for markup in markups:
        own_system, own_scale = _coordinates(markup)
        factors, start = _FROM_LPS[system] * _FROM_LPS[own_system] * (own_scale / scale), len(rows)
        for point in markup.get("controlPoints", ()):
            is_placed = _IS_PLACED[point.get("positionStatus", "defined").strip().lower()] and point.get("position")
            position = factors * parse_point(point["position"], point) if is_placed else MISSING
            label, description = (str(point.get(key) or "") for key in ("label", "description"))
            rows.append(LandmarkRow(label, position, description, point.get("estimated") is True))
        if markup.get("type") in ("Curve", "ClosedCurve") and len(rows) > start:
            curves.append(Curve(start, len(rows), markup["type"] == "ClosedCurve", str(markup.get("name") or "")))
    return from_rows(rows, system, scale=scale, curves=curves)


def _coordinates(markup: dict[str, Any]) -> tuple[str, float]:
    """Its coordinate system, and its unit in millimetres."""
    units = markup.get("coordinateUnits", "mm")  # or [code, scheme, meaning]
    is_micrometres = (units[0] if isinstance(units, list) else units) == "um"
    return markup.get("coordinateSystem", "LPS").upper(), _MICROMETRE if is_micrometres else 1.0


def compose(landmarks: Landmarks) -> str:
    """A markup for each curve, and a point list for each run of landmarks between them."""
    points = [
        {
            "id": str(index + 1),
            "label": landmarks.labels[index],
            "description": landmarks.descriptions[index],
            # R's readers ignore the status, but read null as NA.
            "position": landmarks.points[index].tolist() if is_present else [None] * 3,
            "positionStatus": "defined" if is_present else "undefined",
            # Slicer ignores the first of these, and shows the second as another colour.
            **({"estimated": True, "selected": False} if landmarks.estimated[index] else {}),
        }
        for index, is_present in enumerate(landmarks.present)
    ]
    kinds = {
        curve.start: {"type": "ClosedCurve" if curve.closed else "Curve"} | ({"name": curve.name} if curve.name else {})
        for curve in landmarks.curves
    }
    coordinates = {
        "coordinateSystem": landmarks.system or "LPS",
        "coordinateUnits": "um" if landmarks.scale == _MICROMETRE else "mm",
    }
    bounds = sorted({0, len(points), *kinds, *(curve.stop for curve in landmarks.curves)})
    markups = [
        {**kinds.get(start, {"type": "Fiducial"}), **coordinates, "controlPoints": points[start:stop]}
        for start, stop in list(pairwise(bounds)) or [(0, 0)]
    ]
    return json.dumps({"@schema": _SCHEMA, "markups": markups}, indent=2) + "\n"
