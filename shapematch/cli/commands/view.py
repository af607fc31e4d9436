"""`shapematch view`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from shapematch.cli.progress import progress_display


def run(
    source: Annotated[
        Path | None, Argument(help="A mesh, a cloud or a saved match (.npz). Default: two horses.")
    ] = None,
    target: Annotated[Path | None, Argument(help="The shape to match the source to.")] = None,
    screenshot: Annotated[Path | None, Option(help="Write this picture and open no window.")] = None,
    method: Annotated[str, Option(help="The method of the first match, with any ,option=value after it.")] = "auto",
    mirror: Annotated[bool, Option("--mirror", help="Let a left match a right.")] = False,
    truth: Annotated[Path | None, Option(help="The true map, to show the error against.")] = None,
    landmarks: Annotated[Path | None, Option(help="The source's landmarks, to carry to the target.")] = None,
) -> None:
    """Match two shapes in a window: inspect, pin, morph and save."""
    from shapematch.viewer import view

    with progress_display() if screenshot else _without_standard_output() as progress:
        view(
            source,
            target,
            method=method,
            mirror=mirror,
            truth=truth,
            landmarks=landmarks,
            screenshot=screenshot,
            progress=progress,
        )
    if screenshot:
        echo(f"wrote {screenshot}")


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
