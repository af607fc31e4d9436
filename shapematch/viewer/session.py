"""The viewer with no widgets: its state, and everything that a user can do to it.

Every method returns at once. Changes to the workspace run in order on one thread, and scenes are built on another, so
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

from shapematch.arguments import Progress, as_path, require_choice
from shapematch.errors import InputError
from shapematch.viewer import actions, pins, review, saving
from shapematch.viewer.camera import Cameras
from shapematch.viewer.model import SIDES, SOURCE, TARGET
from shapematch.viewer.overlays import Cursor
from shapematch.viewer.scene import Handle, Look, Scene, build_scene
from shapematch.viewer.workspace import Workspace

TOOLS = {"Inspect": "I", "Pin": "P", "Curve": "C", "Mask": "B", "Landmark": "K"}  # and their keys
MASK_MODES = "Paint", "Erase", "Part"
_UNDO_VERTICES = 5_000_000  # over all the matches that are kept for undoing

Change = Callable[[Workspace, Progress], Workspace]


@dataclass(frozen=True)
class Question:
    """Something to tell the user or, with `proceed`, to ask: `answer` names the button that calls it."""

    text: str
    answer: str = ""
    proceed: Callable[[], None] | None = None


class _Stopped(Exception):
    """Raised through the matcher's progress callback."""


class Session:
    def __init__(self, work: Workspace, **options: Any):
        """`options` go to every match: `method`, `mirror`, `partial` and `init`."""
        self.work, self.look, self.cursor, self.cameras = work, Look(), Cursor(), Cameras()
        self.scene: Scene | None = None
        self.options: dict[str, Any] = {"method": "auto", "mirror": "auto", "partial": "auto"} | options
        self.tool, self.symmetric, self.mask_mode, self.brush = "Inspect", False, MASK_MODES[0], 20.0
        self.status, self.progress = "", 0.0
        self.questions: list[Question] = []
        self.history: list[Workspace] = []
        self.closed = False
        self._saved = work  # its pins, masks and landmarks are those last written or read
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
        """What would be lost now, such as "pins and masks"; empty if nothing."""
        work, saved = self.work, self._saved
        lost = {
            "pins": work.pins and work.pins != saved.pins,
            "masks": any(new is not None and new is not old for new, old in zip(work.masks, saved.masks, strict=True)),
            "landmarks": work.landmarks_edited and work.landmarks is not saved.landmarks,
        }
        return " and ".join(name for name, is_lost in lost.items() if is_lost)

    def wait(self) -> None:
        self._job.result()
        self._painter.submit(self._paint).result()

    def show(self, **changes: Any) -> None:
        """Change fields of the Look."""
        self.look = replace(self.look, **changes)
        self._painter.submit(self._paint)

    def point(self, **changes: Any) -> None:
        """Change fields of the Cursor."""
        self.cursor = replace(self.cursor, **changes)

    def use_tool(self, tool: str) -> None:
        """A point that was inspected can become half of a pin; any other pick is dropped."""
        self.cursor = Cursor(pick=self.cursor.pick if (self.tool, tool) == ("Inspect", "Pin") else None)
        self.tool = tool

    def reset_cameras(self) -> None:
        self.cameras = self.cameras.frame(self.work)

    def link_cameras(self, linked: bool) -> None:
        self.cameras = replace(self.cameras, linked=linked)

    def open(self, path: Path, side: int = SOURCE) -> None:
        """A saved match, a folder of landmarked specimens, or a shape for one side."""

        def read(work: Workspace, _: Progress) -> Workspace:
            opened = review.open_folder(path) if path.is_dir() else actions.open_file(work, side, path)
            kept = self._saved if opened.shown is None else opened  # the other side's mask and landmarks may stay
            self._saved = replace(opened, landmarks=kept.landmarks, masks=kept.masks)
            self.options.pop("init", None)
            self.look = replace(self.look, morph=0.0)
            self.history.clear()
            return opened

        self._confirm_loss("Open anyway", lambda: self._run(f"Opening {path.name}", read, undoable=False))

    def match(self) -> None:
        """Search afresh, under the pins and masks."""
        options = dict(self.options)
        self._run(
            "Matching", lambda work, report: actions.match(replace(work, stale=False), report, options), "Matched"
        )

    def edit(self, change: Callable[..., Workspace], *arguments: Any) -> None:
        """Apply `change(work, *arguments)`, then bring the match up to date. A match that is under way is given up."""
        self._stops += 1
        self._run("Editing", lambda work, _: change(work, *arguments), "Saved" if self.work.review else "")
        self._update_match()

    def choose_alternative(self, choice: int | None = None) -> None:
        self._run("Finishing the alternatives", lambda work, _: actions.choose_alternative(work, choice))

    def toggle_alternatives(self) -> None:
        if self.work.choices:
            self._run("Closing the alternatives", lambda work, _: replace(work, choices=()), undoable=False)
        else:
            self.choose_alternative(0)

    def remove_selected(self) -> None:
        """The selected pin or, under review, the specimen's selected landmark."""
        selected, work = self.cursor.selected, self.work
        if work.review and selected:
            self.edit(review.correct_landmark, selected.row, None)
        elif pin := (selected.pin if selected and selected.pin in work.pins else next(reversed(work.pins), None)):
            self.edit(pins.remove_pin, pin)

    def select(self, handle: Handle) -> None:
        """Select a pin or a landmark, and centre each viewport on it."""
        self.point(selected=handle)
        cameras = replace(self.cameras, linked=False)
        for mark in self.scene.marks if self.scene else ():
            if mark.handle == handle:
                cameras = cameras.center_on(mark.side, mark.point, None)
        self.cameras = replace(cameras, linked=self.cameras.linked)

    def open_specimen(self, index: int, relative: bool = False) -> None:
        def read(work: Workspace, _: Progress) -> Workspace:
            self.history.clear()
            return review.open_specimen(work, index + relative * work.review.index) if work.review else work

        self._run("Opening the specimen", read, undoable=False)

    def undo(self, back_to: Workspace | None = None) -> None:
        """With `back_to`, only if that is what the last change was made to."""

        def restore(work: Workspace, _: Progress) -> Workspace:
            if not self.history or back_to not in (None, self.history[-1]):
                return work
            earlier = review.save_specimen(self.history[-1]) if work.review else self.history[-1]
            self.history.pop()
            return earlier

        self._stops += 1
        self._run("Undoing", restore, undoable=False)
        self._update_match()

    def load_truth(self, path: Path) -> None:
        self._run(f"Opening {path.name}", lambda work, _: actions.load_truth(work, path))
        self.show(coloring="Error")

    def load_landmarks(self, path: Path) -> None:
        self._run(f"Opening {path.name}", lambda work, _: actions.load_landmarks(work, path))

    def save(self, what: str, path: Path) -> None:
        """`what` is a key of saving.SAVERS. Asks before replacing a file."""
        require_choice(saving.SAVERS, what=what)
        path = saving.with_suffix(what, as_path(path))
        look, cameras = self.look, self.cameras

        def write(work: Workspace, _: Progress) -> Workspace:
            if note := saving.SAVERS[what].write(build_scene(work, look, self.scene), cameras, path):
                self.questions.append(Question(note))
            saved = self._saved
            masks = [(work if what == f"{name} mask" else saved).masks[side] for side, name in enumerate(SIDES)]
            self._saved = replace(
                saved,
                pins=(work if what == "match" else saved).pins,
                masks=(masks[SOURCE], masks[TARGET]),
                landmarks=(work if what == "source landmarks" else saved).landmarks,
            )
            return work

        start = partial(self._run, f"Saving {path.name}", write, f"Saved {path.name}")
        if path.is_file():
            self.questions.append(Question(f"{path} exists already.", "Replace it", start))
        else:
            start()

    def stop(self) -> None:
        """Drop the pick and the selection or, if there is no pick, give up the matches that run or wait."""
        self._stops += self.cursor.pick is None
        self.cursor = Cursor()

    def close(self) -> None:
        """Sets `closed`, now or once the user agrees. Files that are being written are finished first."""

        def finish() -> None:
            self._stops += 1
            self.closed = True

        self._confirm_loss("Close anyway", finish)

    def _confirm_loss(self, answer: str, proceed: Callable[[], None]) -> None:
        is_editing = self.busy and self.tool != "Inspect" and not self.work.review
        if unsaved := self.unsaved or ("latest changes" if is_editing else ""):
            question = Question(f"The {unsaved} are not saved, and will be lost.", answer, proceed)
            if not any(asked.answer == answer for asked in self.questions):
                self.questions.append(question)
        else:
            proceed()

    def _update_match(self) -> None:
        options, stops = dict(self.options), self._stops

        def update() -> None:
            if self.work.stale:
                self._apply("Matching", partial(actions.match, options=options), "Updated", False, stops)

        self._job = self._worker.submit(update)

    def _run(self, doing: str, change: Change, done: str = "", undoable: bool = True) -> None:
        self._job = self._worker.submit(self._apply, doing, change, done, undoable, self._stops)

    def _apply(self, doing: str, change: Change, done: str, undoable: bool, stops: int) -> None:
        def report(stage: str, fraction: float) -> None:
            if self._stops != stops:
                raise _Stopped
            self.status, self.progress = f"{doing}: {stage}", fraction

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
                kept = max(_UNDO_VERTICES // len(before.shapes[SOURCE].vertices), 5)
                self.history[:] = [*self.history, before][-kept:]
            self.status = f"{done} in {time.perf_counter() - started:.2f} s" if doing == "Matching" else done
            self._painter.submit(self._paint)

    def _paint(self) -> None:
        """Always the latest state, so a dragged slider skips the values that it has already left."""
        if self._painted:
            return
        work, before = self.work, self.scene
        try:
            scene = build_scene(work, self.look, before)
            _ = (
                scene.marks,
                scene.lines,
                [layer.normals for side in scene.layers for layer in side],
            )  # off the UI thread
        except Exception as error:
            self._tell(error)
            self.look = Look()
            scene = build_scene(work, self.look)
        # The first match may turn the target to face as the source does. After that, only the user turns it.
        if before is None or before.work.models != work.models:
            self.cursor, self.cameras = Cursor(), self.cameras.frame(work)
        elif work.shown and not (before.work.shown or self.cameras.touched or self.cursor.pick):
            self.cameras = self.cameras.frame(work)
        self.scene = scene

    def _tell(self, error: Exception) -> None:
        """Whatever went wrong, the workspace stays as it was and can still be saved."""
        if not isinstance(error, InputError):
            traceback.print_exception(error)
        self.questions.append(Question(str(error) if isinstance(error, InputError) else f"That failed: {error!r}"))
