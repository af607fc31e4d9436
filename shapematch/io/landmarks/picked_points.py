"""MeshLab's picked points."""

from xml.etree import ElementTree

from shapematch.io.checks import Unusable
from shapematch.io.landmarks.record import MISSING, Landmarks
from shapematch.io.landmarks.rows import LandmarkRow, format_points, from_rows, parse_point


def parse(text: str) -> Landmarks:
    if "<!ENTITY" in text:
        raise Unusable("defines XML entities, which no MeshLab file does; save it again from MeshLab")
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise Unusable(f"is not complete XML ({error}); save it again from MeshLab") from error
    rows = []
    for point in root.iter("point"):
        cells = [point.attrib[axis] for axis in "xyz" if axis in point.attrib]
        position = MISSING if point.get("active") == "0" else parse_point(cells, point.attrib)
        rows.append(LandmarkRow(point.get("name", ""), position))
    return from_rows(rows)


def compose(landmarks: Landmarks) -> str:
    root = ElementTree.Element("PickedPoints")
    for label, (x, y, z), is_present in zip(
        landmarks.labels, format_points(landmarks, "nan"), landmarks.present, strict=True
    ):
        name = "".join(letter if letter.isprintable() else " " for letter in label)
        ElementTree.SubElement(root, "point", x=x, y=y, z=z, active=str(int(is_present)), name=name)
    ElementTree.indent(root)
    return f"<!DOCTYPE PickedPoints>\n{ElementTree.tostring(root, 'unicode')}\n"
