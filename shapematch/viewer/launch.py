"""From what the caller gave to a window, or to a picture."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from shapematch.arguments import Progress, as_path, as_progress, require_choice, require_flag
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike, check_output
from shapematch.viewer.display import window_assured

if TYPE_CHECKING:
    from shapematch.viewer.work import Work


def view(
    source: object = None,
    target: object = None,
    *,
    method: str = "auto",
    mirror: bool = False,
    truth: PathLike | None = None,
    landmarks: PathLike | None = None,
    screenshot: PathLike | None = None,
    progress: Progress | None = None,
) -> None:
    """Open a window on two shapes, on a Match or its file, or with no arguments on two horses; return when it closes.

    With `screenshot`, write that picture and open no window. `progress` follows the work on it.
    A `method` may have options, as in "amortized,weights=trained".
    """
    require_flag(mirror=mirror)
    if screenshot is None:
        with window_assured():
            work = _opened(source, target, method, truth, landmarks)
        _open_window(work, method, mirror)
    else:
        from shapematch.render import check_image_name

        check_image_name(check_output(screenshot))
        report = as_progress(progress)
        report("reading", 0.0)
        _write_picture(_opened(source, target, method, truth, landmarks), method, mirror, Path(screenshot), report)


def _opened(source: object, target: object, method: str, truth: PathLike | None, landmarks: PathLike | None) -> "Work":
    from shapematch.matching import Match
    from shapematch.transport.methods import MATCH_METHODS
    from shapematch.transport.options import named_options
    from shapematch.viewer import actions

    require_choice(MATCH_METHODS, method=named_options(str(method))[0])
    if target is not None:
        work = actions.from_shapes(source, target)
    elif source is None:
        work = actions.from_figures()
    elif isinstance(source, Match):
        work = actions.from_match(source)
    elif isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".npz":
        work = actions.from_saved_match(Path(source))
    else:
        name = source if isinstance(source, str | os.PathLike) else "source"
        raise InputError(f"{name}: is not a saved match (.npz); give a second shape to match it to")
    work = work if truth is None else actions.load_truth(work, as_path(truth, "truth"))
    return work if landmarks is None else actions.load_landmarks(work, as_path(landmarks, "landmarks"))


def _open_window(work: "Work", method: str, mirror: bool) -> None:
    from shapematch.viewer.session import Session
    from shapematch.viewer.window import Window

    session = Session(work, method, mirror)
    if work.outcome is None:
        session.match()
    Window(session).run()
    session.wait()


def _write_picture(work: "Work", method: str, mirror: bool, path: Path, report: Progress) -> None:
    from shapematch.render import save_image
    from shapematch.viewer import actions
    from shapematch.viewer.camera import Camera
    from shapematch.viewer.saving import inputs_of
    from shapematch.viewer.scene import Look, build_scene
    from shapematch.viewer.snapshot import snapshot

    check_output(path, inputs_of(work))
    work = work if work.outcome else actions.match(work, report, method, mirror)
    report("drawing", 0.9)
    scene = build_scene(work, Look(lines=work.landmarks is None))
    save_image(path, snapshot(scene, Camera(room=scene.room)), inputs_of(work))
