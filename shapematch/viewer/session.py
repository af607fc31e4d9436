"""The viewer with no widgets: its state, and everything that a user can do to it.

Every method returns at once. Slow changes to the work run in order on one thread, and scenes are built on another, so
the colouring can change while a match runs. The window only calls these methods and shows these fields.
"""

import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shapematch.arguments import Progress, as_path, require_choice
from shapematch.errors import InputError
from shapematch.viewer import actions, saving
from shapematch.viewer.camera import Camera
from shapematch.viewer.scene import Look, Pick, Scene, build_scene
from shapematch.viewer.work import SOURCE, Pin, Work

_UNDO_VERTICES = 5_000_000  # over all the matches that are kept for undoing


@dataclass(frozen=True)
class Question:
    """Something to tell the user or, with `proceed`, to ask: `answer` names the button that calls it."""

    text: str
    answer: str = ""
    proceed: Callable[[], None] | None = None


class _Stopped(Exception):
    """Raised through the matcher's progress callback."""


class Session:
    def __init__(self, work: Work, method: str = "auto", mirror: bool = False):
        self.work, self.look, self.camera = work, Look(), Camera()
        self.scene: Scene | None = None
        self.method, self.mirror = method, mirror or bool(work.outcome and work.outcome.result.mirrored)
        self.status, self.progress = "", 0.0
        self.questions: list[Question] = []
        self.history: list[Work] = []
        self.closed = False
        self._saved_pins, self._saved_landmarks = work.pins, work.landmarks
        self._worker, self._painter = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._job: Future = self._worker.submit(lambda: None)
        self._stops = 0
        self._paint()

    @property
    def busy(self) -> bool:
        return not self._job.done()

    @property
    def idle(self) -> bool:
        """Whether all that was asked for is done, and in the scene."""
        return not self.busy and self._painted

    @property
    def _painted(self) -> bool:
        return self.scene is not None and (self.scene.work, self.scene.look) == (self.work, self.look)

    @property
    def unsaved(self) -> str:
        """What would be lost now: "pins", "landmarks", both or nothing."""
        work, lost = self.work, []
        if work.pins and work.pins != self._saved_pins:
            lost.append("pins")
        if work.landmarks_edited and work.landmarks is not self._saved_landmarks:
            lost.append("landmarks")
        return " and ".join(lost)

    def wait(self) -> None:
        self._job.result()
        self._painter.submit(self._paint).result()

    def show(self, **changes: Any) -> None:
        """Change fields of the Look."""
        self.look = replace(self.look, **changes)
        self._painter.submit(self._paint)

    def reset_camera(self) -> None:
        self.camera = Camera(self.camera.size, self.camera.room)

    def open(self, path: Path, side: int = SOURCE) -> None:
        """A saved match, or a shape for one side."""

        def read(work: Work, _: Progress) -> Work:
            opened = actions.open_file(work, side, path)
            self._saved_pins, self.look = opened.pins, replace(self.look, morph=0.0, pick=None)
            self.mirror |= bool(opened.outcome and opened.outcome.result.mirrored)
            self.history.clear()
            self.reset_camera()
            return opened

        self._guard("Open anyway", lambda: self._run(f"Opening {path.name}", read, undoable=False))

    def match(self) -> None:
        self._run("Matching", partial(actions.match, method=self.method, mirror=self.mirror), done="Matched")

    def next_alternative(self) -> None:
        self._run("Looking for another match", lambda work, _: actions.next_alternative(work))

    def pin(self, on_source: np.ndarray, on_target: np.ndarray) -> None:
        add = partial(actions.add_pin, ends=(on_source, on_target), method=self.method, mirror=self.mirror)
        self._run("Matching", add, done="Pinned and matched again")

    def remove_pin(self, pin: Pin) -> None:
        remove = partial(actions.remove_pin, pin=pin, method=self.method, mirror=self.mirror)
        self._run("Matching", remove, done="Matched again")

    def undo(self) -> None:
        self._run("Undoing", lambda work, _: self.history.pop() if self.history else work, undoable=False)

    def load_truth(self, path: Path) -> None:
        self._run(f"Opening {path.name}", lambda work, _: actions.load_truth(work, path))
        self.show(coloring="Error")

    def load_landmarks(self, path: Path) -> None:
        self._run(f"Opening {path.name}", lambda work, _: actions.load_landmarks(work, path))

    def click(self, x: float, y: float) -> None:
        """Use the current tool on whatever that pixel shows."""
        scene = self.scene
        if scene is None or scene.work.shapes != self.work.shapes:
            return None  # what is on the screen has just been replaced
        hits = [self.camera.hit(side, drawn.points, drawn.faces, x, y) for side, drawn in enumerate(scene.surfaces)]
        if not (hit := max(filter(None, hits), key=lambda found: found.depth, default=None)):
            return self.show(pick=None)
        side, model = hit.side, scene.work.models[hit.side]
        point = hit.weights @ model.light.vertices[hit.corners]
        first, tool = self.look.pick, self.look.tool
        if tool == "Landmark":
            self._run("Placing a landmark", lambda work, _: actions.add_landmark(work, side, point))
        elif tool == "Pin" and first and first.side != side:
            self.show(pick=None)
            self.pin(*((point, first.point) if side == SOURCE else (first.point, point)))
        else:
            vertex = model.nearest_vertex(point)
            self.show(pick=Pick(side, vertex, model.shape.vertices[vertex]))

    def save(self, what: str, path: Path) -> None:
        """`what` is a key of saving.SAVERS. Asks before replacing a file."""
        require_choice(saving.SAVERS, what=what)
        path = saving.with_suffix(what, as_path(path))
        look, camera = self.look, self.camera

        def write(work: Work, _: Progress) -> Work:
            saving.SAVERS[what].write(work, look, camera, path)
            if what == "match":
                self._saved_pins = work.pins
            elif what == "source landmarks":
                self._saved_landmarks = work.landmarks
            return work

        start = partial(self._run, f"Saving {path.name}", write, done=f"Saved {path.name}")
        if path.is_file():
            self.questions.append(Question(f"{path} exists already.", "Replace it", start))
        else:
            start()

    def stop(self) -> None:
        """Drop the pick, and give up the matches that run or wait."""
        self._stops += 1
        self.show(pick=None)

    def close(self) -> None:
        """Sets `closed`, now or once the user agrees. Files that are being written are finished first."""

        def finish() -> None:
            self.stop()
            self.closed = True

        self._guard("Close anyway", finish)

    def _guard(self, answer: str, proceed: Callable[[], None]) -> None:
        is_editing = self.busy and self.look.tool != "Inspect"
        if unsaved := self.unsaved or ("latest changes" if is_editing else ""):
            question = Question(f"The {unsaved} are not saved, and will be lost.", answer, proceed)
            if not any(asked.answer == answer for asked in self.questions):
                self.questions.append(question)
        else:
            proceed()

    def _run(self, doing: str, change: Callable[[Work, Progress], Work], done: str = "", undoable: bool = True) -> None:
        stops = self._stops

        def report(stage: str, fraction: float) -> None:
            if self._stops != stops:
                raise _Stopped
            self.status, self.progress = f"{doing}: {stage}", fraction

        def job() -> None:
            self.status, self.progress, started = doing, 0.0, time.perf_counter()
            try:
                before, self.work = self.work, change(self.work, report)
            except _Stopped:
                self.status = "Stopped"
            except Exception as error:
                self.status = ""
                self._tell(error)
            else:
                if undoable and self.work is not before:
                    kept = max(_UNDO_VERTICES // len(before.models[SOURCE].shape.vertices), 5)
                    self.history[:] = [*self.history, before][-kept:]
                self.status = done and f"{done} in {time.perf_counter() - started:.2f} s"
                self._painter.submit(self._paint)

        self._job = self._worker.submit(job)

    def _paint(self) -> None:
        """Always the latest state, so a dragged slider skips the values that it has already left."""
        if self._painted:
            return
        work, look = self.work, self.look
        try:
            scene = build_scene(work, look, self.scene)
            _ = scene.surfaces[0].normals, scene.surfaces[1].normals  # here, rather than on the window's thread
        except Exception as error:
            self._tell(error)
            self.look = Look(tool=look.tool)
            scene = build_scene(work, self.look)
        if scene.room != self.camera.room:
            self.camera = replace(self.camera, room=scene.room)
        self.scene = scene

    def _tell(self, error: Exception) -> None:
        """Whatever went wrong, the work stays as it was and can still be saved."""
        if not isinstance(error, InputError):
            traceback.print_exception(error)
        self.questions.append(Question(str(error) if isinstance(error, InputError) else f"That failed: {error!r}"))
