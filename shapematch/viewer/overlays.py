"""Flat things drawn over a viewport, in its pixels: marks, their labels, curves, lines to partners and the brush."""

from dataclasses import dataclass, field, replace

import numpy as np

from shapematch.viewer.camera import NEAR, Cameras
from shapematch.viewer.model import SOURCE, TARGET
from shapematch.viewer.picking import project_layer
from shapematch.viewer.scene import PIN_COLOR, Handle, Mark, Scene

_WHITE, _BRUSH = (1.0, 1.0, 1.0), (0.55, 0.3, 0.42)
_CIRCLE = np.column_stack([np.cos(angles := np.linspace(0, 2 * np.pi, 41)), np.sin(angles)])


@dataclass(frozen=True, eq=False)
class Trace:
    """Points of one surface, in its file's coordinates: one for a click, more for a stroke."""

    side: int
    points: np.ndarray  # (k, 3)


@dataclass(frozen=True, eq=False)
class Cursor:
    """What the mouse is doing. It is drawn at once, with no new Scene."""

    hover: Trace | None = None
    pick: Trace | None = None  # the last click or curve, which may become half of a pin
    stroke: Trace | None = None  # the curve or brush stroke being drawn
    selected: Handle | None = None
    dragged: Trace | None = None  # where the selected handle is being taken
    brush: float = 0.0  # radius in pixels, while the brush is the tool


@dataclass(frozen=True, eq=False)
class Overlay:
    marks: list[Mark]
    pixels: np.ndarray  # (k, 3) where each is
    visible: np.ndarray  # (k,) False behind the shape
    paths: list[tuple[np.ndarray, tuple[float, ...], float]] = field(default_factory=list)  # pixels, colour, width


def build_overlays(scene: Scene, cursor: Cursor, cameras: Cameras) -> list[Overlay]:
    """One for each viewport. They are side by side, and a line between the two shapes is in both."""
    marks = [_follow_cursor(mark, scene, cursor) for mark in scene.marks]
    links = [*scene.lines, *_partner_marks(scene, cursor.pick, PIN_COLOR), *_partner_marks(scene, cursor.hover, _WHITE)]
    marks += [mark for link in links for mark in link]
    overlays = []
    for side, camera in enumerate(cameras.sides):
        own = [mark for mark in marks if mark.side == side]
        pixels = camera.project(np.array([mark.point for mark in own]).reshape(-1, 3))
        visible = project_layer(scene.bodies[side], camera).sees(pixels)
        overlay = Overlay(own, pixels, visible)
        overlays.append(overlay)
        for row in range(1, len(own)):
            if (handle := own[row].handle) and handle.pin and handle.row and visible[row - 1 : row + 1].all():
                overlay.paths.append((pixels[row - 1 : row + 1], PIN_COLOR, 2.0))
        for trace in (cursor.pick, cursor.stroke):
            if trace and trace.side == side and len(trace.points) > 1:
                style = (_BRUSH, 2 * cursor.brush) if cursor.brush else (PIN_COLOR, 2.0)
                overlay.paths.append((camera.project(scene.stage(side, trace.points)), *style))
        if cursor.brush and cursor.hover and cursor.hover.side == side:
            center = camera.project(scene.stage(side, cursor.hover.points))[0, :2]
            overlay.paths.append((center + cursor.brush * _CIRCLE, _WHITE, 1.5))
    _join_viewports(scene.lines, cameras, overlays)
    return overlays


def _follow_cursor(mark: Mark, scene: Scene, cursor: Cursor) -> Mark:
    if mark.handle != cursor.selected:
        return mark
    is_dragged = cursor.dragged and cursor.dragged.side == mark.side
    point = scene.stage(mark.side, cursor.dragged.points)[0] if cursor.dragged and is_dragged else mark.point
    return replace(mark, point=point, size=1.3, label=mark.label or str(mark.handle.row + 1 if mark.handle else ""))


def _partner_marks(scene: Scene, trace: Trace | None, color: tuple[float, ...]) -> list[list[Mark]]:
    """The trace's first point and, where the match gives one, its partner."""
    if trace is None:
        return []
    marks = [Mark(trace.side, scene.stage(trace.side, trace.points[:1])[0], color, size=0.5 if color == _WHITE else 1)]
    if scene.work.shown and (partner := scene.work.find_partner(trace.side, trace.points[0])) is not None:
        label = "" if color == _WHITE else "partner"
        marks.append(Mark(1 - trace.side, scene.stage(1 - trace.side, partner[None])[0], _WHITE, label))
    return [marks]


def _join_viewports(lines: list[tuple[Mark, Mark]], cameras: Cameras, overlays: list[Overlay]) -> None:
    shift = np.array([cameras[SOURCE].size[0], 0, 0])
    for line in lines:
        ends = np.array([cameras[mark.side].project(mark.point[None])[0] for mark in line])
        inside = (ends[:, :2] >= 0) & (ends[:, :2] < cameras[SOURCE].size)
        if inside.all() and (cameras[SOURCE].depths(ends) > NEAR).all():
            across = ends + np.outer([0, 1], shift)
            overlays[SOURCE].paths.append((across, line[SOURCE].color, 1.5))
            overlays[TARGET].paths.append((across - shift, line[SOURCE].color, 1.5))
