"""The column of controls. Each calls the session; `refresh` shows the session's state in them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from open3d.visualization import gui

from shapematch.transport.methods import MATCH_METHODS
from shapematch.viewer.dialogs import Dialogs
from shapematch.viewer.scene import COLORINGS, TOOLS
from shapematch.viewer.session import Session
from shapematch.viewer.work import SOURCE, TARGET

MUTED = (0.62, 0.66, 0.74)
_ACCENT, _BUTTON, _PANEL = (0.13, 0.45, 0.82), (0.24, 0.27, 0.33), (0.14, 0.155, 0.19)


class Panel:
    def __init__(self, session: Session, dialogs: Dialogs, em: int):
        self.session, self._em = session, em
        self.widget = gui.ScrollableVert(round(0.3 * em), gui.Margins(*[round(0.8 * em)] * 4))
        self.widget.background_color = gui.Color(*_PANEL)
        self.controls: dict[str, Any] = {}
        self._pins: list[str] | None = None
        button, ask_open, ask_save = self._button, dialogs.open_file, dialogs.save_file

        self._section("OPEN")
        self._row(
            button("open source", "Source...", partial(ask_open, "shape", partial(session.open, side=SOURCE))),
            button("open target", "Target...", partial(ask_open, "shape", partial(session.open, side=TARGET))),
            button("open match", "Match...", partial(ask_open, "match", session.open)),
        )

        self._section("MATCH")
        method, mirror = self._named("method", gui.Combobox()), self._named("mirror", gui.Checkbox("Mirror"))
        for name in dict.fromkeys([*MATCH_METHODS, session.method]):  # the first match's may have options
            method.add_item(name)
        method.set_on_selection_changed(lambda name, _: setattr(session, "method", name))
        mirror.set_on_checked(partial(setattr, session, "mirror"))
        mirror.tooltip = "Let a left match a right"
        self._row(method, mirror)
        self._row(
            button("match", "Match (M)", session.match),
            button("alternative", "Alternative (A)", session.next_alternative),
        )

        self._section("SHOW")
        self._row(
            *(self._choice("coloring", name) for name in COLORINGS[:2]), self._named("lines", gui.Checkbox("Lines"))
        )
        self._row(
            *(self._choice("coloring", name) for name in COLORINGS[2:]),
            button("truth", "Truth...", partial(ask_open, "truth", session.load_truth)),
        )
        self.controls["lines"].set_on_checked(lambda on: session.show(lines=on))
        self.controls["truth"].tooltip = "The true target vertex of each source vertex, to measure the error by"

        self._section("CLICK TO")
        self._row(*(self._choice("tool", name) for name in TOOLS))
        pins = self._named("pins", gui.ListView())
        pins.set_max_visible_items(3)
        self.widget.add_child(pins)
        self._row(button("undo", "Undo (Z)", session.undo), button("remove", "Remove pin", self.remove_selected_pin))

        self._section("MORPH")
        morph = self._named("morph", gui.Slider(gui.Slider.DOUBLE))
        morph.set_limits(0, 1)
        morph.set_on_value_changed(lambda t: session.show(morph=min(max(t, 0.0), 1.0)))
        self.widget.add_child(morph)

        self._section("LANDMARKS")
        self._row(
            button("load landmarks", "Load...", partial(ask_open, "landmarks", session.load_landmarks)),
            button("save source landmarks", "Save source", partial(ask_save, "source landmarks")),
            button("save target landmarks", "Save target", partial(ask_save, "target landmarks")),
        )

        self._section("SAVE")
        saved = "match", "morph", "picture"
        self._row(*(button(f"save {what}", f"{what.title()}...", partial(ask_save, what)) for what in saved))

    def refresh(self) -> None:
        session, controls = self.session, self.controls
        work, look = session.work, session.look
        for name in (*COLORINGS, *TOOLS):
            controls[name].background_color = gui.Color(*_ACCENT if name in (look.coloring, look.tool) else _BUTTON)
        controls["lines"].checked, controls["mirror"].checked = look.lines, session.mirror
        controls["method"].selected_text, controls["morph"].double_value = session.method, look.morph
        pins = [
            "{}.  source {}  to  target {}".format(number, *pin.vertices) for number, pin in enumerate(work.pins, 1)
        ]
        if pins != self._pins:
            self._pins = pins
            controls["pins"].set_items(pins)
            controls["pins"].selected_index = len(pins) - 1
        matched = work.outcome is not None
        usable = dict.fromkeys(("Checker", "Confidence", "lines", "morph", "save match", "save morph"), matched) | {
            "Error": matched and work.truth is not None,
            "alternative": matched,
            "undo": bool(session.history),
            "remove": bool(pins),
            "save source landmarks": work.landmarks is not None,
            "save target landmarks": matched and work.landmarks is not None,
        }
        for name, enabled in usable.items():
            controls[name].enabled = enabled

    def remove_selected_pin(self) -> None:
        pins, selected = self.session.work.pins, self.controls["pins"].selected_index
        if 0 <= selected < len(pins):
            self.session.remove_pin(pins[selected])

    def _named(self, name: str, widget: Any) -> Any:
        self.controls[name] = widget
        return widget

    def _button(self, name: str, text: str, on_clicked: Callable[[], None]) -> Any:
        button = self._named(name, gui.Button(text))
        button.horizontal_padding_em, button.vertical_padding_em = 0.35, 0.15
        button.background_color = gui.Color(*_BUTTON)
        button.set_on_clicked(on_clicked)
        return button

    def _choice(self, field: str, value: str) -> Any:
        return self._button(value, value, partial(self.session.show, **{field: value}))

    def _section(self, title: str) -> None:
        if self.controls:
            self.widget.add_fixed(round(0.3 * self._em))
        label = gui.Label(title)
        label.text_color = gui.Color(*MUTED)
        self.widget.add_child(label)

    def _row(self, *widgets: Any) -> None:
        row = gui.Horiz(round(0.35 * self._em))
        for widget in widgets:
            row.add_child(widget)
        self.widget.add_child(row)
