"""The window: a toolbar, a column of controls, two viewports, the strip of alternatives and a status bar."""

import textwrap
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from open3d.visualization import gui

from shapematch.render import legend_image
from shapematch.shape import as_image
from shapematch.viewer import review
from shapematch.viewer.dialogs import Dialogs
from shapematch.viewer.layers import COLORINGS, can_show
from shapematch.viewer.model import SOURCE, TARGET
from shapematch.viewer.mouse import Mouse
from shapematch.viewer.overlays import build_overlays
from shapematch.viewer.panel import MUTED, PANEL_COLOR, Panel
from shapematch.viewer.scene import BACKGROUND, Scene
from shapematch.viewer.session import TOOLS, Session
from shapematch.viewer.status import describe_cautions, describe_cursor, describe_shape, describe_state, in_window_terms
from shapematch.viewer.viewport import Viewport, to_open3d_image

# Open3D drops a frame while the last is still being drawn, and does not try again: so we do, these seconds later.
_REDRAWS = 0.1, 0.4, 1.5, 5.0
_MOST_THUMBNAILS = 5
_COLUMN, _STATUS_BAR, _LEGEND, _THUMBNAIL, _LETTER = 16, 4.3, 3.5, (8, 6.5), 0.43  # in ems
_CAUTION, _CHOSEN = (1.0, 0.75, 0.35), (33, 115, 209)


class Window:
    def __init__(self, session: Session, size: tuple[int, int] = (1500, 800)):
        gui.Application.instance.initialize()
        self.session = session
        self.window = window = gui.Application.instance.create_window("shapematch", *size)
        em = window.theme.font_size
        self.dialogs, self.mouse = Dialogs(window, session), Mouse(session, window.scaling)
        self.panel = Panel(session, self.dialogs, em)
        self.viewports = [Viewport(window, side, self.mouse, self._refresh_now) for side in (SOURCE, TARGET)]
        self.captions = [gui.Label(""), gui.Label("")]
        self.status, self.cautions, self.hint = lines = gui.Label(""), gui.Label(""), gui.Label("")
        self.cautions.text_color, self.hint.text_color = gui.Color(*_CAUTION), gui.Color(*MUTED)
        self.progress, self.legend = gui.ProgressBar(), gui.ImageWidget()
        self.thumbnails = [gui.ImageWidget() for _ in range(_MOST_THUMBNAILS)]
        self._bar, self._strip = gui.Vert(0, gui.Margins(*[em // 3] * 4)), gui.Horiz()
        for label in lines:
            self._bar.add_child(label)
        for choice, thumbnail in enumerate(self.thumbnails):
            thumbnail.set_on_mouse(partial(self._on_thumbnail, choice))
            self._strip.add_child(thumbnail)
        self._titles = [gui.Horiz(0, gui.Margins(0, em // 3, 0, 0)) for _ in self.captions]
        for row, label in zip(self._titles, self.captions, strict=True):
            row.background_color = gui.Color(*np.divide(BACKGROUND, 255))
            row.add_stretch()
            row.add_child(label)
            row.add_stretch()
        for area in (self._bar, self._strip, self.legend):
            area.background_color = gui.Color(*PANEL_COLOR)
        controls = self.panel.toolbar, *self.panel.columns.values(), self._bar, self._strip, self.legend
        for widget in (*(viewport.widget for viewport in self.viewports), *controls, *self._titles, self.progress):
            window.add_child(widget)
        self._texts: tuple[list[str], ...] = [], [], []  # of the status bar's three labels
        self._drawn: tuple = ()
        self._written: tuple = ()
        self._pictured: Scene | None = None
        self._redraws: list[float] = []
        self._moved = self._asked_to_close = self._escaped = self._closing = False
        window.set_on_layout(self._lay_out)
        window.set_on_tick_event(self.refresh)
        window.set_on_key(self._on_key)
        window.set_on_close(self._may_close)

    def run(self) -> None:
        """Until the user closes the window."""
        gui.Application.instance.run()

    def _may_close(self) -> bool:
        """Open3D also asks this at every Escape, so the next tick decides, once it knows of the key."""
        self._asked_to_close = True
        return self._closing

    def _refresh_now(self) -> None:
        if self.refresh():
            self.window.post_redraw()

    def refresh(self) -> bool:
        """Returns whether the window needs drawing again."""
        session = self.session
        if self._asked_to_close and not self._escaped and not session.closed:
            session.close()
        self._asked_to_close = self._escaped = False
        if session.closed:
            if not self._closing:
                self._closing = True
                gui.Application.instance.post_to_main_thread(self.window, self.window.close)
            return False
        now, has_moved = time.monotonic(), self._refresh_viewports()
        if has_moved | self.dialogs.refresh() | self._refresh_controls():
            self._moved = has_moved or (self._moved and bool(self._redraws))
            self._redraws = [now + delay for delay in _REDRAWS]
        elif self._redraws and self._redraws[0] < now:
            self._redraws.pop(0)
        else:
            return False
        for viewport in self.viewports if self._moved else ():  # otherwise Open3D reuses its picture of the shapes
            viewport.widget.force_redraw()
        return True

    def _refresh_viewports(self) -> bool:
        scene, cursor, cameras = state = self.session.scene, self.session.cursor, self.session.cameras
        if scene is None or state == self._drawn:
            return False
        self._drawn = state
        for viewport, overlay in zip(self.viewports, build_overlays(scene, cursor, cameras), strict=True):
            viewport.draw(scene, cameras[viewport.side], overlay)
        return True

    def _refresh_controls(self) -> bool:
        session, work = self.session, self.session.work
        tools = session.tool, session.symmetric, session.mask_mode, session.cameras.linked
        state = work, session.look, session.scene, session.cursor, session.status, session.progress, session.busy, tools
        if state == self._written:
            return False
        self._written = state
        self.panel.refresh()
        for side, label in enumerate(self.captions):
            label.text = describe_shape(work, side)
        self._texts = (
            [describe_state(session)],
            [*map(in_window_terms, describe_cautions(work))],
            [describe_cursor(session)],
        )
        self.progress.visible, self.progress.value = session.busy, session.progress
        if session.scene and session.scene is not self._pictured:
            self._refresh_pictures(session.scene)
        self.window.set_needs_layout()
        return True

    def _refresh_pictures(self, scene: Scene) -> None:
        """The legend and the thumbnails."""
        self._pictured, em, work = scene, self.window.theme.font_size, scene.work
        red, green, blue = (int(255 * part) for part in PANEL_COLOR)
        size, background = (round(_COLUMN * em), round(_LEGEND * em)), (red, green, blue)
        self.legend.update_image(to_open3d_image(legend_image(scene.coloring.legend or {}, *size, background)))
        self._strip.visible = bool(scene.thumbnails)
        for choice, widget in enumerate(self.thumbnails):
            widget.visible = choice < len(scene.thumbnails)
            if widget.visible:
                is_shown = work.shown and work.shown.result is work.choices[choice]
                framed = np.full_like(scene.thumbnails[choice], _CHOSEN if is_shown else background)
                framed[6:-6, 6:-6] = scene.thumbnails[choice][6:-6, 6:-6]
                picture = as_image(framed).resize((round(_THUMBNAIL[0] * em), round(_THUMBNAIL[1] * em)))
                widget.update_image(to_open3d_image(np.asarray(picture)))

    def _lay_out(self, context: Any) -> None:
        """Nothing lies over the viewports. The status bar grows to fit its cautions."""
        whole, em = self.window.content_rect, context.theme.font_size

        def preferred(widget: Any, width: int) -> Any:
            constraints = gui.Widget.Constraints()
            constraints.width = width
            return widget.calc_preferred_size(context, constraints)

        left, top = whole.x + round(_COLUMN * em), whole.y + preferred(self.panel.toolbar, whole.width).height
        width = max(whole.get_right() - left, 4 * em)
        labels = self.status, self.cautions, self.hint
        for label, texts in zip(labels, self._texts, strict=True):  # Open3D may draw one more line than it measures
            label.text = "\n".join(textwrap.fill(text, int(width / (_LETTER * em))) for text in texts)
            label.visible = bool(texts)
        needed = sum(preferred(label, width - em).height for label in labels if label.visible) + 2 * (em // 3)
        bar = whole.get_bottom() - max(needed, round(_STATUS_BAR * em))
        strip = bar - round(_THUMBNAIL[1] * em) * self._strip.visible
        legend = whole.get_bottom() - round(_LEGEND * em)
        self.panel.toolbar.frame = gui.Rect(whole.x, whole.y, whole.width, top - whole.y)
        for column in self.panel.columns.values():
            column.frame = gui.Rect(whole.x, top, left - whole.x, legend - top)
        self.legend.frame = gui.Rect(whole.x, legend, left - whole.x, whole.get_bottom() - legend)
        self._strip.frame = gui.Rect(left, strip, width, bar - strip)
        self._bar.frame = gui.Rect(left, bar, width, whole.get_bottom() - bar)
        self.progress.frame = gui.Rect(left, whole.get_bottom() - em // 4, width, em // 4)
        size = (width + 1) // 2, max(strip - top - 2 * em, 16)
        self.session.cameras = self.session.cameras.resize(size)
        for viewport, title in zip(self.viewports, self._titles, strict=True):
            x = left + viewport.side * (width // 2)
            title.frame, viewport.widget.frame = gui.Rect(x, top, size[0], 2 * em), gui.Rect(x, top + 2 * em, *size)

    def _on_thumbnail(self, choice: int, event: Any) -> Any:
        if event.type == gui.MouseEvent.Type.BUTTON_DOWN:
            self.session.choose_alternative(choice)
        return gui.Widget.EventCallbackResult.CONSUMED

    def _on_key(self, event: Any) -> bool:
        self._escaped |= event.key == int(gui.KeyName.ESCAPE)
        if event.type != gui.KeyEvent.Type.DOWN or event.is_repeat:
            return False
        if self.dialogs.current:
            if event.key == int(gui.KeyName.ESCAPE):
                self.dialogs.cancel()
            return event.key == int(gui.KeyName.ESCAPE)
        if action := {int(key): action for key, action in self._list_shortcuts().items()}.get(event.key):
            action()
        return action is not None

    def _list_shortcuts(self) -> dict[Any, Callable[[], None]]:
        session, names = self.session, gui.KeyName
        keys: dict[Any, Callable[[], None]] = {
            names.Z: session.undo,
            names.R: session.reset_cameras,
            names.F: partial(session.link_cameras, not session.cameras.linked),
            names.W: partial(session.show, wireframe=not session.look.wireframe),
            names.Q: session.close,
            names.ESCAPE: session.stop,
            names.DELETE: session.remove_selected,
        }
        if session.work.review:
            keys[names.A] = partial(session.edit, review.save_specimen)
            steps = {names.N: 1, names.RIGHT: 1, names.LEFT: -1}
            return keys | {key: partial(session.open_specimen, step, relative=True) for key, step in steps.items()}
        keys |= {
            names.M: session.match,
            names.A: session.choose_alternative,
            names.L: partial(session.show, lines=not session.look.lines),
            names.S: partial(setattr, session, "symmetric", not session.symmetric),
        }
        keys |= {getattr(names, key): partial(session.use_tool, tool) for tool, key in TOOLS.items()}
        usable = {ord("1") + order: name for order, name in enumerate(COLORINGS) if can_show(session.work, name)}
        return keys | {key: partial(session.show, coloring=name) for key, name in usable.items()}
