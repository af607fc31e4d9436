"""File dialogs, messages and questions. Open3D shows one at a time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from open3d.visualization import gui

from shapematch.io import READ_SUFFIXES
from shapematch.viewer.saving import LANDMARK_SUFFIXES, SAVERS
from shapematch.viewer.session import Question, Session

_OPENABLE = {"shape": READ_SUFFIXES, "match": (".npz",), "landmarks": (*LANDMARK_SUFFIXES, ".json")}


class Dialogs:
    def __init__(self, window: Any, session: Session):
        self.window, self.session = window, session
        self.current: Any = None
        self.buttons: dict[str, Any] = {}  # of the question on show

    def open_file(self, what: str, then: Callable[[Path], None]) -> None:
        mode = gui.FileDialog.OPEN_DIR if what == "folder" else gui.FileDialog.OPEN
        self._choose_file(mode, f"Open {what}", _OPENABLE.get(what, ()), then)

    def save_file(self, what: str) -> None:
        self._choose_file(gui.FileDialog.SAVE, f"Save {what}", SAVERS[what].suffixes, partial(self.session.save, what))

    def refresh(self) -> bool:
        """Put up the session's next question, if there is room. Returns whether it did."""
        if self.current or not self.session.questions:
            return False
        self._ask(self.session.questions[0])
        return True

    def _choose_file(self, mode: Any, title: str, suffixes: Any, then: Callable[[Path], None]) -> None:
        def done(path: str) -> None:
            self.cancel()
            then(Path(path))

        dialog = gui.FileDialog(mode, title, self.window.theme)
        if mode == gui.FileDialog.SAVE:  # a name with no suffix gets the chosen filter's
            for suffix in suffixes:
                dialog.add_filter(suffix, suffix)
        elif suffixes:
            dialog.add_filter(" ".join([*suffixes, *map(str.upper, suffixes)]), " ".join(suffixes))
        if mode != gui.FileDialog.OPEN_DIR:
            dialog.add_filter("", "All files")
        dialog.set_on_cancel(self.cancel)
        dialog.set_on_done(done)
        self._show(dialog)

    def _ask(self, question: Question) -> None:
        def answer(proceed: Callable[[], None] | None) -> None:
            self.cancel()
            if proceed:
                proceed()

        em = self.window.theme.font_size
        column, row = gui.Vert(em, gui.Margins(em, em, em, em)), gui.Horiz(em // 2)
        column.preferred_width = 22 * em
        column.add_child(gui.Label(question.text))
        row.add_stretch()
        answers = {"Cancel": None, question.answer: question.proceed} if question.proceed else {"OK": None}
        for text, proceed in answers.items():
            self.buttons[text] = gui.Button(text)
            self.buttons[text].set_on_clicked(partial(answer, proceed))
            row.add_child(self.buttons[text])
        column.add_child(row)
        dialog = gui.Dialog("shapematch")
        dialog.add_child(column)
        self._show(dialog)

    def _show(self, dialog: Any) -> None:
        self.current = dialog
        self.window.show_dialog(dialog)

    def cancel(self) -> None:
        if self.buttons:
            self.session.questions.pop(0)
        self.current, self.buttons = None, {}
        self.window.close_dialog()
