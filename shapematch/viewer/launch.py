"""From what the caller gave to a window, a picture or a web page."""

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from shapematch.arguments import Progress, as_path, as_progress, require_choice, require_count
from shapematch.errors import InputError
from shapematch.io.atomic import PathLike, check_outputs
from shapematch.viewer.display import require_window

if TYPE_CHECKING:
    from shapematch.viewer.workspace import Workspace


def view(
    source: object = None,
    target: object = None,
    *,
    method: str = "auto",
    mirror: bool | Literal["auto"] = "auto",
    partial: bool | Literal["auto"] = "auto",
    pins: object = None,
    init: object = None,
    source_mask: object = None,
    target_mask: object = None,
    alternative: int = 0,
    truth: PathLike | None = None,
    landmarks: PathLike | None = None,
    screenshot: PathLike | None = None,
    html: PathLike | None = None,
    progress: Progress | None = None,
) -> "list[str]":
    """Open a window on two shapes, a Match or its file, the folder that `landmarks` wrote, or by default two horses.

    With `screenshot` or `html`, write that picture or web page and open no window; `progress` follows the work on it.
    The matching options are those of `match`. `pins` may also be a pair of landmark files, and a `method` may have
    options, as in "amortized,weights=trained". Returns the cautions of the match last shown.
    """
    require_count(0, alternative=alternative)
    for name, value in (("mirror", mirror), ("partial", partial)):
        if not (isinstance(value, bool) or (isinstance(value, str) and value == "auto")):
            raise InputError(f'{name}: is {value!r}; give True, False or "auto"')
    options = {"method": method, "mirror": mirror, "partial": partial, "init": init}
    report, has_window = as_progress(progress), screenshot is None and html is None
    _check_output_names(screenshot, html)
    with require_window() if has_window else nullcontext():
        report("reading", 0.0)
        work = _open(source, target, method)
        hints = pins, source_mask, target_mask, truth, landmarks, html, alternative or None
        is_steered = (method, mirror, partial) != ("auto",) * 3 or init is not None
        if work.review and (is_steered or any(hint is not None for hint in hints)):
            raise InputError(f"{source}: is reviewed, not matched; leave out every option but --screenshot")
        work = _add_hints(work, pins, (source_mask, target_mask), truth, landmarks)
        work = replace(work, stale=True, contradicted=True) if is_steered else work
    from shapematch.viewer.status import describe_cautions

    if has_window:
        return describe_cautions(_run_window(work, options, alternative))
    return describe_cautions(_write_outputs(work, options, alternative, screenshot, html, report))


def _check_output_names(screenshot: PathLike | None, html: PathLike | None) -> None:
    check_outputs([screenshot, html])
    if screenshot is not None:
        from shapematch.render import check_image_name

        check_image_name(screenshot)
    if html is not None:
        from shapematch.render.html import check_page_name

        check_page_name(html)


def _open(source: object, target: object, method: str) -> "Workspace":
    from shapematch.matching import Match
    from shapematch.transport.methods import MATCH_METHODS
    from shapematch.transport.options import named_options
    from shapematch.viewer import actions, review

    require_choice(MATCH_METHODS, method=named_options(str(method))[0])
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if target is not None:
        return actions.open_shapes(source, target)
    if source is None:
        return actions.open_figures()
    if isinstance(source, Match):
        return actions.open_match(source)
    if path and path.is_dir():
        return review.open_folder(path)
    if path and path.suffix.lower() == ".npz":
        return actions.open_saved_match(path)
    raise InputError(f"{path or 'source'}: is neither a saved match (.npz) nor a folder; give a second shape to match")


def _add_hints(
    work: "Workspace", pins: Any, masks: tuple[object, object], truth: PathLike | None, landmarks: PathLike | None
) -> "Workspace":
    from shapematch.viewer import actions
    from shapematch.viewer.masks import set_mask
    from shapematch.viewer.pins import load_pins

    for side, mask in enumerate(masks):
        work = work if mask is None else set_mask(work, side, mask)
        if isinstance(mask, str | os.PathLike) and os.path.isfile(mask):  # noqa: PTH113, as it may be a list of names
            work = replace(work, read=(*work.read, Path(mask).absolute()))
    work = work if pins is None else load_pins(work, pins)
    work = work if truth is None else actions.load_truth(work, as_path(truth, "truth"))
    return work if landmarks is None else actions.load_landmarks(work, as_path(landmarks, "landmarks"))


def _needs_match(work: "Workspace") -> bool:
    return not work.review and (work.shown is None or work.stale)


def _run_window(work: "Workspace", options: dict[str, Any], alternative: int) -> "Workspace":
    from shapematch.viewer.session import Session
    from shapematch.viewer.window import Window

    session = Session(work, **options)
    if _needs_match(work):
        session.match()
    if alternative:
        session.choose_alternative(alternative)
    Window(session).run()
    session.wait()
    return session.work


def _write_outputs(
    work: "Workspace",
    options: dict[str, Any],
    alternative: int,
    screenshot: PathLike | None,
    html: PathLike | None,
    report: Progress,
) -> "Workspace":
    from shapematch.viewer import actions
    from shapematch.viewer.camera import Cameras
    from shapematch.viewer.saving import SAVERS
    from shapematch.viewer.scene import Look, build_scene

    check_outputs([screenshot, html], work.inputs)
    work = actions.match(work, report, options) if _needs_match(work) else work
    work = replace(actions.choose_alternative(work, alternative), choices=()) if alternative else work
    report("drawing", 0.9)
    scene = build_scene(work, Look(lines=work.landmarks is None))
    for what, path in (("picture", screenshot), ("page", html)):
        if path is not None:
            SAVERS[what].write(scene, Cameras().frame(work), Path(path))
    return work
