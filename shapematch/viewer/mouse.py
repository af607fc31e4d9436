"""What the mouse does in the viewports, under each tool. Positions are pixels of the viewport of `side`."""

import time
from dataclasses import dataclass

import numpy as np

from shapematch.viewer import actions, masks, pins, review
from shapematch.viewer.model import SOURCE, TARGET
from shapematch.viewer.overlays import Cursor, Trace, build_overlays
from shapematch.viewer.picking import project_layer
from shapematch.viewer.scene import Handle, Scene
from shapematch.viewer.session import Question, Session
from shapematch.viewer.workspace import Workspace

_CLICK_SLACK = 4  # points that a click may wander before it is a drag
_GRAB = 10  # points within which a press takes a handle
_DOUBLE_CLICK = 0.4  # seconds
_STROKE_STEP = 4  # pixels between the samples of a stroke


@dataclass
class _Gesture:
    """From a button's press to its release."""

    kind: str  # "orbit", "pan", "drag" or "stroke"
    side: int
    start: np.ndarray
    last: np.ndarray
    offset: np.ndarray  # from the mouse to the handle that it drags
    before: tuple[Workspace, Cursor]
    moved: bool = False
    ended: float = 0.0  # when, if it was a click


class Mouse:
    def __init__(self, session: Session, scaling: float = 1.0):
        """A screen has `scaling` pixels to a point."""
        self.session, self.scaling = session, scaling
        self._gesture: _Gesture | None = None
        self._click: _Gesture | None = None  # the last, which may turn out to be half of a double-click

    def press(self, side: int, x: float, y: float, pans: bool = False) -> None:
        session, pixel, kind, offset = self.session, np.array([x, y], float), "pan" if pans else "orbit", np.zeros(2)
        before, hit = (session.work, session.cursor), self._pick(side, pixel)
        if not pans and (grabbed := self._find_handle(side, pixel)):
            kind, offset = "drag", grabbed[1] - pixel
            session.point(selected=grabbed[0])
        elif not pans and hit and (self._tool == "Curve" or self._brush):
            kind = "stroke"
            session.point(stroke=hit)
        self._gesture = _Gesture(kind, side, pixel, pixel, offset, before)

    def move(self, side: int, x: float, y: float) -> None:
        session, gesture, pixel = self.session, self._gesture, np.array([x, y], float)
        if gesture is None:
            hit = self._pick(side, pixel)
            return session.point(hover=hit, brush=self._brush) if hit or session.cursor.hover else None
        gesture.moved |= bool(np.abs(pixel - gesture.start).max() > _CLICK_SLACK * self.scaling)
        if not gesture.moved:
            return None
        side, step = gesture.side, pixel - gesture.last
        if gesture.kind == "drag":
            hit = self._pick(side, pixel + gesture.offset)
            session.point(dragged=hit or session.cursor.dragged, hover=None)
        elif gesture.kind == "stroke" and (stroke := session.cursor.stroke):
            spacing = max(self._brush / 3, _STROKE_STEP)
            path = np.linspace(gesture.last, pixel, int(np.linalg.norm(step) / spacing) + 2)[1:]
            hits = [hit for along in path if (hit := self._pick(side, along))]
            points = np.concatenate([stroke.points, *(hit.points for hit in hits)])
            session.point(stroke=Trace(side, points), hover=hits[-1] if hits else None, brush=self._brush)
        elif gesture.kind in ("orbit", "pan"):
            session.cameras = (session.cameras.pan if gesture.kind == "pan" else session.cameras.orbit)(side, *step)
            session.point(hover=None)
        gesture.last = pixel
        return None

    def release(self) -> None:
        session, gesture, click, cursor = self.session, self._gesture, self._click, self.session.cursor
        self._gesture = self._click = None
        if gesture is None:
            return
        session.point(stroke=None, dragged=None)
        if not gesture.moved and gesture.kind != "pan":
            is_near = click and click.side == gesture.side and np.abs(click.start - gesture.start).max() <= _CLICK_SLACK
            if click and is_near and time.monotonic() - click.ended < _DOUBLE_CLICK:
                return self._double_click(click)
            self._click, gesture.ended = gesture, time.monotonic()
        if cursor.selected and cursor.dragged:
            self._drop(cursor.selected, cursor.dragged)
        elif cursor.stroke:
            self._finish_stroke(cursor.stroke)
        elif gesture.kind == "orbit" and not gesture.moved:
            self._use_tool(self._pick(gesture.side, gesture.start))

    def wheel(self, side: int, x: float, y: float, factor: float) -> None:
        """Zoom on what is under the mouse; the other viewport zooms on its partner, if that is in view."""
        session, pixel = self.session, np.array([x, y], float)
        cameras, hit = session.cameras, self._pick(side, pixel)
        point, partner = self._stage_pair(hit) if hit else (cameras[side].unproject(x, y), None)
        other, scene = cameras[1 - side], self._scene
        there = other.project(partner[None])[0, :2] if partner is not None else np.full(2, -1)
        is_trusted = scene and scene.work.shown and not scene.work.shown.result.poor
        if partner is None or not is_trusted or not ((there >= 0) & (there < other.size)).all():
            pixel[0] = other.size[0] - 1 - x if cameras.mirrored else x
            hit = self._pick(1 - side, pixel)
            partner = self._stage_pair(hit)[0] if hit else other.unproject(*pixel)
        session.cameras = cameras.dolly(side, factor, point, partner)

    @property
    def _scene(self) -> Scene | None:
        """None if what is on the screen has just been replaced."""
        scene = self.session.scene
        return scene if scene and scene.work.models == self.session.work.models else None

    @property
    def _tool(self) -> str:
        return "Landmark" if self.session.work.review else self.session.tool

    @property
    def _brush(self) -> float:
        """Its radius in pixels, or 0 if the tool is another."""
        return self.scaling * self.session.brush * (self._tool == "Mask" and self.session.mask_mode != "Part")

    def _pick(self, side: int, pixel: np.ndarray) -> Trace | None:
        if not (scene := self._scene) or not scene.layers[side]:
            return None
        hit = project_layer(scene.bodies[side], self.session.cameras[side]).pick(*pixel)
        return None if hit is None else Trace(side, (hit[1] @ scene.work.models[side].light.vertices[hit[0]])[None])

    def _stage_pair(self, hit: Trace) -> tuple[np.ndarray, np.ndarray | None]:
        """The point and its partner, as they are drawn."""
        scene = self.session.scene
        assert scene
        partner = scene.work.find_partner(hit.side, hit.points[0])
        staged = None if partner is None else scene.stage(1 - hit.side, partner[None])[0]
        return scene.stage(hit.side, hit.points)[0], staged

    def _find_handle(self, side: int, pixel: np.ndarray) -> tuple[Handle, np.ndarray] | None:
        """The nearest in reach that the tool may drag, and its pixel. While half a pin waits, none is."""
        if not (scene := self._scene) or self._tool in ("Inspect", "Mask") or self.session.cursor.pick:
            return None
        overlay = build_overlays(scene, Cursor(), self.session.cameras)[side]
        gaps = np.where(overlay.visible, np.linalg.norm(overlay.pixels[:, :2] - pixel, axis=1), np.inf)
        for row in np.argsort(gaps)[: (gaps < _GRAB * self.scaling).sum()]:
            if (handle := overlay.marks[row].handle) and (handle.pin is None) == (self._tool == "Landmark"):
                return handle, overlay.pixels[row, :2]
        return None

    def _double_click(self, first: _Gesture) -> None:
        """Take back what the first click did, and centre on the point."""
        session, (work, cursor) = self.session, first.before
        if self._tool != "Inspect":
            session.undo(back_to=work)
        session.cursor = cursor
        if hit := self._pick(first.side, first.start):
            session.cameras = session.cameras.center_on(hit.side, *self._stage_pair(hit))

    def _use_tool(self, hit: Trace | None) -> None:
        session, work, selected = self.session, self.session.work, self.session.cursor.selected
        if hit is None:
            session.point(pick=None, selected=None)
        elif work.review:
            is_missing = selected and work.target_landmarks and not work.target_landmarks.present[selected.row]
            if selected and is_missing:
                self._drop(selected, hit)
        elif self._tool == "Landmark" and hit.side == TARGET:
            session.questions.append(Question("Landmarks go on the source. To move one on the target, drag it."))
        elif self._tool == "Landmark":
            session.edit(actions.place_landmark, hit.points[0])
        elif self._tool == "Mask":
            session.edit(masks.toggle_part_at, hit.side, hit.points[0])
        else:
            self._add_half_pin(hit)

    def _finish_stroke(self, stroke: Trace) -> None:
        session = self.session
        if self._brush:
            camera, model = session.cameras[stroke.side], session.work.models[stroke.side]
            depth = camera.depths(camera.project(model.stage(stroke.points))).mean()
            radius = self._brush * depth / camera.unit * model.radius
            session.edit(masks.paint_mask, stroke.side, stroke.points, radius, session.mask_mode == "Erase")
        elif len(stroke.points) > 1:
            self._add_half_pin(stroke)

    def _add_half_pin(self, trace: Trace) -> None:
        session, first = self.session, self.session.cursor.pick
        if self._tool == "Inspect" or first is None or first.side == trace.side:
            return session.point(pick=trace)
        on_source, on_target = (first, trace) if first.side == SOURCE else (trace, first)
        session.point(pick=None, selected=None)
        return session.edit(pins.add_pin, on_source.points, on_target.points, session.symmetric)

    def _drop(self, handle: Handle, place: Trace) -> None:
        session, point, landmarks = self.session, place.points[0], self.session.work.landmarks
        if handle.pin:
            session.point(selected=None)
            session.edit(pins.move_pin, handle.pin, handle.row, place.side, point, session.symmetric)
        elif session.work.review:
            if place.side == TARGET:  # the template is not the folder's to change
                session.edit(review.correct_landmark, handle.row, point)
        elif place.side == SOURCE:
            session.edit(actions.place_landmark, point, handle.row)
        elif landmarks is not None:
            session.edit(pins.add_pin, landmarks.points[handle.row], point)
