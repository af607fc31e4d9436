"""`shapematch view`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from shapematch.cli.matching_flags import MatchingFlags, with_matching_flags
from shapematch.cli.progress import progress_display


@with_matching_flags
def run(
    source: Annotated[
        Path | None,
        Argument(help="A mesh, a cloud, a saved match (.npz) or the folder that `landmarks` wrote. Default: horses."),
    ] = None,
    target: Annotated[Path | None, Argument(help="The shape to match the source to.")] = None,
    screenshot: Annotated[Path | None, Option(help="Write this picture and open no window.")] = None,
    html: Annotated[Path | None, Option(help="Write a 3D web page that needs no network, and open no window.")] = None,
    method: Annotated[str, Option(help="The method of the first match, with any ,option=value after it.")] = "auto",
    truth: Annotated[Path | None, Option(help="The true map, to show the error against.")] = None,
    landmarks: Annotated[Path | None, Option(help="The source's landmarks, to carry to the target.")] = None,
    *,
    flags: MatchingFlags,
) -> None:
    """Inspect and correct a match in a window, or review a folder of landmarked specimens."""
    from shapematch.viewer import view

    written = [str(path) for path in (screenshot, html) if path]
    files = {"truth": truth, "landmarks": landmarks, "screenshot": screenshot, "html": html, "pins": flags.pins}
    options: dict[str, Any] = files | flags.options()
    with progress_display() if written else _without_standard_output() as progress:
        cautions = view(source, target, method=method, progress=progress, **options)
    if written:
        echo("\n".join([*cautions, f"wrote {', '.join(written)}"]))


@contextmanager
def _without_standard_output() -> Iterator[None]:
    """Open3D's renderer describes itself there, whatever its verbosity is set to."""
    kept, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
        os.close(nowhere)
