"""What is to be drawn, as arrays. The window and the screenshot both draw this."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapematch.render import label_colors, spread_vertices
from shapematch.render.canvas import Canvas
from shapematch.render.lettering import write
from shapematch.viewer.camera import Camera, Cameras
from shapematch.viewer.correspondence import Correspondence
from shapematch.viewer.layers import Coloring, Layer, build_coloring, light_layer, matching_colors, pose_layer
from shapematch.viewer.model import SOURCE, TARGET
from shapematch.viewer.picking import Projection
from shapematch.viewer.workspace import Pin, Workspace

BACKGROUND = (22, 25, 32)
PIN_COLOR = (1.0, 0.8, 0.1)
_LINES = 16
_MOST_LABELS = 100  # more landmarks than this would bury the shape in numbers
_THUMBNAIL = 256, 208  # pixels; twice as shown, for screens that are that fine


@dataclass(frozen=True)
class Look:
    """How the workspace is shown. Changing it never changes the workspace."""

    coloring: str = "Colours"
    wireframe: bool = False
    lines: bool = False
    morph: float = 0.0  # 0 is the source, 1 the target


@dataclass(frozen=True)
class Handle:
    """A point that can be dragged: a row of a pin or, with no pin, the landmark of that number."""

    pin: Pin | None
    row: int


@dataclass(frozen=True, eq=False)
class Mark:
    side: int
    point: np.ndarray  # staged
    color: tuple[float, ...]
    label: str = ""
    size: float = 1.0
    handle: Handle | None = None


@dataclass(frozen=True, eq=False)
class Scene:
    work: Workspace
    look: Look
    coloring: Coloring  # at rest
    bodies: tuple[Layer, Layer]  # the drawn vertices as they now stand: what is picked, and what hides marks
    layers: tuple[tuple[Layer, ...], ...]  # for each viewport; each lies over the one before
    thumbnails: tuple[np.ndarray, ...]  # of the workspace's choices

    def stage(self, side: int, points: np.ndarray) -> np.ndarray:
        """(k, 3) points in a file's coordinates, where they are now drawn: those of the source ride on the morph."""
        model, body = self.work.models[side], self.bodies[side]
        if body.points is model.staged or not len(points):
            return model.stage(points)
        rows = model.nearest_drawn(points)
        return model.stage(points) + body.points[rows] - model.staged[rows]

    @cached_property
    def marks(self) -> list[Mark]:
        """The landmarks and the pins."""
        marks = []
        for side, landmarks in enumerate((self.work.landmarks, self.work.target_landmarks)):
            if landmarks is not None:
                numbers, is_fixed = np.flatnonzero(landmarks.present), landmarks.kinds == "fixed"
                points, is_labelled = self.stage(side, landmarks.points[numbers]), is_fixed.sum() <= _MOST_LABELS
                for number, point, color in zip(numbers.tolist(), points, label_colors(numbers), strict=True):
                    label, size = (str(number + 1) * bool(is_labelled), 0.85) if is_fixed[number] else ("", 0.5)
                    marks.append(Mark(side, point, tuple(color), label, size, Handle(None, number)))
        for order, pin in enumerate(self.work.pins, 1):
            for side in (SOURCE, TARGET):
                for row, point in enumerate(self.stage(side, pin.ends[:, side])):
                    label, size = ("", 0.6) if row else (f"pin {order}", 1.0)
                    marks.append(Mark(side, point, PIN_COLOR, label, size, Handle(pin, row)))
        return marks

    @cached_property
    def lines(self) -> list[tuple[Mark, Mark]]:
        """Well-spread points and their partners, from those in sight on both sides as the view is first framed."""
        if not (self.look.lines and (shown := self.work.shown)):
            return []
        ends = self.bodies[SOURCE].points, self.work.models[TARGET].stage(shown.drawn_match.points)
        usable = shown.drawn_match.matched.copy()
        for body, camera, points in zip(self.bodies, Cameras().frame(self.work).sides, ends, strict=True):
            usable &= Projection(body, camera).sees(camera.project(points))
        if not len(rows := np.flatnonzero(usable)):
            return []
        rows, colors = rows[spread_vertices(ends[SOURCE][rows], _LINES)], matching_colors(shown)
        source, target = (
            [Mark(side, ends[side][row], tuple(colors[row]), size=0.5) for row in rows] for side in (0, 1)
        )
        return list(zip(source, target, strict=True))


def build_scene(work: Workspace, look: Look, previous: Scene | None = None) -> Scene:
    """Layers that have not changed are the same objects as in `previous`, so that they need no second upload."""
    same_models = previous is not None and previous.work.models == work.models
    if previous and same_models and previous.look.coloring == look.coloring and _same_colors(previous.work, work):
        coloring = previous.coloring
    else:
        coloring = build_coloring(work, look.coloring)
    (source, target), bodies = coloring.sides, [light_layer(model) for model in work.models]
    if work.shown and look.morph:
        bodies[SOURCE] = replace(bodies[SOURCE], points=work.shown.morph(look.morph))
        source = pose_layer(source, work.models[SOURCE], bodies[SOURCE].points)
    over_target = (target, coloring.over_target) if coloring.over_target else (target,)
    layers = (source,), () if work.review and work.review.points is None else over_target
    if previous and previous.work.choices == work.choices:
        thumbnails = previous.thumbnails
    else:
        thumbnails = tuple(_render_thumbnail(work, choice) for choice in range(len(work.choices)))
    return Scene(work, look, coloring, (bodies[SOURCE], bodies[TARGET]), layers, thumbnails)


def _same_colors(old: Workspace, new: Workspace) -> bool:
    same_masks = all(before is after for before, after in zip(old.masks, new.masks, strict=True))
    return old.shown is new.shown and old.truth is new.truth and same_masks


def _render_thumbnail(work: Workspace, choice: int) -> np.ndarray:
    """The source in the colours that one of the choices gives it, over that match's reliability."""
    (width, height), source, result = _THUMBNAIL, work.models[SOURCE], work.choices[choice]
    camera: Camera = Cameras().resize((width, height - 36)).frame(work)[SOURCE]
    canvas = Canvas(width, height, BACKGROUND)
    colors = matching_colors(Correspondence(result, work.models))
    canvas.add_shape(camera.project(source.staged), source.light.faces, colors)
    picture = canvas.finish(camera.unit)
    caption = f"{choice or 'best'}: {result.reliability:.2f}" + ", mirrored" * result.mirrored
    write(
        picture, caption, (width / 2, height - 26), 27, 0.9 * width, (255, 190, 90) if result.poor else (225, 228, 234)
    )
    return np.array(picture)
