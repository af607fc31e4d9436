"""The window: a panel, the stage with its captions and legend, and a status line."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import open3d
from open3d.visualization import gui

from shapematch.render import legend_image
from shapematch.viewer.dialogs import Dialogs
from shapematch.viewer.furniture import BACKGROUND
from shapematch.viewer.panel import MUTED, Panel
from shapematch.viewer.scene import COLORINGS
from shapematch.viewer.session import Session
from shapematch.viewer.stage import Stage
from shapematch.viewer.wording import caption, hint, summary

# Open3D drops a frame while the last is still being drawn, and does not try again: so we do, these seconds later.
_REDRAWS = 0.1, 0.4, 1.5, 5.0


class Window:
    def __init__(self, session: Session, size: tuple[int, int] = (1500, 700)):
        gui.Application.instance.initialize()
        self.session = session
        self.window = window = gui.Application.instance.create_window("shapematch", *size)
        self.dialogs = Dialogs(window, session)
        self.panel = Panel(session, self.dialogs, window.theme.font_size)
        self.stage = Stage(window, session, self._refresh_now)
        self.captions, self.status, self.hint = [gui.Label(""), gui.Label("")], gui.Label(""), gui.Label("")
        self.hint.text_color = gui.Color(*MUTED)
        self.progress, self.legend = gui.ProgressBar(), gui.ImageWidget()
        overlays = *self.captions, self.status, self.hint, self.progress, self.legend
        for label in (*self.captions, self.status, self.hint):
            label.background_color = gui.Color(0, 0, 0, 0)
        for widget in (self.stage.widget, self.panel.widget, *overlays):
            window.add_child(widget)
        self._state: tuple = ()
        self._legend: Any = None
        self._redraws: list[float] = []
        self._asked_to_close = self._escaped = self._closing = False
        self.legend.visible = False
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
        now = time.monotonic()
        if self.stage.refresh() | self.dialogs.refresh() | self._refresh_text():
            self._redraws = [now + delay for delay in _REDRAWS]
        elif self._redraws and self._redraws[0] < now:
            self._redraws.pop(0)
            self.stage.widget.force_redraw()
        else:
            return False
        return True

    def _refresh_text(self) -> bool:
        session = self.session
        state = session.work, session.look, session.scene, session.status, session.progress, session.busy
        if state == self._state:
            return False
        self._state = state
        self.panel.refresh()
        for label, model in zip(self.captions, session.work.models, strict=True):
            label.text = caption(model.shape)
        self.status.text, self.hint.text = summary(session), hint(session)
        self.progress.visible, self.progress.value = session.busy, session.progress
        if session.scene and session.scene.legend != self._legend:
            self._legend = session.scene.legend
            self.legend.visible = self._legend is not None
            if self._legend is not None:
                self.legend.update_image(
                    open3d.geometry.Image(legend_image(self._legend, *self._legend_size, BACKGROUND).data)
                )
        self.window.set_needs_layout()
        return True

    @property
    def _legend_size(self) -> tuple[int, int]:
        return 24 * self.window.theme.font_size, round(3.2 * self.window.theme.font_size)

    def _lay_out(self, context: Any) -> None:
        whole, em = self.window.content_rect, context.theme.font_size
        left, bottom = whole.x + round(17.5 * em), whole.get_bottom()
        width, line = max(whole.get_right() - left, 4 * em), round(1.5 * em)
        self.panel.widget.frame = gui.Rect(whole.x, whole.y, left - whole.x, whole.height)
        self.stage.resize(gui.Rect(left, whole.y, width, whole.height))
        for side, label in enumerate(self.captions):
            wanted = min(label.calc_preferred_size(context, gui.Widget.Constraints()).width, width // 2)
            label.frame = gui.Rect(left + (1 + 2 * side) * width // 4 - wanted // 2, whole.y + em, wanted, line)
        self.status.frame = gui.Rect(left + em, bottom - 2 * line - em // 3, width - 2 * em, line)
        self.hint.frame = gui.Rect(left + em, bottom - line - em // 3, width - 2 * em, line)
        self.progress.frame = gui.Rect(left, bottom - em // 4, width, em // 4)
        across, down = self._legend_size
        self.legend.frame = gui.Rect(left + (width - across) // 2, bottom - 3 * line - down, across, down)

    def _on_key(self, event: Any) -> bool:
        session, names = self.session, gui.KeyName
        self._escaped |= event.key == int(names.ESCAPE)
        if event.type != gui.KeyEvent.Type.DOWN or event.is_repeat:
            return False
        if self.dialogs.current:
            if event.key == int(names.ESCAPE):
                self.dialogs.cancel()
            return event.key == int(names.ESCAPE)
        keys: dict[Any, Callable[[], None]] = {
            names.M: session.match,
            names.A: session.next_alternative,
            names.Z: session.undo,
            names.R: session.reset_camera,
            names.Q: session.close,
            names.L: partial(session.show, lines=not session.look.lines),
            names.I: partial(session.show, tool="Inspect"),
            names.P: partial(session.show, tool="Pin"),
            names.K: partial(session.show, tool="Landmark"),
            names.ESCAPE: session.stop,
            names.DELETE: self.panel.remove_selected_pin,
        }
        action = {int(name): action for name, action in keys.items()}.get(event.key)
        if 0 <= (number := event.key - ord("1")) < len(COLORINGS) and self.panel.controls[COLORINGS[number]].enabled:
            action = partial(session.show, coloring=COLORINGS[number])
        if action:
            action()
        return action is not None
