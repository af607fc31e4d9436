"""The toolbar and the column of controls. Each calls the session; `refresh` shows the session's state in them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from open3d.visualization import gui

from shapematch.transport.methods import MATCH_METHODS
from shapematch.viewer import masks, review
from shapematch.viewer.dialogs import Dialogs
from shapematch.viewer.layers import COLORINGS, can_show
from shapematch.viewer.model import SIDES, SOURCE, TARGET
from shapematch.viewer.scene import Handle
from shapematch.viewer.session import MASK_MODES, TOOLS, Session
from shapematch.viewer.workspace import Workspace

MUTED, PANEL_COLOR = (0.62, 0.66, 0.74), (0.14, 0.155, 0.19)
_ACCENT, _BUTTON = (0.13, 0.45, 0.82), (0.24, 0.27, 0.33)
_MIRRORS = {"Either side": "auto", "Mirrored": True, "Same side": False}
_EXTENTS = {"Any extent": "auto", "Both whole": False, "Overlapping": True}
_NOTABLE = "poor", "corrected", "failed"  # statuses of a specimen
_LONGEST_PART = 28  # letters; a menu is as wide as its longest item
_SAVED = {
    "match": "The match and its pins (.npz)",
    "transfer": "The target with the source's texture, colours, skin and blend shapes",
    "wrap": "The source's mesh, laid on the target",
    "morph": "The whole morph as .glb, or the shape at the slider",
    "picture": "This view, on white",
    "page": "One HTML file in which the match can be turned",
}


class Panel:
    def __init__(self, session: Session, dialogs: Dialogs, em: int):
        self.session, self._dialogs, self._em = session, dialogs, em
        self.controls: dict[str, Any] = {}
        self._items: dict[str, list[str]] = {}
        self._parts: list[tuple[int, str]] = []
        self._landmark_order: list[int] = []
        self.toolbar = gui.Horiz(round(0.25 * em), gui.Margins(*[round(0.4 * em)] * 4))
        self.columns = {name: self._new_column(0.5) for name in ("match", "review")}
        for widget in (self.toolbar, *self.columns.values()):
            widget.background_color = gui.Color(*PANEL_COLOR)
        self._build_toolbar()
        self._build_match_column(self.columns["match"])
        self._build_review_column(self.columns["review"])

    def refresh(self) -> None:
        session, controls = self.session, self.controls
        work, look = session.work, session.look
        chosen = look.coloring if can_show(work, look.coloring) else COLORINGS[0], session.tool, session.mask_mode
        for name in (*COLORINGS, *TOOLS, *MASK_MODES, "alternatives"):
            is_on = bool(work.choices) if name == "alternatives" else name in chosen
            controls[name].background_color = gui.Color(*_ACCENT if is_on else _BUTTON)
        checked = {"wireframe": look.wireframe, "lines": look.lines, "linked": session.cameras.linked}
        for name, is_on in (checked | {"symmetric": session.symmetric}).items():
            controls[name].checked = is_on
        controls["morph"].double_value = look.morph
        controls["tool options"].selected_index = {"Mask": 1, "Landmark": 2}.get(session.tool, 0)
        self.columns["match"].visible, self.columns["review"].visible = not work.review, bool(work.review)
        matched = work.shown is not None
        usable = {name: can_show(work, name) for name in COLORINGS} | {
            **dict.fromkeys(("lines", "morph", "alternatives", *(f"save {what}" for what in _SAVED)), matched),
            **{f"save {name} mask": mask is not None for name, mask in zip(SIDES, work.masks, strict=True)},
            "save picture": True,
            "Error": matched,
            "undo": bool(session.history),
            "undo correction": bool(session.history),
            "remove": bool(work.pins),
            "missing": session.cursor.selected is not None,
            "save source landmarks": work.landmarks is not None,
            "save target landmarks": matched and work.landmarks is not None,
        }
        for name, enabled in usable.items():
            controls[name].enabled = enabled
        (self._refresh_review_lists if work.review else self._refresh_match_lists)(work)

    def _refresh_match_lists(self, work: Workspace) -> None:
        kinds = [("Point" if len(pin.ends) == 1 else "Curve") + ", mirrored" * pin.is_twin for pin in work.pins]
        selected = self.session.cursor.selected
        index = work.pins.index(selected.pin) if selected and selected.pin in work.pins else len(kinds) - 1
        self._fill_list("pins", [f"{order}.  {kind}" for order, kind in enumerate(kinds, 1)], index)
        parts = [(side, name) for side, shape in enumerate(work.shapes) for name in masks.part_names(shape)]
        if parts != self._parts:
            self._parts = parts
            self.controls["parts"].clear_items()
            for text in ("By name...", *(f"{SIDES[side]}: {name}"[:_LONGEST_PART] for side, name in parts)):
                self.controls["parts"].add_item(text)
        self.controls["parts"].selected_index, self.controls["parts"].enabled = 0, bool(parts)

    def _refresh_review_lists(self, work: Workspace) -> None:
        folder, landmarks, selected = work.review, work.target_landmarks, self.session.cursor.selected
        assert folder
        names = [each.name + f" ({each.status})" * (each.status in _NOTABLE) for each in folder.specimens]
        self._fill_list("specimens", [f"{order}.  {name}" for order, name in enumerate(names, 1)], folder.index)
        doubt, count = folder.specimen.doubt, len(landmarks or ())
        doubt = np.zeros(count) if doubt is None or len(doubt) != count else np.nan_to_num(doubt, nan=np.inf)
        order = self._landmark_order = np.argsort(-doubt, kind="stable").tolist()
        items = [
            f"{row + 1}  {landmarks.labels[row]}" + " (missing)" * (not landmarks.present[row])
            for row in order
            if landmarks is not None
        ]
        self._fill_list("landmarks", items, order.index(selected.row) if selected and selected.row in order else -1)

    def _fill_list(self, name: str, items: list[str], selected: int) -> None:
        if self._items.get(name) != items:
            self._items[name] = items
            self.controls[name].set_items(items)
        self.controls[name].selected_index = selected

    def _build_toolbar(self) -> None:
        session = self.session
        for key, name in enumerate(COLORINGS, 1):
            self.toolbar.add_child(self._button(name, name, partial(self._show_coloring, name), f"Key {key}"))
        self.controls["Error"].tooltip = "Against a true map, which it asks for. Click again for another"
        self.toolbar.add_stretch()
        for box in (
            self._checkbox("wireframe", "Wire", lambda on: session.show(wireframe=on), "The mesh's edges (W)"),
            self._checkbox("lines", "Lines", lambda on: session.show(lines=on), "Between corresponding points (L)"),
            self._checkbox("linked", "Linked", session.link_cameras, "Both viewports move together (F)"),
        ):
            self.toolbar.add_child(box)

    def _show_coloring(self, name: str) -> None:
        session = self.session
        if name == "Error" and (session.work.truth is None or session.look.coloring == name):
            self._dialogs.open_file("true map", session.load_truth)
        else:
            session.show(coloring=name)

    def _build_match_column(self, column: Any) -> None:
        session, button, ask_open, row = self.session, self._button, self._dialogs.open_file, partial(self._row, column)
        self._section(column, "OPEN")
        row(
            button("open source", "Source", partial(ask_open, "shape", partial(session.open, side=SOURCE))),
            button("open target", "Target", partial(ask_open, "shape", partial(session.open, side=TARGET))),
            button("open match", "Match", partial(ask_open, "match", session.open), "A saved match (.npz)"),
            button("open folder", "Folder", partial(ask_open, "folder", session.open), "What `landmarks` wrote"),
        )

        self._section(column, "MATCH")
        methods = {name: name for name in (*MATCH_METHODS, session.options["method"])}  # the last may have options
        row(
            button("match", "Match", session.match, "Search afresh, under the pins and masks (M)"),
            self._option("method", methods),
        )
        row(self._option("mirror", _MIRRORS), self._option("partial", _EXTENTS))

        self._section(column, "TOOL")
        tools = [button(name, name, partial(session.use_tool, name), f"Key {key}") for name, key in TOOLS.items()]
        row(*tools[:4])
        row(
            *tools[4:],
            button("alternatives", "Alternatives", session.toggle_alternatives, "A steps through them"),
            button("undo", "Undo", session.undo, "Key Z"),
        )
        options = self.controls["tool options"] = gui.StackedWidget()
        for build in (self._build_pin_options, self._build_mask_options, self._build_landmark_options):
            build(page := gui.Vert(round(0.25 * self._em)))
            options.add_child(page)
        column.add_child(options)
        row(gui.Label("Morph"), self._slider("morph", gui.Slider.DOUBLE, 0, 1, lambda t: session.show(morph=t)))

        self._section(column, "SAVE")
        savers = [self._save_button(what, what.title(), tip) for what, tip in _SAVED.items()]
        row(*savers[:3])
        row(*savers[3:])

    def _build_pin_options(self, page: Any) -> None:
        session = self.session
        page.add_child(self._list("pins", 2, lambda index: session.select(Handle(session.work.pins[index], 0))))
        self._row(
            page,
            self._checkbox("symmetric", "Symmetric", partial(setattr, session, "symmetric"), "Pin both sides (S)"),
            self._button("remove", "Remove", session.remove_selected, "The selected pin (Delete)"),
        )

    def _build_mask_options(self, page: Any) -> None:
        session = self.session
        modes = [self._button(name, name, partial(setattr, session, "mask_mode", name)) for name in MASK_MODES]
        self._row(page, *modes, self._button("clear masks", "Clear", partial(session.edit, masks.clear_masks)))
        brush = self._slider("brush", gui.Slider.INT, 3, 100, partial(setattr, session, "brush"))
        brush.int_value, brush.tooltip = int(session.brush), "The brush's radius"
        parts = self.controls["parts"] = gui.Combobox()
        parts.add_item("By name...")
        parts.tooltip = "Leave out a named part, or bring it back"
        parts.set_on_selection_changed(self._toggle_part)
        self._row(page, gui.Label("Brush"), brush)
        self._row(page, parts)
        self._row(page, *(self._save_button(f"{name} mask", f"Save {name}") for name in SIDES))

    def _toggle_part(self, title: str, place: Any) -> None:
        if place:  # the first item is the menu's title
            self.session.edit(masks.toggle_named_part, *self._parts[place - 1])

    def _build_landmark_options(self, page: Any) -> None:
        load = partial(self._dialogs.open_file, "landmarks", self.session.load_landmarks)
        self._row(page, self._button("load landmarks", "Load the source's", load))
        self._row(page, *(self._save_button(f"{name} landmarks", f"Save {name}") for name in SIDES))

    def _build_review_column(self, column: Any) -> None:
        session, button, ask_open = self.session, self._button, self._dialogs.open_file
        self._section(column, "SPECIMENS, WORST FIRST")
        column.add_child(self._list("specimens", 5, session.open_specimen))
        self._row(
            column,
            button("previous", "Previous", partial(session.open_specimen, -1, relative=True), "Left arrow"),
            button("next", "Next", partial(session.open_specimen, 1, relative=True), "N, or the right arrow"),
            button("open another folder", "Open", partial(ask_open, "folder", session.open), "Another folder"),
        )
        self._section(column, "LANDMARKS, LEAST SURE FIRST")
        column.add_child(self._list("landmarks", 7, lambda at: session.select(Handle(None, self._landmark_order[at]))))
        self._row(
            column,
            button("approve", "Approve", partial(session.edit, review.save_specimen), "Keep them as they are (A)"),
            button("missing", "Missing", session.remove_selected, "The specimen lacks this landmark (Delete)"),
            button("undo correction", "Undo", session.undo, "Key Z"),
        )

    def _new_column(self, margin: float) -> Any:
        return gui.ScrollableVert(round(0.25 * self._em), gui.Margins(*[round(margin * self._em)] * 4))

    def _button(self, name: str, text: str, on_clicked: Callable[[], None], tooltip: str = "") -> Any:
        button = self.controls[name] = gui.Button(text)
        button.horizontal_padding_em, button.vertical_padding_em = 0.2, 0.0
        button.background_color, button.tooltip = gui.Color(*_BUTTON), tooltip
        button.set_on_clicked(on_clicked)
        return button

    def _save_button(self, what: str, text: str, tooltip: str = "") -> Any:
        return self._button(f"save {what}", text, partial(self._dialogs.save_file, what), tooltip)

    def _checkbox(self, name: str, text: str, on_checked: Callable[[bool], None], tooltip: str) -> Any:
        box = self.controls[name] = gui.Checkbox(text)
        box.tooltip = tooltip
        box.set_on_checked(on_checked)
        return box

    def _slider(self, name: str, kind: Any, low: float, high: float, on_changed: Callable[[float], None]) -> Any:
        slider = self.controls[name] = gui.Slider(kind)
        slider.set_limits(low, high)
        slider.set_on_value_changed(lambda value: on_changed(min(max(float(value), low), high)))
        return slider

    def _option(self, name: str, values: dict[str, Any]) -> Any:
        """A menu of the values of one of the session's options, by their titles."""
        options, menu = self.session.options, gui.Combobox()
        for title in values:
            menu.add_item(title)
        menu.selected_index = list(values.values()).index(options[name])
        menu.set_on_selection_changed(lambda title, _: options.update({name: values[title]}))
        self.controls[name] = menu
        return menu

    def _list(self, name: str, rows: int, on_selected: Callable[[int], None]) -> Any:
        view = self.controls[name] = gui.ListView()
        view.set_max_visible_items(rows)
        view.set_on_selection_changed(lambda *_: on_selected(view.selected_index))
        return view

    def _section(self, column: Any, title: str) -> None:
        label = gui.Label(title)
        label.text_color = gui.Color(*MUTED)
        column.add_child(label)

    def _row(self, column: Any, *widgets: Any) -> None:
        row = gui.Horiz(round(0.25 * self._em))
        for widget in widgets:
            row.add_child(widget)
        column.add_child(row)
